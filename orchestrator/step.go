package orchestrator

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// world is what a step may look up. It changes nothing.
type world interface {
	newCallID() string
	user(name string) policy.User
	tools() toolbox
	// waiting counts the owner's waiting calls in all sessions, as last stored.
	waiting() int
	tokensToday() int
}

// step turns signals into events and effects. It does no work itself: whoever drives it must make
// the events durable before acting on any effect.
type step struct {
	*state
	config   *Config
	world    world
	now      time.Time
	draining bool // the node is stopping, and leaves the next model request to whoever resumes

	events      []*event.Event
	effects     []effect
	definitions []Definition
	queued      []*call // calls whose place in the approval queues has changed
	newCards    int
	tokens      int
	clientID    string // goes on the next event
}

// A signal is something that a session hears.
type signal interface{ signal() }

type (
	// order is a person's command.
	order struct {
		Command
		by          policy.User
		attachments []event.Attachment
		cut         *replied   // for a stop: what the model had said so far
		previewed   *previewed // for a decision: the preview, once it has been taken again
		hops        int        // how often it has been passed to another node, or tried again
		forwarded   bool       // another node passed it on, taking this one for the session's owner
		deferred    bool       // the order comes back with previewed
		ack         event.Event
		done        func(*event.Event, error)
	}
	// movedOn says that the model has written one call and begun another.
	movedOn struct {
		saw   int64
		index int
		call  model.Call
	}
	// replied is the end of a model request.
	replied struct {
		saw             int64
		text, reasoning string
		firstPart       time.Time
		reply           model.Reply
		err             error
	}
	// previewed is a tool's preview.
	previewed struct {
		callID string
		tool   *tool.Tool
		result jsontext.Value
		err    error
	}
	// ran is how an attempt to run a tool ended.
	ran struct {
		callID string
		tool   *tool.Tool
		status event.Status
		cause  event.Cause
		result jsontext.Value
		cached bool
	}
	// asked is a running tool's question to the requester.
	asked struct {
		callID, question string
		schema           jsontext.Value
	}
	// woken says that a deadline may have passed, or the rules have changed.
	woken struct {
		review bool
		done   func(error)
	}
)

func (*order) signal()     {}
func (movedOn) signal()    {}
func (*replied) signal()   {}
func (*previewed) signal() {}
func (ran) signal()        {}
func (asked) signal()      {}
func (woken) signal()      {}

// An effect is work to begin once the step's events are durable.
type effect interface{ effect() }

type (
	// request asks the model.
	request struct {
		saw     int64
		model   *Model
		offer   offer
		history []entry
		began   time.Time
	}
	// run runs a tool.
	run struct {
		tool  *tool.Tool
		call  tool.Call
		delay time.Duration
	}
	// takePreview previews a new call, or one that resume is deciding.
	takePreview struct {
		tool   *tool.Tool
		call   tool.Call
		resume *order
	}
	// abort cancels a read.
	abort struct {
		callID string
		delay  time.Duration
	}
	// respond passes on the answer to a tool's question; nil declines.
	respond struct {
		callID string
		answer jsontext.Value
	}
)

func (*request) effect()    {}
func (run) effect()         {}
func (takePreview) effect() {}
func (abort) effect()       {}
func (respond) effect()     {}

// hear handles one signal. The error is an order's refusal, which may still have left events.
func (s *step) hear(sig signal) (err error) {
	s.expire()
	switch sig := sig.(type) {
	case *order:
		err = s.obey(sig)
	case movedOn:
		s.startEarly(sig)
	case *replied:
		s.finishReply(sig)
	case *previewed:
		s.issueFirstCard(sig)
	case ran:
		s.finishRun(sig)
	case asked:
		s.ask(sig)
	case woken:
		if sig.review {
			for _, c := range s.waitingCalls() {
				s.review(c)
			}
		}
	}
	return err
}

func (s *step) obey(o *order) error {
	switch o.Type {
	case Confirm, Reject, Modify, Preview:
		return s.decide(o)
	case Settle:
		return s.settle(o)
	case RevokeGrant:
		return s.revokeGrant(o)
	}
	if o.by.Name != s.owner || s.deleted {
		return ErrNotFound
	}
	if o.startsWork() {
		if !o.by.Acts() {
			return errReadOnly
		}
		if s.clientIDs[o.ID] {
			return nil
		}
		s.clientID = o.ID
		defer func() { s.clientID = "" }()
	}
	switch o.Type {
	case Say:
		return s.say(o)
	case Stop:
		s.stop(o)
	case Delete:
		s.stop(o)
		s.emit(event.Event{Type: event.SessionDeleted, By: o.by.Name})
	case Retry, Regenerate:
		return s.retry(o)
	case Withdraw:
		return s.withdraw(o.CallID, o.by.Name)
	case Call, Undo:
		return s.callByHand(o)
	case Answer:
		return s.answer(o)
	default:
		return Refuse(Invalid, "", "%.40q is not a type of frame. See the API reference for the list.", o.Type)
	}
	return nil
}

func (s *step) emit(e event.Event) *event.Event {
	e.Session, e.Seq, e.At = s.id, s.seq+1, s.now
	e.ClientID, s.clientID = s.clientID, ""
	s.events = append(s.events, &e)
	s.apply(&e)
	if c := s.calls[e.CallID]; c != nil && c.LastSeq == e.Seq && (c.Card != nil || c.Status == event.Unknown) && !slices.Contains(s.queued, c) {
		s.queued = append(s.queued, c)
	}
	return &e
}

func (s *step) do(e effect) { s.effects = append(s.effects, e) }

// keep stores a tool's definition with the step, and returns its fingerprint.
func (s *step) keep(t *tool.Tool) string {
	s.definitions = append(s.definitions, Definition{t.Fingerprint(), t.Definition()})
	return t.Fingerprint()
}

func (s *step) waitingCalls() (calls []*call) {
	for _, c := range s.open {
		if c.Status == event.Waiting {
			calls = append(calls, c)
		}
	}
	return calls
}
