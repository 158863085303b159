package orchestrator

import (
	"slices"
	"sync"

	"github.com/countersign-dev/countersign/orchestrator/event"
)

// hub knows who follows what on this node.
type hub struct {
	mu      sync.Mutex
	feeds   map[string][]*Feed // by session; a list is replaced, never changed
	changed chan struct{}
}

func (h *hub) of(session string) []*Feed {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeds[session]
}

func (h *hub) add(f *Feed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeds == nil {
		h.feeds = map[string][]*Feed{}
	}
	h.feeds[f.session] = append(slices.Clip(h.feeds[f.session]), f)
}

func (h *hub) remove(f *Feed) (last bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if rest := slices.DeleteFunc(slices.Clone(h.feeds[f.session]), func(o *Feed) bool { return o == f }); len(rest) > 0 {
		h.feeds[f.session] = rest
		return false
	}
	delete(h.feeds, f.session)
	return true
}

func (h *hub) publish(session string, events ...*event.Event) {
	for _, f := range h.of(session) {
		f.Send(events...)
	}
}

// recheck makes every feed look for stored events that it has not been told of.
func (h *hub) recheck() {
	h.mu.Lock()
	var all []*Feed
	for _, feeds := range h.feeds {
		all = append(all, feeds...)
	}
	h.mu.Unlock()
	for _, f := range all {
		f.Send(lookInStore)
	}
	h.queuesChanged()
}

func (h *hub) queuesChanged() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

// QueuesChanged returns a channel that is closed at the next change, on any node, to a call that
// waits or whose outcome is unknown. Get it before reading the queues.
func (e *Engine) QueuesChanged() <-chan struct{} {
	e.hub.mu.Lock()
	defer e.hub.mu.Unlock()
	if e.hub.changed == nil {
		e.hub.changed = make(chan struct{})
	}
	return e.hub.changed
}

// publishLive tells a session's followers on every node of something that is not stored.
func (e *Engine) publishLive(session string, events ...*event.Event) {
	e.hub.publish(session, events...)
	if e.cluster != nil {
		e.cluster.broadcast(envelope{Kind: liveEvents, Session: session, Events: events})
	}
}

func (e *Engine) repeatStream(session string) {
	if s := e.sessions.find(session); s != nil {
		if live := s.stream.Load(); live != nil {
			live.repeat()
		}
	}
}
