package server

import (
	"context"
	"mime"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/value"
)

// callViewRoutes serves the parts of a call that are too costly to draw before someone asks.
func (s *Server) callViewRoutes(e *echo.Echo) {
	e.GET("/calls/:call/form", s.withCall(s.editForm), s.signedIn)
	e.POST("/calls/:call/preview", s.withCall(s.previewEdit), s.signedIn)
	e.GET("/calls/:call/details", s.drawCall(card.Details), s.signedIn)
	e.GET("/calls/:call/result", s.drawCall(card.Whole), s.signedIn)
	e.GET("/calls/:call/result.json", s.withCall(resultJSON), s.signedIn)
	e.GET("/calls/:call/result.csv", s.withCall(s.resultCSV), s.signedIn)
	e.GET("/calls/:call/image", s.withCall(resultImage), s.signedIn)
}

// withCall gives a handler the route's call, if the visitor may see it.
func (s *Server) withCall(handle func(echo.Context, card.View) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		v, err := s.callView(c.Request().Context(), userOf(c), c.Param("call"))
		if err != nil {
			return err
		}
		return handle(c, v)
	}
}

// callView reads a call and its tool, if u may see it.
func (s *Server) callView(ctx context.Context, u policy.User, id string) (v card.View, err error) {
	if v.Call, v.Requester, err = s.store.Call(ctx, id); err == nil && !v.Call.VisibleTo(u, v.Requester) {
		return card.View{}, orchestrator.ErrNotFound
	}
	if err == nil && v.Call.Definition != "" {
		v.Tool, err = s.engine.Definition(ctx, v.Call.Definition)
	}
	return v, err
}

func (s *Server) drawCall(draw func(card.View) templ.Component) echo.HandlerFunc {
	return s.withCall(func(c echo.Context, v card.View) error { return s.render(c, http.StatusOK, draw(v)) })
}

func (s *Server) editForm(c echo.Context, v card.View) error {
	if v.Call.Status != event.Waiting {
		return refusal(orchestrator.AlreadyDecided, "This call is not waiting for a decision, so it cannot be edited.")
	}
	return s.render(c, http.StatusOK, card.Edit(v))
}

// previewEdit takes a preview frame and draws its ack, so that no script has to parse the numbers in it.
func (s *Server) previewEdit(c echo.Context, v card.View) error {
	var command orchestrator.Command
	if err := readJSON(c, &command); err != nil {
		return err
	}
	command.Type, command.CallID = orchestrator.Preview, v.Call.ID
	ack, err := s.engine.Do(c.Request().Context(), userOf(c), event.SessionOf(v.Call.ID), command)
	if err != nil {
		told := *s.explain(c, err)
		told.Message, told.Reason = v.Mask().Text(told.Message), v.Mask().Text(told.Reason)
		return &told
	}
	return s.render(c, http.StatusOK, card.Effect(v, ack))
}

func resultJSON(c echo.Context, v card.View) error {
	result := v.Result()
	if len(result) == 0 {
		return orchestrator.ErrNotFound
	}
	return sendResult(c, v.Call.Tool+".json", "application/json", result)
}

func (s *Server) resultCSV(c echo.Context, v card.View) error {
	if v.Call.Status == event.OK {
		if file, ok := value.CSV(v.Result(), jsontext.Pointer(c.QueryParam("at")), v.Tool.Display, s.viewer(c).Language); ok {
			return sendResult(c, v.Call.Tool+".csv", "text/csv; charset=utf-8", file)
		}
	}
	return orchestrator.ErrNotFound
}

func sendResult(c echo.Context, name, mediaType string, content []byte) error {
	c.Response().Header().Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return c.Blob(http.StatusOK, mediaType, content)
}

func resultImage(c echo.Context, v card.View) error {
	mediaType, image, ok := value.Image(v.Result(), jsontext.Pointer(c.QueryParam("at")))
	if !ok {
		return orchestrator.ErrNotFound
	}
	return c.Blob(http.StatusOK, mediaType, image)
}
