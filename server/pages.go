package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/templates/ui"
)

// The account menu's script sets these cookies.
const (
	languageCookie = "countersign_language"
	themeCookie    = "countersign_theme"
)

// viewer is whom a request's markup is for.
func (s *Server) viewer(c echo.Context) ui.Viewer {
	return ui.Viewer{
		User: userOf(c), Base: s.base, Theme: cookieValue(c, themeCookie),
		Language: ui.MatchLanguage(cmp.Or(fromFrame(c.Request(), "Language"), cookieValue(c, languageCookie)), c.Request().Header.Get("Accept-Language")),
	}
}

func cookieValue(c echo.Context, name string) string {
	if cookie, err := c.Cookie(name); err == nil {
		return cookie.Value
	}
	return ""
}

// pageContext is the context for ui.T and components. A socket outlives it, and needs
// ui.With(context.Background(), s.viewer(c)).
func (s *Server) pageContext(c echo.Context) context.Context {
	return ui.With(c.Request().Context(), s.viewer(c))
}

// render answers with a page or a fragment. If rendering fails, nothing has been sent.
func (s *Server) render(c echo.Context, status int, component templ.Component) error {
	var page bytes.Buffer
	if err := component.Render(s.pageContext(c), &page); err != nil {
		return err
	}
	return c.HTMLBlob(status, page.Bytes())
}

// redirect sends the browser to a route, such as "/inbox".
func (s *Server) redirect(c echo.Context, route string) error {
	return c.Redirect(http.StatusSeeOther, s.base+route)
}

// wantsPage tells a browser's navigation from a script's or a program's request.
func wantsPage(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/html") && !strings.HasPrefix(r.URL.Path, "/api/")
}

// errorPage sends a signed-out visitor to sign in, with the route to come back to as next.
func (s *Server) errorPage(c echo.Context, told *orchestrator.Error) error {
	r := c.Request()
	if told.Code == orchestrator.Unauthorized && r.URL.Path != "/signin" {
		if r.Method != http.MethodGet || r.URL.RequestURI() == "/" {
			return s.redirect(c, "/signin")
		}
		return s.redirect(c, "/signin?"+url.Values{"next": {r.URL.RequestURI()}}.Encode())
	}
	return s.render(c, statusOf[told.Code], ui.ErrorPage(string(told.Code), s.translated(c, told).Message))
}

// translated words a refusal in the visitor's language.
func (s *Server) translated(c echo.Context, told *orchestrator.Error) *orchestrator.Error {
	worded := *told
	worded.Message = ui.Explain(s.pageContext(c), string(told.Code), string(told.Cause), told.Message)
	return &worded
}

// refusalFor is a refusal that pages word by its cause.
func refusalFor(code orchestrator.Code, cause event.Cause) *orchestrator.Error {
	return &orchestrator.Error{Code: code, Cause: cause, Message: ui.T(context.Background(), "ui.cause."+string(cause))}
}

// formProblem words an error for the form that caused it, and gives the status to answer with.
func (s *Server) formProblem(c echo.Context, err error) (int, string) {
	if err == nil {
		return http.StatusOK, ""
	}
	if wait, ok := errors.AsType[throttled](err); ok {
		c.Response().Header().Set("Retry-After", strconv.Itoa(wait.seconds))
		return http.StatusTooManyRequests, ui.T(s.pageContext(c), "people.throttled", "Seconds", wait.seconds)
	}
	told := s.explain(c, err)
	return statusOf[told.Code], s.translated(c, told).Message
}
