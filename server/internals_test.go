package server

import (
	"net/http"

	"github.com/labstack/echo/v4"
)

// Routes lists every route, for the tests that must cover them all.
func (s *Server) Routes() []*echo.Route { return s.echo.Routes() }

// ClientAddress is whom the server takes a request to be from.
func (s *Server) ClientAddress(r *http.Request) string { return s.echo.IPExtractor(r) }
