package orchestrator

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/countersign-dev/countersign/internal/spawn"
)

// How many resting sessions stay folded in memory, in case their next command comes soon.
const (
	maxResting      = 256
	maxRestingBytes = 64 << 20
	maxMailbox      = 256
	// A session this light is loaded again in well under a millisecond, so it is kept only for a moment.
	lightWeight = 32 << 10
	lightRest   = 500 * time.Millisecond
)

// rest is a session that has no goroutine and no work in flight.
type rest struct {
	weight int
	since  time.Time
}

// sessions holds the loaded sessions. A session has a goroutine only while it has signals to handle.
type sessions struct {
	engine *Engine

	mu           sync.Mutex
	loaded       map[string]*session
	resting      *simplelru.LRU[string, rest]
	restingBytes int
	holds        int           // goroutines that Close must wait for
	quiet        chan struct{} // closed when holds reaches 0, if anyone waits
}

func newSessions(e *Engine) *sessions {
	all := &sessions{engine: e, loaded: map[string]*session{}}
	all.resting, _ = simplelru.NewLRU(maxResting+1, func(_ string, r rest) { all.restingBytes -= r.weight })
	return all
}

// post gives a session a signal, loading it if need be.
func (all *sessions) post(id string, sig signal) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.loaded[id]
	if s == nil {
		s = &session{engine: all.engine, id: id}
		all.loaded[id] = s
	}
	if o, ok := sig.(*order); ok && o.previewed == nil && len(s.mailbox) >= maxMailbox {
		return Refuse(RateLimited, "", "This chat has too many commands waiting. Wait for their answers first.")
	}
	s.mailbox = append(s.mailbox, sig)
	all.wakeLocked(s)
	return nil
}

// companyWait is how long a signal waits for one that is sure to follow, so that both share a commit.
const companyWait = time.Millisecond

// postFirstOfSeveral gives a working session a signal, which it hears with the next, or after companyWait.
func (all *sessions) postFirstOfSeveral(s *session, sig signal) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.loaded[s.id] != s {
		return // it has given up the work
	}
	s.mailbox = append(s.mailbox, sig)
	s.company = time.AfterFunc(companyWait, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if all.loaded[s.id] == s && len(s.mailbox) > 0 && all.engine.life.Err() == nil {
			all.wakeLocked(s)
		}
	})
}

func (all *sessions) wakeLocked(s *session) {
	if s.company != nil {
		s.company.Stop()
		s.company = nil
	}
	if !s.awake {
		s.awake = true
		all.resting.Remove(s.id)
		all.holds++
		spawn.Go(s.loop)
	}
}

// take empties a session's mailbox. If there is nothing in it, the session's goroutine must return.
func (all *sessions) take(s *session) (signals []signal) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if signals, s.mailbox = s.mailbox, nil; signals != nil {
		return signals
	}
	s.awake = false
	all.releaseLocked()
	switch {
	case s.owned || s.backoff > 0:
	case s.state == nil:
		delete(all.loaded, s.id)
	default:
		all.resting.Add(s.id, rest{s.state.weight, time.Now()})
		all.restingBytes += s.state.weight
		for all.resting.Len() > maxResting || all.restingBytes > maxRestingBytes {
			oldest, _, _ := all.resting.RemoveOldest()
			delete(all.loaded, oldest)
		}
	}
	return nil
}

func (all *sessions) unloadLight() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, id := range all.resting.Keys() {
		if r, _ := all.resting.Peek(id); r.weight < lightWeight && time.Since(r.since) > lightRest {
			all.resting.Remove(id)
			delete(all.loaded, id)
		}
	}
}

func (all *sessions) find(id string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.loaded[id]
}

func (all *sessions) hold() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.holds++
}

func (all *sessions) release() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.releaseLocked()
}

func (all *sessions) releaseLocked() {
	if all.holds--; all.holds == 0 && all.quiet != nil {
		close(all.quiet)
		all.quiet = nil
	}
}

func (all *sessions) wait(ctx context.Context) error {
	all.mu.Lock()
	if all.holds == 0 {
		all.mu.Unlock()
		return nil
	}
	if all.quiet == nil {
		all.quiet = make(chan struct{})
	}
	quiet := all.quiet
	all.mu.Unlock()
	select {
	case <-quiet:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unload forgets a resting session's state. Whoever erases part of a log calls it.
func (e *Engine) Unload(session string) {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	if e.sessions.resting.Remove(session) {
		delete(e.sessions.loaded, session)
	}
}
