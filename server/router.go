package server

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
)

// router lists every route. Each names who may use it: s.signedIn, or s.only with a test of the
// account. A route with neither is public.
func (s *Server) router() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.handleError
	e.IPExtractor = s.clientAddress()
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{
		DisableStackAll: true,
		LogErrorFunc: func(c echo.Context, err error, stack []byte) error {
			s.log.Error("a handler panicked", "route", c.Path(), "error", err, "stack", string(stack))
			return err
		},
	}), s.guard())

	s.healthRoutes(e)
	e.GET("/static/:name", serveAsset)
	e.GET("/api/openapi.json", serveAPIDescription)
	s.apiRoutes(e)
	s.chatRoutes(e)
	s.auditRoutes(e)
	s.inboxRoutes(e)
	s.traceRoutes(e)
	s.callViewRoutes(e)
	s.peopleRoutes(e)
	s.embedRoutes(e)
	return e
}

// ServeHTTP implements http.Handler. The base path may be on the request's path or already taken off.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rest, based := strings.CutPrefix(r.URL.Path, s.base+"/")
	switch {
	case s.base != "" && r.URL.Path == s.base:
		http.Redirect(w, r, s.base+"/", http.StatusTemporaryRedirect)
	case s.base != "" && based && s.sections[section(rest)]: // under the base /chat, /chat/ID has lost it already
		http.StripPrefix(s.base, s.echo).ServeHTTP(w, r)
	default:
		s.echo.ServeHTTP(w, r)
	}
}

// section is the first segment of a path.
func section(path string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return first
}

func sectionsOf(e *echo.Echo) map[string]bool {
	sections := map[string]bool{}
	for _, route := range e.Routes() {
		sections[section(route.Path)] = true
	}
	return sections
}
