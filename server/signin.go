package server

import (
	"errors"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/templates/people"
)

// knownCookie holds an auth.BrowserMark. It outlasts signing out.
const (
	knownCookie   = "countersign_known"
	knownLifetime = 365 * 24 * time.Hour
)

// peopleRoutes are those for signing in, for accounts and for the list of tools.
func (s *Server) peopleRoutes(e *echo.Echo) {
	e.GET("/signin", s.showSignIn)
	e.POST("/signin", s.submitSignIn)
	e.POST("/signout", s.signOut)
	e.GET("/tools", s.showTools, s.signedIn)
	s.singleSignOnRoutes(e)
	s.accountRoutes(e)
	s.adminRoutes(e)
}

// localRoute returns next if it can only lead to this server, and else the first page.
func localRoute(next string) string {
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}

func nextRoute(c echo.Context) string { return localRoute(c.FormValue("next")) }

func (s *Server) showSignIn(c echo.Context) error {
	if code := c.QueryParam("code"); code != "" {
		return s.showSignInLink(c, code)
	}
	if _, err := s.identify(c.Request()); err == nil {
		return s.redirect(c, nextRoute(c))
	}
	return s.signInPage(c, nextRoute(c), nil)
}

func (s *Server) signInPage(c echo.Context, next string, problem error) (err error) {
	form := people.SignInForm{Name: c.Request().PostFormValue("name"), Next: next, SSO: s.config.OIDC != nil}
	if form.SSO {
		form.Provider = s.config.OIDC.Label
	}
	if form.Passwords, err = s.store.AnyPassword(c.Request().Context()); err != nil {
		return err
	}
	var status int
	status, form.Problem = s.formProblem(c, problem)
	return s.render(c, status, people.SignIn(form))
}

func (s *Server) submitSignIn(c echo.Context) error {
	if code := c.FormValue("code"); code != "" {
		return s.redeemSignInLink(c, code)
	}
	name := strings.TrimSpace(c.FormValue("name"))
	account, err := s.store.LocalAccount(c.Request().Context(), name)
	if err != nil && !errors.Is(err, orchestrator.ErrNotFound) {
		return err
	}
	// A name that nobody has goes through the same steps, and gets the same answer.
	attempt := auth.Attempt{Account: name, Address: c.RealIP(), Known: auth.KnownBrowser(account.PasswordHash, cookieValue(c, knownCookie))}
	if err := s.tryPassword(c, attempt, account.PasswordHash, c.FormValue("password"), "wrong_password"); err != nil {
		return s.signInPage(c, nextRoute(c), err)
	}
	if err := s.signIn(c, account.Name, "", cookieLifetime); err != nil {
		return err
	}
	s.setCookie(c, knownCookie, auth.BrowserMark(account.PasswordHash), knownLifetime)
	return s.redirect(c, nextRoute(c))
}

type throttled struct{ seconds int }

func (throttled) Error() string { return "too many wrong passwords" }

// tryPassword returns nil only for the right password.
func (s *Server) tryPassword(c echo.Context, attempt auth.Attempt, stored, password string, wrong event.Cause) error {
	if wait := s.guesses.Admit(attempt); wait > 0 {
		return throttled{int(math.Ceil(wait.Seconds()))}
	}
	right, err := auth.CheckPassword(c.Request().Context(), stored, password)
	if err == nil && !right {
		s.log.Warn("a password was wrong", "address", attempt.Address) // not the name: people type passwords there
		return refusalFor(orchestrator.Unauthorized, wrong)
	}
	s.guesses.Forgive(attempt)
	return err
}

func (s *Server) signOut(c echo.Context) error {
	if err := s.revokeCookie(c); err != nil {
		return err
	}
	s.setCookie(c, cookieName, "", -time.Second)
	return s.redirect(c, "/signin")
}

// revokeCookie ends the cookie that the request came with, if it holds, and so closes its sockets.
func (s *Server) revokeCookie(c echo.Context) error {
	ctx, hash := c.Request().Context(), store.HashSecret(cookieValue(c, cookieName))
	u, err := s.store.Holder(ctx, store.Cookie, hash)
	if err == nil {
		err = s.store.Revoke(ctx, u.Name, hash)
	}
	if errors.Is(err, orchestrator.ErrNotFound) {
		return nil
	}
	return err
}
