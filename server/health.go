package server

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
)

func (s *Server) healthRoutes(e *echo.Echo) {
	methods := []string{http.MethodGet, http.MethodHead}
	ok := func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") }
	e.Match(methods, "/healthz", ok)
	e.Match(methods, "/readyz", func(c echo.Context) error {
		if err := s.ready(); err != nil {
			return err
		}
		return ok(c)
	})
}

// probeEvery is how long one trial write answers for, so that strangers cannot keep the disk busy. It
// is also how long an answer waits for the trial.
const probeEvery = 2 * time.Second

// readiness is the latest trial write.
type readiness struct {
	mu    sync.Mutex
	probe *probe
}

type probe struct {
	done  chan struct{}
	ended time.Time // guarded by the readiness's lock
	err   error
}

var errNotWritable = refusal(orchestrator.Unavailable, "The database does not take writes. The server's log says why.")

// ready says why the node should get no traffic, if it should not.
func (s *Server) ready() error {
	if s.life.Err() != nil {
		return refusal(orchestrator.Unavailable, "The server is stopping.")
	}
	p := s.latestProbe()
	select {
	case <-p.done:
		if p.err == nil {
			return nil
		}
	case <-time.After(probeEvery):
	}
	return errNotWritable
}

func (s *Server) latestProbe() *probe {
	r := &s.readiness
	r.mu.Lock()
	defer r.mu.Unlock()
	last := cmp.Or(r.probe, &probe{})
	if r.probe != nil && (last.ended.IsZero() || time.Since(last.ended) < probeEvery) {
		return last
	}
	p := &probe{done: make(chan struct{})}
	r.probe = p
	go func() {
		defer close(p.done)
		if p.err = s.store.Ready(context.Background()); p.err != nil && last.err == nil {
			s.log.Error("not ready: the database does not take writes", "error", p.err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		p.ended = time.Now()
	}()
	return p
}
