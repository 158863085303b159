package server

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/people"
)

// fromLink labels a cookie that a link gave. For a while it may set a password without the old one.
const fromLink = "link"

// showSignInLink uses nothing up, because mail scanners and chat previews open links too.
func (s *Server) showSignInLink(c echo.Context, code string) error {
	u, err := s.store.Holder(c.Request().Context(), store.SignInLink, store.HashSecret(code))
	if err != nil {
		return s.refuseLink(c, err)
	}
	return s.render(c, http.StatusOK, people.SignInLink(u.Name, code, nextRoute(c)))
}

func (s *Server) redeemSignInLink(c echo.Context, code string) error {
	ctx := c.Request().Context()
	u, err := s.store.Redeem(ctx, code)
	if err != nil {
		return s.refuseLink(c, err)
	}
	account, err := s.store.Account(ctx, u.Name)
	if err == nil {
		lifetime := cookieLifetime
		if !account.Local() {
			lifetime = memberLifetime // a link must not put off the provider's next say
		}
		err = s.signIn(c, u.Name, fromLink, lifetime)
	}
	switch {
	case err != nil:
		return err
	case s.options.Demo || !account.Local():
		return s.redirect(c, nextRoute(c))
	}
	return s.redirect(c, "/account/password?"+url.Values{"next": {nextRoute(c)}}.Encode())
}

func (s *Server) refuseLink(c echo.Context, err error) error {
	if !errors.Is(err, orchestrator.ErrNotFound) {
		return err
	}
	return s.signInPage(c, nextRoute(c), refusalFor(orchestrator.Unauthorized, "link_spent"))
}
