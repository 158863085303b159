package store

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const userColumns = "name, role, group_names, email"

func userFields(u *policy.User) []any { return []any{&u.Name, &u.Role, jsonList{&u.Groups}, &u.Email} }

type jsonList struct{ list *[]string }

func (j jsonList) Scan(value any) error {
	text, _ := value.(string)
	if text == "[]" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.list)
}

// User implements orchestrator.Store. A server hears of a change from another process within a moment.
func (s *Store) User(ctx context.Context, name string) (policy.User, error) {
	u, cached := s.users.Get(name)
	if cached {
		return u, nil
	}
	changed := s.AccessChanged()
	if err := one(ctx, s, userFields(&u), `SELECT `+userColumns+` FROM users WHERE name = ?`, name); err != nil {
		return u, err
	}
	if s.users.Add(name, u); changed != s.AccessChanged() {
		s.users.Remove(name)
	}
	return u, nil
}

// Users lists every account by name.
func (s *Store) Users(ctx context.Context) ([]policy.User, error) {
	return list(ctx, s, userFields, `SELECT `+userColumns+` FROM users ORDER BY name`)
}

func plain(name string) bool {
	return name != "" && len(name) <= 128 && name == strings.TrimSpace(storable(name)) && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) })
}

func checkUser(u policy.User) error {
	switch {
	case !plain(u.Name) || strings.Contains(u.Name, ","):
		return orchestrator.Refuse(orchestrator.Invalid, "bad_name", "%.80q cannot be an account's name. Use up to 128 bytes of visible characters, without a comma.", u.Name)
	case u.Role != "" && !slices.Contains(policy.Roles, u.Role):
		return orchestrator.Refuse(orchestrator.Invalid, "bad_role", "%.80q is not a role. Use user, operator, admin or auditor.", u.Role)
	case IsGuest(u.Name) && u.Role != "" && u.Role != policy.RoleUser:
		return orchestrator.Refuse(orchestrator.Invalid, "guest_role", "An embedding site's user can only be a user, or be disabled. Add an account of their own.")
	case u.Email != "" && !plain(u.Email):
		return orchestrator.Refuse(orchestrator.Invalid, "bad_email", "%.80q is not an email address.", u.Email)
	case len(u.Groups) > 200:
		return orchestrator.Refuse(orchestrator.Invalid, "many_groups", "An account can be in 200 groups. Remove some.")
	}
	for _, group := range u.Groups {
		if !plain(group) || group == policy.Requester {
			return orchestrator.Refuse(orchestrator.Invalid, "bad_group", "%.80q cannot be a group's name. Use up to 128 bytes of visible characters, other than %q.", group, policy.Requester)
		}
	}
	return nil
}

// AddUser adds an account, and records who did. Names that differ only by case count as the same,
// so that nobody on a card can be taken for someone else.
func (s *Store) AddUser(ctx context.Context, by string, u policy.User) error {
	return s.write(ctx, func(t *tx) error { return s.addUser(t, by, u) })
}

func (s *Store) addUser(t *tx, by string, u policy.User) error {
	if err := checkUser(u); err != nil {
		return err
	}
	if IsGuest(strings.ToLower(u.Name)) {
		return orchestrator.Refuse(orchestrator.Invalid, "reserved_name", "Names that begin with %q are for the users of embedding sites. Choose another name.", guestPrefix)
	}
	if err := s.changeAccess(t, by, "user.added", u.Name, u); err != nil {
		return err
	}
	added, err := t.change(`INSERT INTO users (`+userColumns+`, created) SELECT ?, ?, ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM users WHERE lower(name) = lower(?))`,
		u.Name, string(u.Role), string(tool.JSON(u.Groups)), u.Email, time.Now().UnixMilli(), u.Name)
	if err == nil && !added {
		return orchestrator.Refuse(orchestrator.Conflict, "name_taken", "There is already an account named %q. Choose another name.", u.Name)
	}
	return err
}

// UpdateUser sets an account's role, groups and email, and records who did. It signs out an account
// that it disables, so that enabling it again revives no old browser or link.
func (s *Store) UpdateUser(ctx context.Context, by string, u policy.User) error {
	return s.write(ctx, func(t *tx) error { return s.updateUser(t, by, u) })
}

func (s *Store) updateUser(t *tx, by string, u policy.User) error {
	if err := checkUser(u); err != nil {
		return err
	}
	if err := s.changeAccess(t, by, "user.changed", u.Name, u); err != nil {
		return err
	}
	if u.Role == "" {
		if err := t.signOut(u.Name, ""); err != nil {
			return err
		}
	}
	return t.must(`UPDATE users SET role = ?, group_names = ?, email = ? WHERE name = ?`, string(u.Role), string(tool.JSON(u.Groups)), u.Email, u.Name)
}
