package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// cluster takes to another node what belongs there: commands for a session that it is running, and
// calls for a page that is connected to it. Who may write a log is settled by the Store alone.
type cluster struct {
	engine  *Engine
	peers   Peers
	awaited sync.Map // channels for answers, by envelope id
}

type envelopeKind string

const (
	appended     envelopeKind = "appended"
	liveEvents   envelopeKind = "live"
	joined       envelopeKind = "joined"
	pagesChanged envelopeKind = "pages"
	commanded    envelopeKind = "command"
	invoked      envelopeKind = "invoke"
	answered     envelopeKind = "answer"
)

type envelope struct {
	Kind    envelopeKind   `json:"kind"`
	ID      string         `json:"id,omitzero"`
	From    string         `json:"from,omitzero"`
	Session string         `json:"session,omitzero"`
	Events  []*event.Event `json:"events,omitempty"`

	Queues bool   `json:"queues,omitzero"` // appended: the approval queues changed
	Wrote  string `json:"wrote,omitzero"`  // appended: this user's write ended

	Command *Command    `json:"command,omitzero"`
	User    policy.User `json:"user,omitzero"`
	Hops    int         `json:"hops,omitzero"`
	Page    string      `json:"page,omitzero"`

	Refusal *Error         `json:"refusal,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   string         `json:"error,omitzero"`
	Unknown bool           `json:"unknown,omitzero"`
}

// lenient lets a command's arguments reach the gate as they were sent.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func (m envelope) encode() []byte {
	text, _ := json.Marshal(m, lenient) // every part was JSON when it arrived
	return text
}

func (c *cluster) broadcast(m envelope) { c.peers.Broadcast(m.encode()) }

func (c *cluster) announce(a *Append) []byte {
	m := envelope{Kind: appended, Session: a.Head.ID, Queues: len(a.Queued) > 0}
	if wrote(a.Events) {
		m.Wrote = a.Head.Owner
	}
	return m.encode()
}

func (c *cluster) receive(message []byte) {
	e := c.engine
	var m envelope
	if message == nil || json.Unmarshal(message, &m, lenient) != nil {
		e.results.entries.Purge()
		e.hub.recheck()
		return
	}
	switch m.Kind {
	case appended:
		e.results.forget(m.Wrote)
		if e.hub.publish(m.Session, lookInStore); m.Queues {
			e.hub.queuesChanged()
		}
	case liveEvents:
		e.hub.publish(m.Session, m.Events...)
	case joined:
		e.repeatStream(m.Session)
	case pagesChanged:
		if s := e.sessions.find(m.Session); s != nil {
			s.pages.Store(nil)
		}
	case commanded:
		e.submit(m.Session, &order{Command: *m.Command, by: m.User, hops: m.Hops, forwarded: true, done: func(ack *event.Event, err error) {
			if err != nil {
				c.answer(m, envelope{Refusal: AsError(err)})
			} else {
				c.answer(m, envelope{Events: []*event.Event{ack}})
			}
		}})
	case invoked:
		go c.invokeHere(m)
	case answered:
		if waiter, ok := c.awaited.LoadAndDelete(m.ID); ok {
			waiter.(chan envelope) <- m
		}
	}
}

func (c *cluster) answer(to, with envelope) {
	with.Kind, with.ID = answered, to.ID
	c.engine.sessions.hold()
	go func() {
		defer c.engine.sessions.release()
		ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
		defer cancel()
		_ = c.peers.Send(ctx, to.From, with.encode()) // the asker gives up by itself
	}()
}

var errNodeGone = errors.New("the other node has gone")

// ask sends a node a message and returns a function that waits for the answer.
func (c *cluster) ask(ctx context.Context, node string, m envelope) (wait func() (envelope, error)) {
	m.ID, m.From = newID(), c.peers.Node()
	answers := make(chan envelope, 1)
	c.awaited.Store(m.ID, answers)
	err := c.peers.Send(ctx, node, m.encode())
	return func() (envelope, error) {
		defer c.awaited.Delete(m.ID)
		for err == nil {
			select {
			case answer := <-answers:
				return answer, nil
			case <-ctx.Done():
				err = context.Cause(ctx)
			case <-time.After(sweepEvery):
				if alive, failed := c.peers.Alive(ctx, node); failed == nil && !alive && len(answers) == 0 {
					err = errNodeGone
				}
			}
		}
		return envelope{}, err
	}
}

const forwardTimeout = time.Minute

// errMoved sends a forwarded order back when its session is no longer this node's. Only the asker knows
// whether it still stands: it may have been carried out elsewhere while this node was frozen.
var errMoved = Refuse(Unavailable, "moved", "The chat has moved to another node. Try again.")

// forward passes orders, in order, to the node that is running their session.
func (c *cluster) forward(session, node string, signals []signal) {
	for _, sig := range signals {
		o, ok := sig.(*order)
		if !ok {
			continue
		}
		if o.forwarded {
			o.done(nil, errMoved)
			continue
		}
		if o.hops++; o.hops > maxHops {
			o.done(nil, errUnavailable)
			continue
		}
		if o.ID == "" && o.startsWork() {
			o.ID = newID() // so that it is taken once, even if it has to be sent again
		}
		ctx, cancel := context.WithTimeout(context.Background(), forwardTimeout)
		wait := c.ask(ctx, node, envelope{Kind: commanded, Session: session, Command: &o.Command, User: o.by, Hops: o.hops})
		go func() {
			defer cancel()
			switch answer, err := wait(); {
			case errors.Is(err, errNodeGone), answer.Refusal != nil && answer.Refusal.Cause == errMoved.Cause:
				c.engine.submit(session, o)
			case err != nil:
				o.done(nil, errUnavailable)
			case answer.Refusal != nil:
				o.done(nil, answer.Refusal)
			default:
				o.done(answer.Events[0], nil)
			}
		}()
	}
}

func (c *cluster) pages(ctx context.Context, session string) ([]page, error) {
	s := c.engine.sessions.find(session)
	if s != nil {
		if known := s.pages.Load(); known != nil {
			return slices.Clone(*known), nil
		}
	}
	records, err := c.peers.Pages(ctx, session)
	if err != nil {
		return nil, err
	}
	var pages []page
	for _, r := range records {
		if tools, err := c.engine.pageSet(r.Functions); err == nil {
			pages = append(pages, page{id: r.ID, tools: tools, used: r.Used, node: r.Node})
		}
	}
	if s != nil {
		s.pages.Store(&pages)
	}
	return slices.Clone(pages), nil
}

func (c *cluster) invoke(ctx context.Context, p page, invoke *event.Event) (jsontext.Value, error) {
	answer, err := c.ask(ctx, p.node, envelope{Kind: invoked, Session: invoke.Session, Page: p.id, Events: []*event.Event{invoke}})()
	switch {
	case err != nil || answer.Unknown:
		return nil, fmt.Errorf("the page did not answer, so %w", tool.ErrUnknown)
	case answer.Error != "":
		return nil, errors.New(answer.Error)
	}
	return answer.Result, nil
}

func (c *cluster) invokeHere(m envelope) {
	ctx, cancel := context.WithTimeout(context.Background(), tool.DefaultTimeout)
	defer cancel()
	var result jsontext.Value
	err := errNoPage
	for _, f := range c.engine.hub.of(m.Session) {
		f.mu.Lock()
		addressed := f.page != nil && f.page.id == m.Page
		f.mu.Unlock()
		if addressed {
			result, err = f.invoke(ctx, m.Events[0])
		}
	}
	if err != nil {
		c.answer(m, envelope{Error: err.Error(), Unknown: errors.Is(err, tool.ErrUnknown) || ctx.Err() != nil})
	} else {
		c.answer(m, envelope{Result: result})
	}
}
