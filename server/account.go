package server

import (
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/templates/people"
)

// resetWindow is how long after using a link a browser may set a password without knowing the old one.
const resetWindow = 15 * time.Minute

func (s *Server) accountRoutes(e *echo.Echo) {
	e.GET("/account", func(c echo.Context) error { return s.accountPage(c, people.Outcome{Done: c.QueryParam("done")}) }, s.inBrowser)
	e.GET("/account/password", s.password, s.inBrowser)
	e.POST("/account/password", s.password, s.inBrowser)
	e.POST("/account/tokens", s.createOwnToken, s.inBrowser)
	e.POST("/account/tokens/revoke", s.revokeOwnToken, s.inBrowser)
	e.POST("/account/signout", s.signOutEverywhere, s.inBrowser)
}

// inBrowser is the middleware of a route that makes credentials, so that a token that leaks cannot be
// turned into a password or into another token.
func (s *Server) inBrowser(next echo.HandlerFunc) echo.HandlerFunc {
	return s.signedIn(func(c echo.Context) error {
		if visitorOf(c).kind != store.Cookie {
			return refusal(orchestrator.Forbidden, "A token cannot manage its account. Sign in with a browser.")
		}
		return next(c)
	})
}

func (s *Server) accountPage(c echo.Context, outcome people.Outcome) error {
	ctx, name := c.Request().Context(), userOf(c).Name
	account, err := s.store.Account(ctx, name)
	if err != nil {
		return err
	}
	tokens, err := s.store.CredentialsOf(ctx, name, store.APIToken)
	if err != nil {
		return err
	}
	browsers, err := s.store.CredentialsOf(ctx, name, store.Cookie)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, people.Account(account, tokens, len(browsers), outcome))
}

// password shows the form, and takes it.
func (s *Server) password(c echo.Context) error {
	ctx, v := c.Request().Context(), visitorOf(c)
	account, err := s.store.Account(ctx, v.Name)
	if err != nil {
		return err
	}
	if !account.Local() {
		return s.redirect(c, "/account")
	}
	browsers, err := s.store.CredentialsOf(ctx, v.Name, store.Cookie)
	if err != nil {
		return err
	}
	form := people.PasswordForm{Next: nextRoute(c), Replaces: account.PasswordHash != "", MinLength: auth.MinPassword}
	form.AskCurrent = form.Replaces && !slices.ContainsFunc(browsers, func(b store.Credential) bool {
		return b.Hash == v.hash && b.Label == fromLink && time.Since(b.Created) < resetWindow
	})
	status := http.StatusOK
	if c.Request().Method == http.MethodPost {
		if status, form.Problem = s.formProblem(c, s.setPassword(c, account, form.AskCurrent)); form.Problem == "" {
			if form.Next == "/account" {
				form.Next += "?done=password"
			}
			return s.redirect(c, form.Next)
		}
	}
	return s.render(c, status, people.Password(form))
}

func (s *Server) setPassword(c echo.Context, account store.Account, askCurrent bool) error {
	if c.FormValue("password") != c.FormValue("again") {
		return refusalFor(orchestrator.Invalid, "passwords_differ")
	}
	if askCurrent {
		attempt := auth.Attempt{Account: account.Name, Address: c.RealIP(), Known: true}
		if err := s.tryPassword(c, attempt, account.PasswordHash, c.FormValue("current"), "wrong_current"); err != nil {
			return err
		}
	}
	ctx := c.Request().Context()
	hash, err := auth.HashPassword(ctx, account.Name, c.FormValue("password"))
	if err == nil {
		err = s.store.SetPassword(ctx, account.Name, hash, visitorOf(c).hash)
	}
	if err == nil {
		s.setCookie(c, knownCookie, auth.BrowserMark(hash), knownLifetime)
	}
	return err
}

func (s *Server) createOwnToken(c echo.Context) error {
	token, err := s.issueToken(c, userOf(c).Name)
	if err != nil {
		return err
	}
	return s.accountPage(c, people.Outcome{Token: token})
}

func (s *Server) issueToken(c echo.Context, name string) (string, error) {
	return s.store.Issue(c.Request().Context(), userOf(c).Name, store.Credential{Kind: store.APIToken, User: name, Label: c.FormValue("label")})
}

func (s *Server) revokeOwnToken(c echo.Context) error {
	ctx, name, hash := c.Request().Context(), userOf(c).Name, c.FormValue("id")
	owner, err := s.store.Holder(ctx, store.APIToken, hash)
	if err == nil && owner.Name != name {
		err = orchestrator.ErrNotFound
	}
	if err == nil {
		err = s.store.Revoke(ctx, name, hash)
	}
	if err != nil {
		return err
	}
	return s.redirect(c, "/account?done=revoked")
}

func (s *Server) signOutEverywhere(c echo.Context) error {
	if err := s.store.SignOutEverywhere(c.Request().Context(), userOf(c).Name, userOf(c).Name); err != nil {
		return err
	}
	return s.signOut(c)
}
