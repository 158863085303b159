package server

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var statusOf = map[orchestrator.Code]int{
	orchestrator.Unauthorized:   http.StatusUnauthorized,
	orchestrator.Forbidden:      http.StatusForbidden,
	orchestrator.NotFound:       http.StatusNotFound,
	orchestrator.AlreadyDecided: http.StatusConflict,
	orchestrator.StaleDigest:    http.StatusConflict,
	orchestrator.Conflict:       http.StatusConflict,
	orchestrator.TooLarge:       http.StatusRequestEntityTooLarge,
	orchestrator.Invalid:        http.StatusUnprocessableEntity,
	orchestrator.RateLimited:    http.StatusTooManyRequests,
	orchestrator.Unavailable:    http.StatusServiceUnavailable,
}

func refusal(code orchestrator.Code, format string, args ...any) *orchestrator.Error {
	return orchestrator.Refuse(code, "", format, args...)
}

// explain turns any error into what the client is told. The cause of a fault goes only to the log.
func (s *Server) explain(c echo.Context, err error) *orchestrator.Error {
	if known, ok := errors.AsType[*orchestrator.Error](err); ok {
		return known
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(large.Limit)
	}
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok && routing.Code < http.StatusInternalServerError {
		return orchestrator.ErrNotFound
	}
	if c.Request().Context().Err() == nil {
		s.log.Error("a request failed", "method", c.Request().Method, "route", c.Path(), "error", err)
	}
	return orchestrator.AsError(err)
}

func tooLarge(limit int64) *orchestrator.Error {
	return refusal(orchestrator.TooLarge, "That is over the limit of %d bytes. Send less.", limit)
}

func (s *Server) handleError(err error, c echo.Context) {
	told := s.explain(c, err)
	if c.Response().Committed {
		return
	}
	if wantsPage(c.Request()) {
		_ = s.errorPage(c, told)
		return
	}
	if c.Request().Header.Get("Countersign-Page") != "" {
		told = s.translated(c, told)
	}
	_ = writeJSON(c, statusOf[told.Code], map[string]any{"error": told})
}

func writeJSON(c echo.Context, status int, value any) error {
	return c.Blob(status, "application/json", append(tool.JSON(value), '\n'))
}

func readJSON(c echo.Context, into any) error {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return err
	}
	return decode(body, into)
}

// decode lets repeated keys through, so that those in arguments reach the gate, which says what is wrong.
func decode(text []byte, into any) error {
	err := json.Unmarshal(text, into, jsontext.AllowDuplicateNames(true))
	if misfit, ok := errors.AsType[*json.SemanticError](err); ok && misfit.JSONPointer != "" {
		return refusal(orchestrator.Invalid, "The value at %.100s does not fit: %.200s.", misfit.JSONPointer, cmp.Or(misfit.Err, errors.New("it is not of the documented type")))
	}
	if err != nil {
		return refusal(orchestrator.Invalid, "Send one JSON object with the documented fields: %.200s.", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// seqParam reads an optional query parameter that holds a seq.
func seqParam(c echo.Context, name string) (int64, error) {
	text := c.QueryParam(name)
	seq, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || seq < 0) {
		return 0, refusal(orchestrator.Invalid, "%s must be a whole number, 0 or more.", name)
	}
	return seq, nil
}
