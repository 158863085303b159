package server

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/templates/ui"
)

func (s *Server) signInLinkRoutes(e *echo.Echo) {
	e.GET("/signin", s.showSignInLink)
	e.POST("/signin", s.redeemSignInLink)
}

// showSignInLink uses nothing up, because mail scanners and chat previews open links too.
func (s *Server) showSignInLink(c echo.Context) error {
	if c.QueryParam("code") == "" {
		return refusal(orchestrator.Unauthorized, "Open the sign-in link that the server printed.")
	}
	return s.render(c, http.StatusOK, ui.SignInLink(c.QueryParam("code")))
}

func (s *Server) redeemSignInLink(c echo.Context) error {
	u, err := s.store.Redeem(c.Request().Context(), c.FormValue("code"))
	if errors.Is(err, orchestrator.ErrNotFound) {
		return refusal(orchestrator.Unauthorized, "This link has been used or has expired. Ask an admin for another.")
	}
	if err == nil {
		err = s.signIn(c, u.Name)
	}
	if err != nil {
		return err
	}
	return s.redirect(c, "/")
}
