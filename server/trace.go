package server

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/trace"
)

func (s *Server) traceRoutes(e *echo.Echo) {
	e.GET("/trace/:session/:seq", s.showTrace, s.signedIn)
	e.GET("/trace/:session/:seq/round", s.showRound, s.signedIn)
	e.GET("/trace/:session/:seq/request", s.showRequest, s.signedIn)
}

// tracesAll reports whether u may see system prompts and other people's traces.
func tracesAll(u policy.User) bool { return u.Role == policy.RoleAdmin }

// tracedTurn reads the turn that holds the route's seq, if the visitor may see it.
func (s *Server) tracedTurn(c echo.Context) (log trace.Log, seq int64, err error) {
	ctx, u := c.Request().Context(), userOf(c)
	if log.Session, err = s.store.Session(ctx, c.Param("session")); err != nil {
		return log, 0, err
	}
	seq, err = strconv.ParseInt(c.Param("seq"), 10, 64)
	if err != nil || log.Session.Deleted || log.Session.Owner != u.Name && !tracesAll(u) {
		return log, 0, orchestrator.ErrNotFound
	}
	turn, err := s.store.WholeTurn(ctx, log.Session, seq)
	if err != nil {
		return log, 0, err
	}
	log.First, log.Last, log.Events, log.Displays = turn.First, turn.Last, turn.Events, map[string]tool.Display{}
	for _, e := range turn.Events {
		if e.Type == event.CallProposed && e.Definition != "" {
			t, err := s.engine.Definition(ctx, e.Definition)
			if err != nil {
				return log, 0, err
			}
			log.Displays[e.CallID] = t.Display
		}
	}
	proposals, err := s.store.Proposals(ctx, log.Session.ID)
	if err == nil {
		log.Mask, err = s.secretMask(ctx, proposals)
	}
	return log, seq, err
}

// tracedRound also rebuilds the request of the round that ended at the route's seq.
func (s *Server) tracedRound(c echo.Context) (log trace.Log, reply *event.Event, sent orchestrator.Sent, err error) {
	log, seq, err := s.tracedTurn(c)
	if err != nil {
		return log, nil, sent, err
	}
	i := slices.IndexFunc(log.Events, func(e *event.Event) bool { return e.Seq == seq })
	if i < 0 {
		return log, nil, sent, orchestrator.ErrNotFound
	}
	sent, err = s.engine.Sent(c.Request().Context(), log.Events[i], tracesAll(userOf(c)))
	return log, log.Events[i], sent, err
}

func (s *Server) showTrace(c echo.Context) error {
	log, _, err := s.tracedTurn(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, trace.Page(log))
}

func (s *Server) showRound(c echo.Context) error {
	log, reply, sent, err := s.tracedRound(c)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, trace.Exchange(log, reply, sent, tracesAll(userOf(c))))
}

func (s *Server) showRequest(c echo.Context) error {
	log, _, sent, err := s.tracedRound(c)
	if err != nil {
		return err
	}
	if len(sent.Body) == 0 {
		return orchestrator.ErrNotFound
	}
	return c.String(http.StatusOK, log.Request(sent.Body))
}
