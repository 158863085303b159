package server

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

func (s *Server) apiRoutes(e *echo.Echo) {
	e.GET("/api/me", func(c echo.Context) error { return writeJSON(c, http.StatusOK, userOf(c)) }, s.signedIn)
	e.GET("/api/tools", s.listTools, s.signedIn)
	e.GET("/api/models", s.listModels, s.signedIn)

	e.POST("/api/sessions", s.createSession, s.signedIn)
	e.GET("/api/sessions", s.listSessions, s.signedIn)
	e.GET("/api/search", s.searchChats, s.signedIn)
	e.PATCH("/api/sessions/:session", s.renameSession, s.signedIn)
	e.DELETE("/api/sessions/:session", s.deleteSession, s.signedIn)
	e.GET("/api/sessions/:session/events", s.listEvents, s.signedIn)
	e.GET("/api/sessions/:session/ws", s.followEvents, s.signedIn)
	e.POST("/api/sessions/:session/messages", s.command(http.StatusAccepted, orchestrator.Say), s.signedIn)
	e.POST("/api/sessions/:session/commands", s.command(http.StatusOK), s.signedIn)

	e.GET("/api/approvals", s.listQueue(store.ToDecide, "approvals"), s.signedIn)
	e.GET("/api/unknown", s.listQueue(store.ToSettle, "calls"), s.signedIn)
	e.POST("/api/calls/:call/decision", s.command(http.StatusOK, orchestrator.Confirm, orchestrator.Reject, orchestrator.Modify, orchestrator.Preview, orchestrator.Withdraw), s.signedIn)
	e.POST("/api/calls/:call/outcome", s.command(http.StatusOK, orchestrator.Settle), s.signedIn)
	e.GET("/api/grants", s.listGrants, s.signedIn)
	e.DELETE("/api/grants/:call", s.revokeGrant, s.signedIn)
}

// ownSession returns the route's session, if it is the visitor's.
func (s *Server) ownSession(c echo.Context) (orchestrator.Session, error) {
	return s.engine.Session(c.Request().Context(), userOf(c), c.Param("session"))
}

// ownSessionAt also reads the query parameter that names a seq in it.
func (s *Server) ownSessionAt(c echo.Context, parameter string) (orchestrator.Session, int64, error) {
	session, err := s.ownSession(c)
	if err != nil {
		return session, 0, err
	}
	seq, err := seqParam(c, parameter)
	return session, seq, err
}

// command handles a route whose body is a frame of one of some types. With one type, the body need not
// name it; with none, any is taken.
func (s *Server) command(status int, types ...orchestrator.CommandType) echo.HandlerFunc {
	return func(c echo.Context) error {
		var command orchestrator.Command
		if err := readJSON(c, &command); err != nil {
			return err
		}
		if len(types) == 1 {
			command.Type = types[0]
		} else if len(types) > 1 && !slices.Contains(types, command.Type) {
			return refusal(orchestrator.Invalid, "The type must be one of %q.", types)
		}
		return s.do(c, status, command)
	}
}

func (s *Server) do(c echo.Context, status int, command orchestrator.Command) error {
	session := c.Param("session")
	if call := c.Param("call"); call != "" {
		if command.CallID != "" && command.CallID != call {
			return refusal(orchestrator.Invalid, "The body names another call than the URL does. Make them the same.")
		}
		session, command.CallID = event.SessionOf(call), call
	}
	ack, err := s.engine.Do(c.Request().Context(), userOf(c), session, command)
	if err != nil {
		return err
	}
	return writeJSON(c, status, orchestrator.Frame(command.ID, ack, nil))
}

func (s *Server) deleteSession(c echo.Context) error {
	return s.do(c, http.StatusOK, orchestrator.Command{Type: orchestrator.Delete})
}

func (s *Server) revokeGrant(c echo.Context) error {
	return s.do(c, http.StatusOK, orchestrator.Command{Type: orchestrator.RevokeGrant})
}

func (s *Server) createSession(c echo.Context) error {
	id, err := s.engine.Create(c.Request().Context(), userOf(c))
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusCreated, map[string]string{"id": id})
}

const pageSize = 100

func (s *Server) listSessions(c echo.Context) error {
	before, err := timeParam(c, "before")
	if err != nil {
		return err
	}
	chats, more, err := s.store.ChatPage(c.Request().Context(), userOf(c).Name, before, pageSize)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, map[string]any{"sessions": chats, "more": more})
}

func timeParam(c echo.Context, name string) (t time.Time, err error) {
	if text := c.QueryParam(name); text != "" && t.UnmarshalText([]byte(text)) != nil {
		err = refusal(orchestrator.Invalid, "%s must be a time such as 2027-01-31T12:00:00Z.", name)
	}
	return t, err
}

func (s *Server) renameSession(c echo.Context) error {
	session, err := s.ownSession(c)
	var body struct {
		Title string `json:"title"`
	}
	if err == nil {
		err = readJSON(c, &body)
	}
	if err == nil {
		err = s.store.Rename(c.Request().Context(), session.ID, body.Title)
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (s *Server) listEvents(c echo.Context) error {
	session, after, err := s.ownSessionAt(c, "after")
	if err != nil {
		return err
	}
	events, err := s.store.Events(c.Request().Context(), session.ID, after)
	if err != nil {
		return err
	}
	bodies := make([]jsontext.Value, len(events))
	for i, e := range events {
		bodies[i] = e.JSON()
	}
	return writeJSON(c, http.StatusOK, map[string]any{"events": bodies, "more": len(events) > 0 && events[len(events)-1].Seq < session.Seq})
}

// listQueue answers with each call's card or, for an unknown outcome, its call.started.
func (s *Server) listQueue(queue store.Queue, name string) echo.HandlerFunc {
	return func(c echo.Context) error {
		filter, err := queueFilter(c, queue)
		if err != nil {
			return err
		}
		calls, next, err := s.queuePage(c.Request().Context(), filter, pageSize)
		if err != nil {
			return err
		}
		page := map[string]any{"more": next != nil}
		if next != nil {
			page["next"] = next
		}
		var shown []*event.Event
		for _, v := range calls {
			e := cmp.Or(v.Call.Start, v.Call.Card, v.Call.Proposal).Copy()
			mask := v.Mask()
			e.Arguments, e.Preview, e.Error, e.Requester = mask.Arguments(e.Arguments), mask.Answer(e.Preview), mask.Text(e.Error), v.Requester
			shown = append(shown, e)
		}
		page[name] = shown
		return writeJSON(c, http.StatusOK, page)
	}
}

func (s *Server) listGrants(c echo.Context) error {
	grants, err := s.store.Grants(c.Request().Context(), userOf(c), c.QueryParam("session"))
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, map[string]any{"grants": grants})
}

func (s *Server) listTools(c echo.Context) error {
	type listed struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		Level       policy.Level   `json:"level"`
		Parameters  jsontext.Value `json:"parameters"`
		Source      string         `json:"source"`
	}
	var tools []listed
	for _, t := range s.engine.Tools(userOf(c)) {
		tools = append(tools, listed{t.Name, t.Description, t.Level, t.Offered(), t.Source})
	}
	return writeJSON(c, http.StatusOK, map[string]any{"tools": tools})
}

func (s *Server) listModels(c echo.Context) error {
	var models []map[string]any
	for _, m := range s.engine.Models() {
		models = append(models, map[string]any{"name": m.Name, "images": m.Images})
	}
	return writeJSON(c, http.StatusOK, map[string]any{"models": models})
}

func (s *Server) searchChats(c echo.Context) error {
	const most = 50
	hits, err := s.store.SearchChats(c.Request().Context(), userOf(c).Name, c.QueryParam("q"), most+1)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, map[string]any{"sessions": hits[:min(len(hits), most)], "more": len(hits) > most})
}
