package server

import (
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
