package server

import (
	"encoding/base64"
	"errors"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/auth"
)

const (
	ssoCallback  = "/signin/sso/callback"
	flowCookie   = "countersign_sso"
	flowLifetime = 15 * time.Minute
	// memberLifetime is short, because only a new sign-in hears that the provider has changed its mind.
	memberLifetime = 12 * time.Hour
)

// ssoFlow is what the flow's cookie holds.
type ssoFlow struct {
	Flow auth.Flow `json:"flow"`
	Next string    `json:"next"`
}

func (s *Server) singleSignOnRoutes(e *echo.Echo) {
	if s.config.OIDC == nil {
		return
	}
	provider := &auth.Provider{Config: s.config.OIDC}
	e.GET("/signin/sso", func(c echo.Context) error { return s.beginSSO(c, provider) })
	e.GET(ssoCallback, func(c echo.Context) error { return s.finishSSO(c, provider) })
}

func (s *Server) beginSSO(c echo.Context, provider *auth.Provider) error {
	location, flow, err := provider.Begin(c.Request().Context(), s.siteOf(c)+ssoCallback)
	if err != nil {
		return s.refuseSSO(c, nextRoute(c), err)
	}
	s.setCookie(c, flowCookie, base64.RawURLEncoding.EncodeToString(tool.JSON(ssoFlow{flow, nextRoute(c)})), flowLifetime)
	return c.Redirect(http.StatusSeeOther, location)
}

func (s *Server) finishSSO(c echo.Context, provider *auth.Provider) error {
	// A missing or damaged cookie leaves a flow with no state, which Finish refuses.
	var kept ssoFlow
	text, _ := base64.RawURLEncoding.DecodeString(cookieValue(c, flowCookie))
	_ = json.Unmarshal(text, &kept)
	s.setCookie(c, flowCookie, "", -time.Second)

	ctx, next := c.Request().Context(), localRoute(kept.Next)
	member, err := provider.Finish(ctx, s.siteOf(c)+ssoCallback, kept.Flow, c.QueryParams())
	if errors.Is(err, auth.ErrNoRole) {
		err = errors.Join(s.store.DismissMember(ctx, member.Issuer, member.Subject), err)
	}
	if err == nil {
		member.User, err = s.store.AdmitMember(ctx, member.Issuer, member.Subject, member.User)
	}
	if err == nil {
		err = s.signIn(c, member.Name, "", memberLifetime)
	}
	if err != nil {
		return s.refuseSSO(c, next, err)
	}
	return s.redirect(c, next)
}

func (s *Server) refuseSSO(c echo.Context, next string, err error) error {
	s.log.Warn("single sign-on failed", "error", err)
	if orchestrator.AsError(err).Cause == "name_taken" {
		err = refusalFor(orchestrator.Conflict, "sso_name_taken")
	}
	return s.signInPage(c, next, err)
}
