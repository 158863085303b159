package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

const (
	cookieName     = "countersign"
	cookieLifetime = 14 * 24 * time.Hour
	visitorKey     = "visitor"
)

// visitor is who sent a request, and the credential that says so.
type visitor struct {
	policy.User
	kind store.CredentialKind
	hash string
}

var errSignedOut = refusal(orchestrator.Unauthorized, "Sign in, or send a valid API token as Authorization: Bearer TOKEN.")

// identify reads the account afresh for every request, so that a revoked token or role stops at once.
func (s *Server) identify(r *http.Request) (visitor, error) {
	var v visitor
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		v.kind, v.hash = store.APIToken, store.HashSecret(strings.TrimSpace(token))
	} else if pass := fromFrame(r, "Pass"); pass != "" {
		v.kind, v.hash = store.GuestPass, store.HashSecret(pass)
	} else if cookie, err := r.Cookie(cookieName); err == nil {
		v.kind, v.hash = store.Cookie, store.HashSecret(cookie.Value)
	} else {
		return v, errSignedOut
	}
	return s.refresh(r.Context(), v)
}

func (s *Server) refresh(ctx context.Context, v visitor) (_ visitor, err error) {
	if v.User, err = s.store.Holder(ctx, v.kind, v.hash); errors.Is(err, orchestrator.ErrNotFound) {
		err = errSignedOut
	}
	return v, err
}

// signedIn is the middleware of a route for any account.
func (s *Server) signedIn(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		v, err := s.identify(c.Request())
		if err != nil {
			return err
		}
		c.Set(visitorKey, v)
		return next(c)
	}
}

// only is the middleware of a route for the accounts that pass a test, such as policy.User.Audits.
func (s *Server) only(allowed func(policy.User) bool) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return s.signedIn(func(c echo.Context) error {
			if !allowed(userOf(c)) {
				return refusal(orchestrator.Forbidden, "This account's role may not do that. Ask an admin.")
			}
			return next(c)
		})
	}
}

func visitorOf(c echo.Context) visitor {
	v, _ := c.Get(visitorKey).(visitor)
	return v
}

func userOf(c echo.Context) policy.User { return visitorOf(c).User }

// signIn gives the browser a cookie for an account, in place of any that it had.
func (s *Server) signIn(c echo.Context, name, label string, lifetime time.Duration) error {
	if err := s.revokeCookie(c); err != nil {
		return err
	}
	secret, err := s.store.Issue(c.Request().Context(), name, store.Credential{Kind: store.Cookie, User: name, Label: label, Expires: time.Now().Add(lifetime)})
	if err == nil {
		s.setCookie(c, cookieName, secret, lifetime)
	}
	return err
}

// siteOf is the address at which a request's sender reaches the server, sub-path included.
func (s *Server) siteOf(c echo.Context) string {
	return cmp.Or(s.publicOrigin(), c.Scheme()+"://"+c.Request().Host) + s.base
}

// publicOrigin is empty without public_url.
func (s *Server) publicOrigin() string {
	return (&url.URL{Scheme: s.public.Scheme, Host: s.public.Host}).String()
}

// setCookie removes the cookie if lifetime is negative.
func (s *Server) setCookie(c echo.Context, name, value string, lifetime time.Duration) {
	c.SetCookie(&http.Cookie{
		Name: name, Value: value, Path: s.base + "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: s.public.Scheme == "https" || c.Scheme() == "https",
	})
}

// SignInLink makes a link that signs one browser in to an account, once, and records who asked. Site is
// the address at which people reach the server, sub-path included.
func SignInLink(ctx context.Context, accounts *store.Store, by, site, name string, lifetime time.Duration) (string, error) {
	secret, err := accounts.Issue(ctx, by, store.Credential{Kind: store.SignInLink, User: name, Expires: time.Now().Add(lifetime)})
	return strings.TrimRight(site, "/") + "/signin?" + url.Values{"code": {secret}}.Encode(), err
}
