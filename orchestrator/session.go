package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// session drives one state: it loads it, steps it, appends, publishes and acts. It is the only writer
// of its log.
type session struct {
	engine *Engine
	id     string

	// Guarded by the sessions' lock.
	mailbox []signal
	awake   bool
	company *time.Timer // wakes it for signals that are waiting for others

	// The rest belongs to the session's goroutine, but for the atomics.
	state     *state
	head      Session // as last stored
	owned     bool    // the work in flight that head records is this session's
	orphaned  bool    // it was someone's who has gone
	request   *request
	stream    atomic.Pointer[stream]
	running   map[string]*runner
	reading   atomic.Int32           // reads that have yet to report
	pages     atomic.Pointer[[]page] // on other nodes; nil until read
	unwritten []signal               // what was heard while the log could not be written
	backoff   time.Duration
	retrying  atomic.Bool
}

// answer is how an order fared, to be told once its events are durable.
type answer struct {
	order *order
	err   error
}

func (s *session) loop() {
	for signals := s.engine.sessions.take(s); signals != nil; signals = s.engine.sessions.take(s) {
		signals, s.unwritten = append(s.unwritten, signals...), nil
		err := s.handle(signals)
		for _, sig := range signals {
			if w, ok := sig.(woken); ok && w.done != nil {
				w.done(err)
			}
		}
		if err == nil {
			s.backoff = 0
		} else {
			s.setBack(signals, err)
		}
	}
}

func (s *session) handle(signals []signal) error {
	if err := s.load(); err != nil {
		return err
	}
	if s.head.Node != "" {
		s.engine.cluster.forward(s.id, s.head.Node, signals)
		return nil
	}
	st, answers, err := s.think(signals)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := s.commit(st); err != nil {
		return err
	}
	s.act(st.effects, began)
	for _, a := range answers {
		a.order.done(&a.order.ack, a.err)
	}
	return nil
}

// load brings the state up to the log. It reads nothing while the log can only have been written here.
func (s *session) load() error {
	if s.state != nil && (s.owned || s.engine.cluster == nil) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	head, err := s.engine.config.Store.Session(ctx, s.id)
	if err != nil {
		return err
	}
	if s.owned && head.Seq != s.head.Seq {
		s.abandon()
	}
	s.pages.Store(nil)
	if head.Node != "" {
		s.head = head
		return nil
	}
	if s.state == nil {
		s.state = newState(s.id, head.Owner, s.engine.config.Limits.ResultBudget)
		s.state.floor, s.state.seq, s.state.request = head.Floor, max(head.Floor-1, 0), s.request
	}
	if err := s.engine.fold(ctx, s.state, head.Seq); err != nil {
		return err
	}
	s.head, s.orphaned = head, head.Working && !s.owned
	return nil
}

const storeTimeout = 20 * time.Second

func (e *Engine) fold(ctx context.Context, s *state, upTo int64) error {
	for s.seq < upTo {
		events, err := e.config.Store.Events(ctx, s.id, s.seq)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			return fmt.Errorf("session %s ends at event %d of %d; run countersign audit verify", s.id, s.seq, upTo)
		}
		for _, e := range events {
			if e.Seq <= upTo {
				s.apply(e)
			}
		}
	}
	return nil
}

var errBug = errors.New("a step panicked")

func (s *session) think(signals []signal) (st *step, answers []answer, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%w: %v\n%s", errBug, p, debug.Stack())
		}
	}()
	w := &lookups{session: s}
	st = &step{
		state: s.state, config: &s.engine.config, world: w,
		now: time.Now().UTC().Truncate(time.Millisecond), draining: s.engine.life.Err() != nil,
	}
	if s.orphaned {
		st.resume()
	}
	for _, sig := range signals {
		o, ordered := sig.(*order)
		if !ordered {
			_ = st.hear(sig) // only orders are refused
			continue
		}
		settled, refusal := w.prepare(o)
		if !settled {
			refusal = st.hear(o)
		}
		if !o.deferred {
			answers = append(answers, answer{o, refusal})
		}
	}
	st.advance()
	return st, answers, w.err
}

func (s *session) commit(st *step) error {
	a := st.appendTo(s.head)
	if len(a.Events) == 0 {
		return nil
	}
	a.Owned = s.owned
	e := s.engine
	if e.cluster != nil {
		a.Announce = e.cluster.announce(a)
	}
	if err := e.config.Store.Append(a); err != nil {
		return err
	}
	s.head, s.owned, s.orphaned = a.Head, a.Head.Working, false
	if wrote(a.Events) {
		e.results.forget(a.Head.Owner)
	}
	e.hub.publish(s.id, a.Events...)
	if len(a.Queued) > 0 {
		e.hub.queuesChanged()
	}
	e.config.Observe(a)
	return nil
}

func (s *step) appendTo(head Session) *Append {
	a := &Append{Head: head, After: head.Seq, Events: s.events, Definitions: s.definitions, Tokens: s.tokens}
	a.Head.Seq, a.Head.Floor, a.Head.Deleted, a.Head.Working = s.seq, s.floor, head.Deleted || s.deleted, s.working()
	for _, e := range s.events {
		e.Seal()
		a.Head.Hash = e.Link(a.Head.Hash, e.ContentHash())
		a.Hashes = append(a.Hashes, a.Head.Hash)
	}
	for _, c := range s.queued {
		snapshot := c.Call
		a.Queued = append(a.Queued, &snapshot)
	}
	return a
}

func (s *session) act(effects []effect, committed time.Time) {
	if live := s.stream.Load(); live != nil && s.request != s.state.request {
		live.close()
		s.stream.Store(nil)
	}
	s.request = s.state.request
	for _, eff := range effects {
		switch eff := eff.(type) {
		case *request:
			s.stream.Store(s.engine.startStream(s, eff))
		case run:
			s.startRun(eff, committed)
		case takePreview:
			s.engine.startPreview(s.id, eff)
		case abort:
			if r := s.running[eff.callID]; r != nil {
				time.AfterFunc(eff.delay, func() { r.cancel(errAborted) })
			}
		case respond:
			if r := s.running[eff.callID]; r != nil {
				r.respond(eff.answer)
			}
		}
	}
	for id := range s.running {
		if c := s.state.calls[id]; c == nil || !c.Open() {
			delete(s.running, id)
		}
	}
}

// abandon gives up work that the log no longer credits to this session. Writes run on unheard.
func (s *session) abandon() {
	if live := s.stream.Swap(nil); live != nil {
		live.close()
	}
	for _, r := range s.running {
		if !r.writes {
			r.cancel(errAborted)
		}
	}
	s.owned, s.request, s.running = false, nil, nil
}

const (
	maxHops    = 5
	maxBackoff = 2 * time.Second
)

// setBack undoes a step that could not be stored. Orders are refused, so that nobody is left
// guessing; results are kept and heard again once the log can be written.
func (s *session) setBack(signals []signal, err error) {
	s.state = nil
	conflict := errors.Is(err, ErrConflict)
	for _, sig := range signals {
		switch sig := sig.(type) {
		case *order:
			sig.deferred, sig.hops = false, sig.hops+1
			if !conflict || sig.hops > maxHops || s.engine.sessions.post(s.id, sig) != nil {
				sig.done(nil, AsError(err))
			}
		case woken:
		default:
			s.unwritten = append(s.unwritten, sig)
		}
	}
	if conflict || errors.Is(err, errBug) || errors.Is(err, ErrNotFound) {
		s.abandon()
		s.unwritten = nil
	}
	if conflict {
		// The other append may be this node's own, stored after it was given up for lost. No sweep would resume that.
		_ = s.engine.sessions.post(s.id, woken{})
	}
	if conflict || errors.Is(err, ErrNotFound) {
		s.backoff = 0
		return
	}
	if s.backoff == 0 {
		s.engine.config.Log.Error("a session's log cannot be written, so nothing runs in it", "session", s.id, "error", err)
		s.engine.hub.publish(s.id, Frame("", nil, errUnavailable))
	}
	s.backoff = min(max(2*s.backoff, 50*time.Millisecond), maxBackoff)
	if !s.retrying.Swap(true) {
		time.AfterFunc(s.backoff, s.retry)
	}
}

func (s *session) retry() {
	if s.retrying.Store(false); s.engine.life.Err() == nil {
		_ = s.engine.sessions.post(s.id, woken{})
	}
}
