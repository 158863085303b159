package orchestrator

import (
	"cmp"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// state is a session, folded from its log. Folding runs nothing.
type state struct {
	id, owner string
	budget    int // bytes of a result that the model gets
	seq       int64
	floor     int64 // the fold needs no earlier event
	weight    int   // rough bytes held
	deleted   bool
	clientIDs map[string]bool

	inputs  []*input
	replies []*reply
	draft   *reply // the reply whose reply.finished is yet to come
	trim    trim
	model   string
	found   []string // tools that searches brought in, oldest first

	calls     map[string]*call
	open      []*call
	barred    []*call // finished calls that may not be repeated for now
	grants    []*event.Event
	untrusted string

	active   bool         // a turn has begun and not finished
	spoke    int64        // when a person last asked for an answer
	due      int64        // when anything last happened that the model should answer
	answered int64        // what the last reply saw
	rounds   int          // replies since a person last spoke
	failure  *event.Event // the failed reply that will end the turn

	// request is the model request in flight. It alone is not in the log: a restart asks again.
	request *request
	// lastOffer spares hashing the same tools for each reply.
	lastOffer offerRecord
}

type trim struct {
	event.Trim
	clipEnds int64 // the next user message: later turns get whole results again
}

// input is something that the model is told: a user's message, or news of a call.
type input struct {
	seq     int64
	message *event.Event
	call    *call
	settles bool
}

type reply struct {
	saw     int64
	horizon int64 // what the next reply saw: calls open then were told as pending, for good
	text    string
	calls   []*call
	private *event.Private
	kept    bool // it is in the model's history
}

type call struct {
	event.Call
	reply    *reply // nil for a call made by a person, or prefetched
	detached bool   // its outcome starts no turn
	barredAt int64  // the model may not repeat it until it has seen a later message
	undo     *call
	outcome  string // hash of status and result
	told     told
	key      string // of the proposal, once needed
}

func newState(id, owner string, budget int) *state {
	return &state{id: id, owner: owner, budget: budget}
}

func (s *state) apply(e *event.Event) {
	s.seq = e.Seq
	if e.Erased {
		return
	}
	s.weight += 1024 + len(e.Text) + len(e.Arguments) + len(e.Preview) + min(len(e.Result), s.budget)
	if e.ClientID != "" {
		if s.clientIDs == nil {
			s.clientIDs = map[string]bool{}
		}
		s.clientIDs[e.ClientID] = true
	}
	if e.Untrusted != "" {
		s.untrusted, s.grants = cmp.Or(s.untrusted, e.Untrusted), nil
	}
	switch e.Type {
	case event.Message:
		s.applyMessage(e)
	case event.ReplyFinished:
		s.applyReply(e)
	case event.TurnStarted:
		s.applyRetry(e)
	case event.TurnResumed:
		s.draft = nil
	case event.TurnFinished:
		s.applyTurnEnd(e)
	case event.ContextTrimmed:
		s.applyTrim(e)
	case event.GrantCreated:
		s.grants = append(s.grants, e)
	case event.GrantRevoked:
		s.grants = slices.DeleteFunc(s.grants, func(g *event.Event) bool { return g.Grant == e.Grant })
	case event.SessionDeleted:
		s.deleted, s.grants = true, nil
	default:
		s.applyCall(e)
	}
}

func (s *state) applyMessage(e *event.Event) {
	if e.Role == model.Assistant {
		s.replyTo(e.Reply).text = e.Text
		return
	}
	if e.Replaces != 0 {
		s.rewind(e.Replaces)
	}
	s.inputs = append(s.inputs, &input{seq: e.Seq, message: e.Copy()})
	s.trim.clipEnds = cmp.Or(s.trim.clipEnds, e.Seq)
	s.begin(e)
}

func (s *state) begin(e *event.Event) {
	s.active, s.spoke, s.due, s.rounds, s.failure = true, e.Seq, e.Seq, 0, nil
	s.model = cmp.Or(e.Model, s.model)
}

func (s *state) applyRetry(e *event.Event) {
	if last := s.lastReply(); last != nil && last.saw == e.Replaces {
		last.kept = false
	}
	s.barWrites(s.lastMessage(e.Seq))
	s.begin(e)
}

func (s *state) rewind(from int64) {
	s.inputs = slices.DeleteFunc(s.inputs, func(in *input) bool { return in.message != nil && in.seq >= from })
	for _, r := range s.replies {
		r.kept = r.kept && r.saw < from
	}
	s.barWrites(from)
}

// barWrites keeps a model that is asked again from repeating what has run since a seq.
func (s *state) barWrites(since int64) {
	for _, in := range s.inputs {
		if in.call != nil && in.seq >= since && in.call.Wrote() && in.call.Status != event.Errored {
			s.bar(in.call)
		}
	}
	for _, c := range s.barred {
		if c.Wrote() && c.barredAt >= since { // it ran before an edit that is itself being replaced
			s.bar(c)
		}
	}
}

func (s *state) bar(c *call) {
	if c.barredAt = s.seq; !slices.Contains(s.barred, c) {
		s.barred = append(s.barred, c)
	}
}

func (s *state) replyTo(saw int64) *reply {
	if last := s.lastReply(); last != nil && last.saw == saw {
		return last
	}
	if s.draft == nil || s.draft.saw != saw {
		s.draft = &reply{saw: saw}
	}
	return s.draft
}

func (s *state) applyReply(e *event.Event) {
	r := s.replyTo(e.Reply)
	if last := s.lastReply(); last != nil {
		last.horizon = r.saw
	}
	s.replies, s.draft, s.answered = append(s.replies, r), nil, r.saw
	r.kept, r.private = e.Status != event.Failed, e.Private
	if e.Status != event.Done {
		for _, c := range r.calls {
			c.reply = &reply{saw: r.saw}
		}
		r.calls, r.private = nil, nil
	}
	if r.saw >= s.spoke {
		s.rounds++
		if e.Status == event.Failed {
			s.failure = e
		}
	}
	if len(r.calls) > 0 || e.Status == event.Failed {
		s.due = e.Seq
	}
}

func (s *state) applyTurnEnd(e *event.Event) {
	s.active, s.rounds, s.failure = false, 0, nil
	for _, c := range s.open {
		c.detached = c.detached || e.Status == event.Stopped
	}
}

func (s *state) applyCall(e *event.Event) {
	if e.Type == event.CallProposed {
		s.add(e)
	}
	c := s.calls[e.CallID]
	if c == nil {
		return // proposed below the floor, and of no more use
	}
	c.Apply(e)
	switch e.Type {
	case event.CallFinished:
		s.applyOutcome(c, e)
	case event.CallSettled:
		s.inputs = append(s.inputs, &input{seq: e.Seq, call: c, settles: true})
		s.bar(c)
	}
}

func (s *state) add(e *event.Event) {
	c := &call{}
	if s.calls == nil {
		s.calls = map[string]*call{}
	}
	s.calls[e.CallID], s.open = c, append(s.open, c)
	if e.Reply != 0 {
		c.reply = s.replyTo(e.Reply)
		at, _ := slices.BinarySearchFunc(c.reply.calls, e.Index, func(o *call, index int) int { return o.Proposal.Index - index })
		c.reply.calls = slices.Insert(c.reply.calls, at, c)
	}
	if undone := s.calls[e.Undoes]; undone != nil {
		undone.undo = c
	}
}

func (s *state) applyOutcome(c *call, e *event.Event) {
	s.open = slices.DeleteFunc(s.open, func(o *call) bool { return o == c })
	s.inputs = append(s.inputs, &input{seq: e.Seq, call: c})
	s.found = append(slices.DeleteFunc(s.found, func(name string) bool { return slices.Contains(e.Found, name) }), e.Found...)
	c.keepExcerpt(s.budget)
	answered := e.Status == event.Rejected || e.Status == event.Expired || e.Cause == event.Withdrawn && e.By != ""
	if answered || e.Status == event.Unknown || c.Editor() != "" {
		s.bar(c)
	}
	if c.reply != nil && c.reply.kept && !c.detached {
		s.active, s.due = true, e.Seq
	}
}

// applyTrim also forgets what no later decision or request can need, so that a long session loads
// and answers like a short one.
func (s *state) applyTrim(e *event.Event) {
	s.trim, s.found, s.failure, s.due = trim{Trim: *e.Trim}, slices.Clone(e.Found), nil, e.Seq
	drop := e.Trim.Drop
	s.inputs = slices.DeleteFunc(s.inputs, func(in *input) bool { return in.seq < drop })
	s.replies = slices.DeleteFunc(s.replies, func(r *reply) bool {
		if r.saw < drop {
			r.horizon = -1 // whatever is yet to be told of its calls comes as a notice
		}
		return r.saw < drop
	})
	floor, before := drop, len(s.calls)
	for id, c := range s.calls {
		if c.Open() || c.Unsettled() || c.LastSeq >= drop || c.barredAt >= drop {
			floor = min(floor, cmp.Or(c.Proposal.Reply, c.Proposal.Seq))
		} else {
			delete(s.calls, id)
		}
	}
	s.grants = slices.DeleteFunc(s.grants, func(g *event.Event) bool { return !g.ExpiresAt.After(e.At) })
	for _, g := range s.grants {
		floor = min(floor, g.Seq)
	}
	s.barred = slices.DeleteFunc(s.barred, func(c *call) bool { return s.calls[c.ID] == nil })
	if floor > s.floor {
		s.floor, s.clientIDs = floor, nil
		s.weight = s.weight / (before + 1) * (len(s.calls) + 1)
	}
}

func (s *state) lastReply() *reply {
	if len(s.replies) == 0 {
		return nil
	}
	return s.replies[len(s.replies)-1]
}

// lastMessage is the seq of the newest user message up to a seq, or 0.
func (s *state) lastMessage(upTo int64) int64 {
	for _, in := range slices.Backward(s.inputs) {
		if in.message != nil && in.seq <= upTo {
			return in.seq
		}
	}
	return 0
}

// working reports whether a node must see the session through, even with nobody connected.
func (s *state) working() bool {
	return s.request != nil || s.active && !s.awaitsPeople() ||
		slices.ContainsFunc(s.open, func(c *call) bool { return c.Status != event.Waiting })
}

// awaitsPeople reports whether the turn cannot go on until a card is decided or someone speaks.
func (s *state) awaitsPeople() bool {
	last := s.lastReply()
	return s.spoke <= s.answered && last != nil &&
		slices.ContainsFunc(last.calls, func(c *call) bool { return c.Status == event.Waiting })
}
