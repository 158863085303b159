// Package trace draws one turn: where its time went, and what the model was offered, was sent and answered.
package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Log is the part of a session that a trace is drawn from.
type Log struct {
	Session     orchestrator.Session
	First, Last int64                   // the turn's seqs
	Events      []*event.Event          // the turn's, and all those of the calls that it touches
	Displays    map[string]tool.Display // by call
	Mask        tool.Concealer          // hides secrets in any text
}

// activity is what time is spent on. Of two at once, the totals count the earlier in this list.
type activity int

const (
	retrying activity = iota
	starting          // until the model's first token
	writing
	running
	waiting // for a person
	other
)

func (a activity) String() string {
	return [...]string{"retrying", "starting", "writing", "running", "waiting", "other"}[a]
}

type span struct {
	activity activity
	from, to time.Time
}

// step is a row of the waterfall: a model's round or a call.
type step struct {
	spans  []span
	number int          // of a round, from 1
	reply  *event.Event // a round's reply.finished
	call   *event.Call
}

type turn struct {
	Log
	began, ended time.Time
	end          *event.Event // nil until the turn has finished
	asked        []*event.Event
	notes        []event.Type // what else took time or changed the request
	steps        []*step
	usage        model.Usage
	rounds       int
}

func newTurn(log Log, now time.Time) *turn {
	t, calls := &turn{Log: log}, map[string]*step{}
	for _, e := range log.Events {
		if e.Seq >= log.First && e.Seq <= log.Last {
			t.apply(e)
		}
		if e.Type == event.CallProposed && !e.Erased {
			calls[e.CallID] = &step{call: &event.Call{}}
			t.steps = append(t.steps, calls[e.CallID])
		}
		if s := calls[e.CallID]; s != nil {
			s.follow(e, now)
		}
	}
	if t.end == nil && (log.Session.Working || slices.ContainsFunc(t.steps, func(s *step) bool { return s.call != nil && s.call.Open() })) {
		t.ended = later(t.ended, now)
	}
	// A round is stored when it ends, after the reads that it started on the way.
	slices.SortStableFunc(t.steps, func(a, b *step) int { return cmp.Compare(a.order(), b.order()) })
	return t
}

func (t *turn) apply(e *event.Event) {
	t.began, t.ended = cmp.Or(t.began, e.At), later(t.ended, e.At)
	switch {
	case e.Type == event.TurnFinished:
		t.end = e
	case e.Role == model.User && !e.Erased:
		t.asked = append(t.asked, e)
	case (e.Type == event.TurnResumed || e.Type == event.ContextTrimmed) && !slices.Contains(t.notes, e.Type):
		t.notes = append(t.notes, e.Type)
	case e.Round != nil:
		t.rounds++
		t.began = earlier(t.began, e.Round.Began)
		t.steps = append(t.steps, &step{number: t.rounds, reply: e, spans: roundSpans(e)})
		t.usage.Input += e.Round.Usage.Input
		t.usage.Cached += e.Round.Usage.Cached
		t.usage.Output += e.Round.Usage.Output
		t.usage.Reasoning += e.Round.Usage.Reasoning
	}
}

func roundSpans(reply *event.Event) []span {
	r := reply.Round
	first, lastTry := cmp.Or(r.FirstPart, reply.At), r.Began
	for _, retry := range r.Retries {
		lastTry = earlier(first, retry.At.Add(time.Duration(retry.WaitMS)*time.Millisecond))
	}
	return []span{{retrying, r.Began, lastTry}, {starting, lastTry, first}, {writing, first, reply.At}}
}

// activities says what a call is doing after each kind of event. Before its card, it takes its preview.
var activities = map[event.Type]activity{
	event.CallProposed: running, event.ApprovalRequested: waiting, event.CallStarted: running,
	event.InputRequested: waiting, event.InputAnswered: running, event.CallRetried: running,
}

func (s *step) follow(e *event.Event, now time.Time) {
	s.call.Apply(e)
	next, goesOn := activities[e.Type]
	if n := len(s.spans); n > 0 && (goesOn || e.Type == event.CallFinished) {
		s.spans[n-1].to = e.At
	}
	if goesOn {
		s.spans = append(s.spans, span{next, e.At, now})
	}
}

// order puts a round just after the last event that it saw.
func (s *step) order() int64 {
	if s.reply != nil {
		return 2*s.reply.Reply + 1
	}
	return 2 * s.call.Proposal.Seq
}

// spent is a step's whole time on some activities or, with none named, on all.
func (s *step) spent(on ...activity) (total time.Duration) {
	for _, span := range s.spans {
		if len(on) == 0 || slices.Contains(on, span.activity) {
			total += max(span.to.Sub(span.from), 0)
		}
	}
	return total
}

func (t *turn) length() time.Duration { return t.ended.Sub(t.began) }

// within is the part of a span that falls in the turn, as offsets from its start.
func (t *turn) within(s span) (from, to time.Duration) {
	clamp := func(at time.Time) time.Duration { return min(max(at.Sub(t.began), 0), t.length()) }
	return clamp(s.from), max(clamp(s.from), clamp(s.to))
}

// totals divides the turn's length among the activities, counting each moment once.
func (t *turn) totals() (totals [other + 1]time.Duration) {
	type edge struct {
		at       time.Duration
		activity activity
		change   int
	}
	edges := []edge{{0, other, 1}, {t.length(), other, 0}}
	for _, s := range t.steps {
		for _, span := range s.spans {
			from, to := t.within(span)
			edges = append(edges, edge{from, span.activity, 1}, edge{to, span.activity, -1})
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var open [other + 1]int
	for i, e := range edges[:len(edges)-1] {
		open[e.activity] += e.change
		totals[slices.IndexFunc(open[:], func(n int) bool { return n > 0 })] += edges[i+1].at - e.at
	}
	return totals
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
