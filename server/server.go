// Package server is Countersign as an http.Handler: the pages, the HTTP API and the sockets.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/server/config"
)

// Server is a running Countersign. It does not listen: give it to an http.Server or mount it in a mux.
type Server struct {
	options Options
	config  *config.Config
	log     *slog.Logger
	public  *url.URL // empty without public_url
	base    string   // the path that every route is under: empty, or like "/assistant"

	store   *store.Store
	tools   *tool.Registry
	rules   *policy.Rules
	engine  *orchestrator.Engine
	sockets sockets
	guesses auth.Throttle

	echo     *echo.Echo
	sections map[string]bool // the first segments of its routes

	readiness readiness
	observers observers

	life context.Context // ends when Close begins
	end  context.CancelFunc
	jobs sync.WaitGroup // background work that Close waits for
}

// Open opens the database and the tool sources, and resumes any turns that were cut short.
func Open(ctx context.Context, options Options) (_ *Server, err error) {
	options = options.withDefaults()
	s := &Server{options: options, config: options.Config, log: options.Log, rules: options.RulesInForce()}
	if s.public, err = url.Parse(s.config.PublicURL); err != nil {
		return nil, err
	}
	s.base = strings.TrimRight("/"+strings.Trim(cmp.Or(options.BasePath, s.public.Path), "/"), "/")
	s.life, s.end = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close(ctx))
		}
	}()
	if s.store, err = options.openStore(ctx, true); err != nil {
		return nil, err
	}
	if s.tools, err = options.OpenTools(ctx, startUpPatience); err != nil {
		return nil, err
	}
	for _, health := range s.tools.Health() {
		if health.Err != nil {
			s.log.Warn("a tool source is not available", "source", health.Source, "error", health.Err)
		}
	}
	if err = errors.Join(s.recoverBackup(ctx), s.openTelemetry()); err != nil {
		return nil, err
	}
	if s.engine, err = orchestrator.New(options.engineConfig(s)); err != nil {
		return nil, err
	}
	s.echo = s.router()
	s.sections = sectionsOf(s.echo)
	s.jobs.Go(s.watchSockets)
	s.jobs.Go(s.applyRetention)
	s.jobs.Go(s.deliverNotices)
	s.startReview()
	return s, nil
}

// Store is the database, for adding accounts and issuing credentials.
func (s *Server) Store() *store.Store { return s.store }

// Engine runs the sessions, for driving them without HTTP.
func (s *Server) Engine() *orchestrator.Engine { return s.engine }

// Close waits, as long as ctx allows, for running writes to be recorded. Then it tells sockets to
// reconnect and closes everything. Cut turns are resumed by another node, or at the next start.
func (s *Server) Close(ctx context.Context) (err error) {
	s.end()
	if s.engine != nil {
		err = s.engine.Close(ctx)
	}
	s.sockets.closeAll()
	s.jobs.Wait()
	if s.observers.tracer != nil {
		s.observers.tracer.Close()
	}
	if s.tools != nil {
		err = errors.Join(err, s.tools.Close())
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}

// recoverBackup makes a backup that was put in place by hand safe to serve.
func (s *Server) recoverBackup(ctx context.Context) error {
	r, err := s.store.Recover(ctx)
	if r.Restored && err == nil {
		s.log.Warn("this database was restored from a backup; calls that were open in it wait in the inbox as unknown", "calls", r.Unknown)
	}
	return err
}
