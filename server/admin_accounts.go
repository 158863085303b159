package server

import (
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/people"
)

// An invitation may have to wait out a weekend. A link that can replace a password should not.
const (
	invitationLifetime = 72 * time.Hour
	resetLifetime      = time.Hour
)

// userForm is an account as its form was sent, and the problem with it.
func (s *Server) userForm(c echo.Context, u policy.User, problem error) (int, people.UserForm) {
	status, text := s.formProblem(c, problem)
	return status, people.UserForm{User: u, Problem: text, RuleGroups: s.rules.Groups()}
}

// typedUser reads the form of an account that is now in the groups before.
func typedUser(c echo.Context, before []string) (policy.User, error) {
	u := policy.User{
		Name: strings.TrimSpace(c.FormValue("name")), Role: policy.Role(c.FormValue("role")), Email: strings.TrimSpace(c.FormValue("email")), Groups: before,
	}
	// An untouched field keeps its groups whole: a directory's names for them may hold commas.
	if typed := c.FormValue("groups"); typed != strings.Join(before, ", ") {
		u.Groups = nil
		for group := range strings.FieldsFuncSeq(typed, func(r rune) bool { return strings.ContainsRune(",，、", r) }) {
			if group = strings.TrimSpace(group); group != "" {
				u.Groups = append(u.Groups, group)
			}
		}
		slices.Sort(u.Groups)
		u.Groups = slices.Compact(u.Groups)
	}
	if u.Role == "" {
		return u, refusalFor(orchestrator.Invalid, "bad_role")
	}
	return u, nil
}

func (s *Server) accountsPage(c echo.Context, typed policy.User, problem error) error {
	listing := listingOf(c, "/admin")
	accounts, err := s.store.Accounts(c.Request().Context(), listing.Query, listing.Page*listingSize, listingSize+1)
	if err != nil {
		return err
	}
	listing.More = len(accounts) > listingSize
	status, form := s.userForm(c, typed, problem)
	return s.render(c, status, people.Accounts(s.adminView(c), listing, accounts[:min(len(accounts), listingSize)], form))
}

func (s *Server) addAccount(c echo.Context) error {
	u, err := typedUser(c, nil)
	if err == nil {
		err = s.store.AddUser(c.Request().Context(), userOf(c).Name, u)
	}
	if err != nil {
		return s.accountsPage(c, u, err)
	}
	return s.createLink(c, store.Account{User: u})
}

// withAccount handles a route about the account that its query or form names.
func (s *Server) withAccount(handle func(echo.Context, store.Account) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		account, err := s.store.Account(c.Request().Context(), c.FormValue("name"))
		if err != nil {
			return err
		}
		return handle(c, account)
	}
}

func (s *Server) showAccount(c echo.Context, account store.Account) error {
	return s.editPage(c, s.adminView(c), account, account.User, nil)
}

func (s *Server) editPage(c echo.Context, view people.Admin, account store.Account, typed policy.User, problem error) error {
	status, form := s.userForm(c, typed, problem)
	return s.render(c, status, people.EditAccount(view, account, form))
}

func (s *Server) saveAccount(c echo.Context, account store.Account) error {
	u, err := typedUser(c, account.Groups)
	if err == nil {
		err = s.store.EditUser(c.Request().Context(), userOf(c).Name, u)
	}
	switch {
	case err != nil:
		return s.editPage(c, s.adminView(c), account, u, err)
	case u.Name == userOf(c).Name && u.Role != policy.RoleAdmin:
		return s.redirect(c, "/account?done=saved")
	}
	return s.redirect(c, people.AccountRoute(u.Name)+"&done=saved")
}

func (s *Server) disableAccount(c echo.Context, account store.Account) error {
	disabled := account.User
	disabled.Role = ""
	if err := s.store.EditUser(c.Request().Context(), userOf(c).Name, disabled); err != nil {
		return s.editPage(c, s.adminView(c), account, account.User, err)
	}
	return s.redirect(c, people.AccountRoute(account.Name)+"&done=disabled")
}

func (s *Server) signOutAccount(c echo.Context, account store.Account) error {
	if err := s.store.SignOutEverywhere(c.Request().Context(), userOf(c).Name, account.Name); err != nil {
		return err
	}
	return s.redirect(c, people.AccountRoute(account.Name)+"&done=signed_out")
}

func (s *Server) createLink(c echo.Context, account store.Account) (err error) {
	if !account.Local() || account.Role == "" {
		return refusal(orchestrator.Invalid, "Links are for enabled accounts that no provider or site vouches for.")
	}
	lifetime := invitationLifetime
	if account.PasswordHash != "" {
		lifetime = resetLifetime
	}
	view := s.adminView(c)
	view.Expires = time.Now().Add(lifetime)
	if view.Link, err = SignInLink(c.Request().Context(), s.store, userOf(c).Name, s.siteOf(c), account.Name, lifetime); err != nil {
		return err
	}
	return s.editPage(c, view, account, account.User, nil)
}
