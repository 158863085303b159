package orchestrator

import (
	"context"
	"errors"
	"sync"

	"github.com/countersign-dev/countersign/internal/spawn"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Follower is the far end of a Feed, such as a socket.
type Follower interface {
	// Deliver gets events in order, one batch at a time, and may block. An error closes the feed.
	Deliver([]*event.Event) error
	// Drop is called when the feed closes itself. It must not block.
	Drop(reason error)
}

// ErrSlow is why a follower that falls too far behind is dropped. It can resume by seq.
var ErrSlow = errors.New("the follower is too slow")

const (
	maxQueued      = 8192
	maxQueuedBytes = 64 << 20
)

// lookInStore asks a feed to catch up with the log.
var lookInStore = &event.Event{}

// Feed is one connection to a session. It delivers every stored event once and in order, and of a
// reply's text each byte once and in order. It has a goroutine only while it has something to deliver,
// or is amid a reply.
type Feed struct {
	engine   *Engine
	session  string
	follower Follower
	drafts   bool

	mu              sync.Mutex
	queued          sync.Cond // for a pump that waits for a reply's next delta
	queue           []*event.Event
	queuedBytes     int
	pumping, closed bool
	page            *localPage

	// Only the pump uses these.
	last    int64
	live    bool  // the first catching up is over
	reply   int64 // the reply that offsets belong to
	ended   int64 // no reply up to this one has more deltas
	offsets map[trackKey]int
}

type trackKey struct {
	kind  event.Type
	index int
}

// Follow delivers a session's events after a seq, then live ones, until the feed is closed. With
// drafts, it also delivers reasoning and calls as they are written. Get the session from Session.
func (e *Engine) Follow(session Session, after int64, drafts bool, follower Follower) *Feed {
	f := &Feed{engine: e, session: session.ID, follower: follower, drafts: drafts, last: max(after, 0)}
	f.queue, f.pumping, f.queued.L = []*event.Event{lookInStore}, true, &f.mu
	e.hub.add(f)
	e.repeatStream(session.ID)
	if e.cluster != nil && session.Node != "" {
		e.cluster.broadcast(envelope{Kind: joined, Session: session.ID})
	}
	spawn.Go(f.pump)
	return f
}

// Handle carries out a frame from the feed's connection in u's name. Its answer comes through the
// feed: a refusal always, an ack if the frame has an id.
func (f *Feed) Handle(u policy.User, command Command) {
	done := func(ack *event.Event, err error) {
		if err != nil || command.ID != "" {
			f.Send(Frame(command.ID, ack, err))
		}
	}
	switch command.Type {
	case Offer:
		done(&event.Event{}, f.offer(command.Tools))
	case Return:
		done(&event.Event{}, f.returned(command))
	default:
		if command.startsWork() {
			_ = f.usePage() // at worst another tab stays first choice
		}
		f.engine.submit(f.session, &order{Command: command, by: u, done: done})
	}
}

// Send queues events for the follower without blocking.
func (f *Feed) Send(events ...*event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	f.queued.Signal()
	for _, e := range events {
		if f.drafts || e.Type != event.ReasoningDelta && e.Type != event.CallDelta {
			f.queue, f.queuedBytes = append(f.queue, e), f.queuedBytes+len(e.Text)+len(e.Result)
		}
	}
	if len(f.queue) > maxQueued || f.queuedBytes > maxQueuedBytes {
		f.queue, f.closed = nil, true
		go f.drop(ErrSlow)
	} else if !f.pumping && len(f.queue) > 0 {
		f.pumping = true
		spawn.Go(f.pump)
	}
}

// Close ends the feed, and with it any page function that it is running.
func (f *Feed) Close() {
	f.mu.Lock()
	page := f.page
	f.queue, f.closed, f.page = nil, true, nil
	f.queued.Signal()
	f.mu.Unlock()
	if last := f.engine.hub.remove(f); last {
		f.engine.Unload(f.session) // its next command is unlikely to come soon
	}
	if page != nil {
		close(page.gone)
		_ = f.engine.savePage(f.session, PageRecord{ID: page.id}) // a stale record only makes a call fail
	}
}

func (f *Feed) drop(reason error) {
	f.Close()
	f.follower.Drop(reason)
}

func (f *Feed) pump() {
	for amidReply := false; ; {
		f.mu.Lock()
		for amidReply && f.queue == nil && !f.closed {
			f.queued.Wait()
		}
		batch := f.queue
		f.queue, f.queuedBytes, f.pumping = nil, 0, batch != nil
		f.mu.Unlock()
		if batch == nil {
			return
		}
		if err := f.deliver(batch); err != nil {
			f.drop(err)
		}
		amidReply = batch[len(batch)-1].Type == event.TextDelta && f.offsets != nil
	}
}

func (f *Feed) deliver(batch []*event.Event) error {
	out := make([]*event.Event, 0, len(batch)+1)
	for _, e := range batch {
		delta := e.Type == event.TextDelta || e.Type == event.ReasoningDelta || e.Type == event.CallDelta
		if e == lookInStore || e.Seq > f.last+1 || delta && e.Reply > f.last {
			if err := errors.Join(f.flush(out), f.catchUp()); err != nil {
				return err
			}
			out = out[:0]
		}
		switch {
		case delta:
			out = f.appendDelta(out, e)
		case e.Seq != 0:
			out = f.appendStored(out, e)
		case e != lookInStore:
			out = append(out, e)
		}
	}
	return f.flush(out)
}

func (f *Feed) flush(out []*event.Event) error {
	if len(out) == 0 {
		return nil
	}
	return f.follower.Deliver(out)
}

func (f *Feed) catchUp() error {
	defer func() { f.live = true }()
	for {
		events, err := f.engine.config.Store.Events(context.Background(), f.session, f.last)
		if err != nil || len(events) == 0 {
			return err
		}
		var out []*event.Event
		for _, e := range events {
			out = f.appendStored(out, e)
		}
		if len(out) == 0 {
			return errors.New("the log has a gap; run countersign audit verify")
		}
		if err := f.follower.Deliver(out); err != nil {
			return err
		}
	}
}

func (f *Feed) appendStored(out []*event.Event, e *event.Event) []*event.Event {
	if e.Seq != f.last+1 {
		return out
	}
	f.last = e.Seq
	switch {
	case e.Type == event.Message && e.Role == model.Assistant && f.live:
		out = f.appendDelta(out, &event.Event{Type: event.TextDelta, Reply: e.Reply, Text: e.Text})
	case e.Type == event.ReplyFinished || e.Type == event.TurnResumed:
		f.ended, f.offsets = e.Seq-1, nil
	}
	return append(out, e)
}

// appendDelta passes on the part of a delta that follows what has been delivered.
func (f *Feed) appendDelta(out []*event.Event, e *event.Event) []*event.Event {
	if e.Reply <= f.ended || e.Reply < f.reply {
		return out
	}
	if e.Reply > f.reply || f.offsets == nil {
		f.reply, f.offsets = e.Reply, map[trackKey]int{}
	}
	key := trackKey{e.Type, e.Index}
	had := f.offsets[key]
	if e.Offset > had || e.Offset+len(e.Text) <= had {
		return out
	}
	f.offsets[key] = e.Offset + len(e.Text)
	if e.Offset < had {
		e = e.Copy()
		e.Text, e.Offset = e.Text[had-e.Offset:], had
	}
	return append(out, e)
}
