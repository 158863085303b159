package server

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/people"
)

func (s *Server) adminRoutes(e *echo.Echo) {
	admins := s.only(func(u policy.User) bool { return u.Role == policy.RoleAdmin })
	e.GET("/admin", func(c echo.Context) error { return s.accountsPage(c, policy.User{Role: policy.RoleUser}, nil) }, admins)
	e.POST("/admin", s.addAccount, admins)
	e.GET("/admin/account", s.withAccount(s.showAccount), admins)
	e.POST("/admin/account", s.withAccount(s.saveAccount), admins)
	e.POST("/admin/account/link", s.withAccount(s.createLink), admins)
	e.POST("/admin/account/signout", s.withAccount(s.signOutAccount), admins)
	e.POST("/admin/account/disable", s.withAccount(s.disableAccount), admins)

	e.GET("/admin/tokens", func(c echo.Context) error { return s.tokensPage(c, "", nil) }, admins)
	e.POST("/admin/tokens", s.createToken, admins)
	e.POST("/admin/tokens/revoke", s.revokeToken, admins)
	e.GET("/admin/switches", s.showSwitches, admins)
	e.POST("/admin/switches", s.flipSwitch, admins)
	e.GET("/admin/rules", s.showRules, admins)
}

func (s *Server) adminView(c echo.Context) people.Admin {
	return people.Admin{Off: s.store.Switches(), Outcome: people.Outcome{Done: c.QueryParam("done")}}
}

func (s *Server) tokensPage(c echo.Context, fresh string, problem error) error {
	tokens, err := s.store.Credentials(c.Request().Context(), store.APIToken)
	if err != nil {
		return err
	}
	view, listing := s.adminView(c), listingOf(c, "/admin/tokens")
	tokens = onePage(&listing, tokens, func(t store.Credential) string { return t.User + " " + t.Label + " " + t.Hash[:12] })
	var status int
	view.Token = fresh
	status, view.Problem = s.formProblem(c, problem)
	return s.render(c, status, people.Tokens(view, listing, tokens))
}

func (s *Server) createToken(c echo.Context) error {
	u, err := s.store.User(c.Request().Context(), strings.TrimSpace(c.FormValue("name")))
	if errors.Is(err, orchestrator.ErrNotFound) || err == nil && u.Role == "" {
		err = refusalFor(orchestrator.Invalid, "no_account")
	}
	var token string
	if err == nil {
		token, err = s.issueToken(c, u.Name)
	}
	if err != nil {
		return s.tokensPage(c, "", err)
	}
	return s.tokensPage(c, token, nil)
}

func (s *Server) revokeToken(c echo.Context) error {
	if err := s.store.Revoke(c.Request().Context(), userOf(c).Name, c.FormValue("id")); err != nil {
		return err
	}
	return s.redirect(c, "/admin/tokens?done=revoked")
}

func (s *Server) showSwitches(c echo.Context) error {
	view, listing, known := s.adminView(c), listingOf(c, "/admin/switches"), s.tools.Tools()
	// A tool that is off stays listed after its source has dropped it, or it could never be switched on.
	var tools []*tool.Tool
	for _, name := range view.Off {
		if name != store.AllWrites && known.Get(name) == nil {
			tools = append(tools, &tool.Tool{Name: name})
		}
	}
	tools = onePage(&listing, slices.Concat(tools, known.All()), toolText)
	return s.render(c, http.StatusOK, people.Switches(view, listing, tools))
}

func (s *Server) flipSwitch(c echo.Context) error {
	name := c.FormValue("name")
	off, err := strconv.ParseBool(c.FormValue("off"))
	if err != nil || off && name != store.AllWrites && s.tools.Tools().Get(name) == nil {
		return refusal(orchestrator.Invalid, "Send off as true or false, and as name a tool's name or %q.", store.AllWrites)
	}
	if err := s.store.Switch(c.Request().Context(), userOf(c).Name, name, off); err != nil {
		return err
	}
	return s.redirect(c, "/admin/switches?"+url.Values{"q": {c.QueryParam("q")}, "page": {c.QueryParam("page")}}.Encode())
}

func (s *Server) showRules(c echo.Context) error {
	users, err := s.store.Users(c.Request().Context())
	if err != nil {
		return err
	}
	var names []string
	for _, t := range s.tools.Tools().All() {
		names = append(names, t.Name)
	}
	return s.render(c, http.StatusOK, people.Rules(s.adminView(c), s.rules.List(), s.rules.Review(names, users)))
}
