// Package chat is the chat page: a transcript folded from a session's events, its markup, and the
// patches that keep it current.
package chat

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Place orders a transcript's items, and names them in the page. It is a seq with room after it,
// because a reply and its calls belong right after the last event that the model saw.
type Place int64

const placesPerSeq = 10_000

func placeOf(seq int64) Place { return Place(seq * placesPerSeq) }

func placeOfReply(saw int64) Place { return placeOf(saw) + 1 }

func placeOfCall(saw int64, index int) Place { return placeOfReply(saw) + 1 + Place(index) }

// Item is one thing in a transcript. One of its pointers is set.
type Item struct {
	Place   Place
	Message *event.Event // a person's
	Reply   *Reply
	Draft   *Draft
	Call    *event.Call
	Trimmed *event.Event
	End     *End

	detached bool // a call whose outcome starts no turn
}

// Reply is what the model said in one round.
type Reply struct {
	At                  time.Time
	Text, Reasoning     string
	Finished, Truncated bool
}

// Draft is a call that the model is still writing.
type Draft struct {
	Tool      string
	Arguments string
}

// End is how a turn finished, and what it took.
type End struct {
	*event.Event
	Model string
	Usage model.Usage
	Calls []*event.Call
}

// lasting reports whether an edit of an earlier message leaves the item in view: a write that started
// cannot be taken back, and a call that the model did not make is no part of its answer.
func (it *Item) lasting() bool {
	return it.Call != nil && (it.Call.Wrote() || it.Call.Proposal.Reply == 0)
}

// Transcript is a stretch of a session as its owner reads it. The zero value is empty.
type Transcript struct {
	items  map[Place]*Item
	calls  map[string]*Item
	writes []*event.Call // the latest calls above L1, which a card points out and an undo may be among
	turn   End           // the unfinished turn, so far
	seq    int64         // of the last event folded
	model  string        // the one last chosen

	first    int64    // the seq of the first event folded
	recalled []string // the tools whose calls from before that are among writes
	thinned  int      // how many writes the last thinning left
	reported []string // the reads, by id, that the next reply answered with words rather than with more calls

	active          bool  // a turn has begun and not finished
	spoke, answered int64 // when a person last asked for an answer, and what the last reply saw
}

// Fold makes the transcript of the events up to a seq. Later ones count only as far as they bear on it.
func Fold(events []*event.Event, last int64) *Transcript {
	t := &Transcript{}
	for _, e := range events {
		if e.Seq <= last || t.calls[e.CallID] != nil {
			t.Apply(e)
		} else {
			t.takeBack(e)
		}
	}
	return t
}

// Items lists what there is to read, in order.
func (t *Transcript) Items() []*Item {
	return slices.SortedFunc(maps.Values(t.items), func(a, b *Item) int { return cmp.Compare(a.Place, b.Place) })
}

// Apply folds in the next stored event, and returns the item that it made or changed, if any.
func (t *Transcript) Apply(e *event.Event) *Item {
	if t.seq, t.first = e.Seq, cmp.Or(t.first, e.Seq); e.Erased {
		return nil
	}
	t.takeBack(e)
	switch e.Type {
	case event.Message:
		if e.Role == model.Assistant {
			it := t.reply(e.Reply)
			it.Reply.Text, it.Reply.At = e.Text, e.At
			t.reportReads()
			return it
		}
		t.active, t.spoke, t.model = true, e.Seq, cmp.Or(e.Model, t.model)
		return t.add(&Item{Place: placeOf(e.Seq), Message: e})
	case event.TurnStarted:
		t.active, t.spoke, t.model = true, e.Seq, cmp.Or(e.Model, t.model)
	case event.ReplyFinished:
		return t.finishReply(e)
	case event.ContextTrimmed:
		return t.add(&Item{Place: placeOf(e.Seq), Trimmed: e})
	case event.TurnFinished:
		return t.finishTurn(e)
	case event.GrantCreated, event.GrantRevoked:
	default:
		return t.applyCall(e)
	}
	return nil
}

func (t *Transcript) add(it *Item) *Item {
	if t.items == nil {
		t.items, t.calls = map[Place]*Item{}, map[string]*Item{}
	}
	if t.items[it.Place] = it; it.Call != nil {
		t.calls[it.Call.ID] = it
	}
	return it
}

func (t *Transcript) reply(saw int64) *Item {
	if it := t.items[placeOfReply(saw)]; it != nil {
		return it
	}
	return t.add(&Item{Place: placeOfReply(saw), Reply: &Reply{}})
}

func (t *Transcript) reportReads() {
	for _, c := range t.turn.Calls {
		if c.Level == policy.L1 && c.Proposal.Reply == t.answered {
			t.reported = append(t.reported, c.ID)
		}
	}
}

// takenBack is the stretch that an edit or a regeneration hides. It is empty for any other event.
func takenBack(e *event.Event) (from, to Place) {
	switch {
	case e.Replaces == 0:
		return 0, 0
	case e.Type == event.TurnStarted:
		return placeOfReply(e.Replaces), placeOf(e.Seq)
	}
	return placeOf(e.Replaces), placeOf(e.Seq)
}

func (t *Transcript) takeBack(e *event.Event) {
	if from, to := takenBack(e); from < to {
		maps.DeleteFunc(t.items, func(at Place, it *Item) bool { return from <= at && at < to && !it.lasting() })
	}
}

func (t *Transcript) finishReply(e *event.Event) *Item {
	it := t.reply(e.Reply)
	it.Reply.Finished, t.answered = true, e.Reply
	if e.Private != nil {
		it.Reply.Reasoning = e.Private.Reasoning
	}
	if round := e.Round; round != nil {
		it.Reply.Truncated, t.turn.Model = round.Truncated, round.Model
		t.turn.Usage.Input += round.Usage.Input
		t.turn.Usage.Cached += round.Usage.Cached
		t.turn.Usage.Output += round.Usage.Output
	}
	if it.Reply.Text == "" && it.Reply.Reasoning == "" {
		delete(t.items, it.Place)
		return nil
	}
	return it
}

func (t *Transcript) finishTurn(e *event.Event) *Item {
	end := t.turn
	end.Event, t.turn, t.active = e, End{}, false
	if e.Status == event.Stopped {
		for _, it := range t.calls {
			it.detached = true
		}
	}
	return t.add(&Item{Place: placeOf(e.Seq), End: &end})
}

func itemOf(c *event.Call) *Item {
	if p := c.Proposal; p.Reply != 0 {
		return &Item{Place: placeOfCall(p.Reply, p.Index), Call: c}
	}
	return &Item{Place: placeOf(c.Proposal.Seq), Call: c}
}

func (t *Transcript) applyCall(e *event.Event) *Item {
	if e.Type == event.CallProposed {
		c := &event.Call{}
		c.Apply(e)
		t.turn.Calls = append(t.turn.Calls, c)
		if c.Level != policy.L1 || e.Undoes != "" {
			t.writes = append(t.writes, c)
		}
		return t.add(itemOf(c))
	}
	it := t.calls[e.CallID]
	if it == nil {
		return nil
	}
	it.Call.Apply(e)
	if t.items[it.Place] != it {
		return nil // an edit took it back
	}
	if e.Type == event.CallFinished && it.Call.Proposal.Reply != 0 && !it.detached {
		t.active = true // the model is about to report it
	}
	return it
}

// working reports whether the assistant is at work, rather than done or waiting for a person.
func (t *Transcript) working() bool {
	held := false
	for _, it := range t.calls {
		if c := it.Call; c.Status == event.Waiting {
			held = held || c.Proposal.Reply == t.answered && t.spoke <= t.answered
		} else if c.Open() && !it.detached {
			return true
		}
	}
	return t.active && !held
}

// forget drops what can no longer change, so that an open chat holds little memory.
func (t *Transcript) forget() {
	t.thinWrites()
	t.reported = nil
	for _, c := range slices.Concat(t.writes, t.turn.Calls) {
		if t.calls[c.ID] != nil {
			dropResult(c)
		}
	}
	maps.DeleteFunc(t.calls, func(_ string, it *Item) bool { return !it.Call.Open() })
	maps.DeleteFunc(t.items, func(_ Place, it *Item) bool {
		return (it.Call == nil || !it.Call.Open()) && (it.Reply == nil || it.Reply.Finished)
	})
}
