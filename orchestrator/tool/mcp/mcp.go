// Package mcp offers the tools of a Model Context Protocol server, over stdio, streamable HTTP or SSE.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	connectTimeout = 2 * time.Minute // npx and uvx may download the server first
	listTimeout    = 30 * time.Second
	pollInterval   = time.Minute // an HTTP server can go away or change without saying so
	firstBackoff   = 250 * time.Millisecond
	maxBackoff     = 30 * time.Second
)

var errStarting = errors.New("the MCP server has not answered yet; its tools appear once it does")

type source struct {
	name   string
	config Config
	recall chan struct{} // asks for the list to be read again, or the next attempt to be made now
	stop   context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	report  func(tool.Report)
	settled chan struct{} // closed by the first report
	link    *link         // nil while the server is down
	listing []listed
	err     error
}

// New checks c and returns its source, whose tools are named name_<tool>. It starts nothing.
func New(name string, c Config) (tool.Source, error) {
	c, err := c.settled()
	if err != nil {
		return nil, err
	}
	return &source{name: name, config: c, recall: make(chan struct{}, 1), settled: make(chan struct{})}, nil
}

// Open implements tool.Source. It waits for the server until ctx ends, and then goes on trying in the background.
func (s *source) Open(ctx context.Context, report func(tool.Report)) {
	if s.config.Disabled {
		report(tool.Report{Notes: []string{"disabled in the configuration"}})
		return
	}
	life, stop := context.WithCancel(context.Background())
	s.mu.Lock()
	s.report, s.stop = report, stop
	s.work.Go(func() { s.supervise(life) })
	s.mu.Unlock()

	select {
	case <-s.settled:
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil && s.err == nil && s.report != nil {
		s.err = errStarting
		s.report(tool.Report{Err: s.err})
	}
}

// Close implements tool.Source. It returns once the server's processes have ended.
func (s *source) Close() error {
	s.mu.Lock()
	stop := s.stop
	s.report = nil
	s.mu.Unlock()
	if stop != nil {
		stop()
	}
	s.work.Wait()
	return nil
}

// supervise keeps a link to the server. It never sends a call.
func (s *source) supervise(life context.Context) {
	for backoff := firstBackoff; life.Err() == nil; backoff = min(2*backoff, maxBackoff) {
		l, err := s.connect(life)
		if err == nil {
			since := time.Now()
			err = s.follow(life, l)
			if time.Since(since) > maxBackoff {
				backoff = firstBackoff
			}
		}
		s.publish(nil, nil, err)
		if l != nil {
			s.work.Go(l.close) // calls that are under way may still finish
		}
		pause(life, firstBackoff, nil)
		pause(life, backoff-firstBackoff, s.recall)
	}
}

func pause(ctx context.Context, d time.Duration, cut <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-cut:
	case <-ctx.Done():
	}
}

// follow keeps the list of tools current, and returns why the link is of no more use.
func (s *source) follow(life context.Context, l *link) error {
	var poll <-chan time.Time
	if s.config.URL != "" {
		poll = time.Tick(pollInterval)
	}
	for first := true; ; first = false {
		listing, err := l.list(life)
		switch {
		case err == nil:
			s.publish(l, listing, nil)
		case first || s.config.URL != "":
			return l.explain(err)
		default: // a program that is only busy must not be ended in the middle of a call
			s.publish(l, nil, err)
			time.AfterFunc(maxBackoff, s.nudge)
		}
		pause(life, firstBackoff/5, l.ended) // a stream of notices must not become a busy loop
		select {
		case <-s.recall:
		case <-poll:
		case <-l.ended:
			return l.explain(l.reason)
		case <-life.Done():
			return life.Err()
		}
	}
}

func (s *source) nudge() {
	select {
	case s.recall <- struct{}{}:
	default:
	}
}

// publish reports what has changed. After a failure, the last listing stands.
func (s *source) publish(l *link, listing []listed, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		listing = s.listing
	}
	same := l == s.link && fmt.Sprint(err) == fmt.Sprint(s.err) && reflect.DeepEqual(listing, s.listing)
	s.link, s.listing, s.err = l, listing, err
	if s.report != nil && !same {
		tools, notes := s.define(listing)
		s.report(tool.Report{Tools: tools, Err: err, Notes: notes})
	}
	select {
	case <-s.settled:
	default:
		close(s.settled)
	}
}

// current returns the link for a call, or why nothing can be sent.
func (s *source) current() (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil && s.link.alive() {
		return s.link, nil
	}
	s.nudge()
	// The cause may quote a program's output, which is for admins and not for the model.
	return nil, fmt.Errorf("%w: the MCP server %q is not connected; try again shortly, or ask an admin to look at the Tools page", tool.ErrNotSent, s.name)
}
