package server

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/countersign-dev/countersign/orchestrator"
)

// sockets tracks the open sockets, which the HTTP server forgets at the upgrade.
type sockets struct {
	mu     sync.Mutex
	open   map[*socket]bool
	byUser map[string]int
}

func (all *sockets) reserve(user string, limit int) error {
	limit = cmp.Or(limit, 50)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byUser[user] >= limit {
		return refusal(orchestrator.RateLimited, "This account has %d connections open, which is the limit. Close some tabs.", limit)
	}
	if all.byUser == nil {
		all.open, all.byUser = map[*socket]bool{}, map[string]int{}
	}
	all.byUser[user]++
	return nil
}

func (all *sockets) add(k *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open[k] = true
}

func (all *sockets) remove(k *socket) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.open, k)
	if all.byUser[k.visitor.Name]--; all.byUser[k.visitor.Name] == 0 {
		delete(all.byUser, k.visitor.Name)
	}
}

func (all *sockets) list() []*socket {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

func (all *sockets) closeAll() {
	var closing sync.WaitGroup
	for _, k := range all.list() {
		closing.Go(func() { k.close(websocket.CloseServiceRestart, "reconnect") })
	}
	closing.Wait()
}

// watchSockets keeps sockets alive, and closes those whose credential has been revoked or has expired.
// A chat page whose viewer's role or groups have changed reconnects, which redraws its cards.
func (s *Server) watchSockets() {
	changed := s.store.AccessChanged()
	for tick := time.Tick(pingEvery); ; {
		ping := false
		select {
		case <-s.life.Done():
			return
		case <-tick:
			ping = true
		case <-changed:
			changed = s.store.AccessChanged()
		}
		type check struct {
			now visitor
			err error
		}
		checked := map[string]check{}
		for _, k := range s.sockets.list() {
			c, done := checked[k.visitor.hash]
			if !done {
				c.now, c.err = s.refresh(s.life, k.visitor)
				checked[k.visitor.hash] = c
			}
			switch {
			case errors.Is(c.err, errSignedOut):
				go k.close(closeSignedOut, "signed out")
			case c.err == nil && bytes.Equal(k.heartbeat, chatHeartbeat) && (c.now.Role != k.visitor.Role || !slices.Equal(c.now.Groups, k.visitor.Groups)):
				go k.close(websocket.CloseTryAgainLater, "reconnect")
			case ping:
				go k.ping()
			}
		}
	}
}
