package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// guestPrefix begins the name of every user of an embedding site, and of nobody else, so that neither
// a person reading a card nor a backend reading user.name can take one for a member of staff.
const guestPrefix = "embed:"

// IsGuest reports whether an account's name is that of an embedding site's user.
func IsGuest(name string) bool { return strings.HasPrefix(name, guestPrefix) }

// Account is a user, and how they sign in.
type Account struct {
	policy.User
	PasswordHash string `json:"-"`
	ExternalID   string // who vouches for the account, and for whom; empty for a local one
}

// Local reports whether the account is Countersign's own, and so may have a password.
func (a Account) Local() bool { return a.ExternalID == "" }

const selectAccounts = `SELECT ` + userColumns + `, password_hash, coalesce(external_id, '') FROM users `

func accountFields(a *Account) []any {
	return append(userFields(&a.User), &a.PasswordHash, &a.ExternalID)
}

// Account returns the account of that exact name.
func (s *Store) Account(ctx context.Context, name string) (a Account, err error) {
	err = one(ctx, s, accountFields(&a), selectAccounts+`WHERE name = ?`, name)
	return a, err
}

// LocalAccount returns the enabled local account of a name as somebody typed it, in any letter case.
func (s *Store) LocalAccount(ctx context.Context, name string) (a Account, err error) {
	err = one(ctx, s, accountFields(&a), selectAccounts+`WHERE external_id IS NULL AND role <> '' AND lower(name) = lower(?)`, name)
	return a, err
}

// Accounts lists those whose name, email, role or groups contain a text: staff by name, and then guests.
func (s *Store) Accounts(ctx context.Context, containing string, skip, limit int) ([]Account, error) {
	pattern := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(storable(containing)) + "%"
	return list(ctx, s, accountFields, selectAccounts+`WHERE lower(name || ' ' || email || ' ' || role || ' ' || group_names) LIKE lower(?) ESCAPE '!'
		ORDER BY name LIKE '`+guestPrefix+`%', lower(name), name LIMIT ? OFFSET ?`, pattern, limit, skip)
}

// AnyPassword reports whether some enabled account has a password.
func (s *Store) AnyPassword(ctx context.Context) (found bool, err error) {
	err = one(ctx, s, []any{&found}, `SELECT EXISTS (SELECT 1 FROM users WHERE external_id IS NULL AND role <> '' AND password_hash <> '')`)
	return found, err
}

// EditUser is UpdateUser that refuses to leave no admin.
func (s *Store) EditUser(ctx context.Context, by string, u policy.User) error {
	return s.write(ctx, func(t *tx) error {
		if err := s.updateUser(t, by, u); err != nil {
			return err
		}
		// Recording the change has locked out other nodes' changes, so two admins cannot demote each other.
		err := one(ctx, t, []any{new(string)}, `SELECT name FROM users WHERE role = 'admin' LIMIT 1`)
		if errors.Is(err, orchestrator.ErrNotFound) {
			return orchestrator.Refuse(orchestrator.Conflict, "last_admin", "%s is the only admin. Make somebody else an admin first.", u.Name)
		}
		return err
	})
}

// SetPassword stores a local account's password hash. It ends the account's links, and signs out every
// browser but the one with the credential keep.
func (s *Store) SetPassword(ctx context.Context, name, hash, keep string) error {
	return s.write(ctx, func(t *tx) error {
		if err := s.changeAccess(t, name, "password.set", name, nil); err != nil {
			return err
		}
		if err := t.must(`UPDATE users SET password_hash = ? WHERE name = ? AND external_id IS NULL`, hash, name); err != nil {
			return err
		}
		if err := t.exec(`UPDATE credentials SET label = '' WHERE hash = ?`, keep); err != nil {
			return err
		}
		return t.signOut(name, keep)
	})
}

// SignOutEverywhere ends an account's browsers and links. Its API tokens stay.
func (s *Store) SignOutEverywhere(ctx context.Context, by, name string) error {
	return s.write(ctx, func(t *tx) error {
		if err := s.changeAccess(t, by, "user.signed_out", name, nil); err != nil {
			return err
		}
		return t.signOut(name, "")
	})
}

func (t *tx) signOut(name, keep string) error {
	return t.exec(`DELETE FROM credentials WHERE user_name = ? AND kind <> ? AND hash <> ?`, name, string(APIToken), keep)
}

var errDisabled = orchestrator.Refuse(orchestrator.Forbidden, "account_disabled", "This account is disabled. Ask an admin.")

// AdmitMember returns the account of somebody whom an OpenID Connect provider vouches for, adding it or
// bringing its role, groups and email up to date. The account is found by issuer and subject alone, and
// keeps its first name: a name that another account has is refused, never taken over.
func (s *Store) AdmitMember(ctx context.Context, issuer, subject string, u policy.User) (policy.User, error) {
	const by = "single sign-on"
	id := "oidc " + issuer + " " + subject
	u.Groups = slices.DeleteFunc(slices.Clone(u.Groups), func(group string) bool { return !plain(group) })
	err := s.write(ctx, func(t *tx) error {
		var known Account
		err := one(ctx, t, accountFields(&known), selectAccounts+`WHERE external_id = ?`, id)
		if errors.Is(err, orchestrator.ErrNotFound) {
			if err := s.addUser(t, by, u); err != nil {
				return err
			}
			return t.must(`UPDATE users SET external_id = ? WHERE name = ?`, id, u.Name)
		}
		switch u.Name = known.Name; {
		case err != nil:
			return err
		case known.Role == "":
			return errDisabled
		}
		now := time.Now().UnixMilli()
		err = t.exec(`UPDATE credentials SET expires = ? WHERE user_name = ? AND kind = ? AND expires NOT BETWEEN 1 AND ?`,
			now+memberTokenLife.Milliseconds(), u.Name, string(APIToken), now)
		if err != nil || known.Role == u.Role && known.Email == u.Email && slices.Equal(known.Groups, u.Groups) {
			return err
		}
		return s.updateUser(t, by, u)
	})
	return u, err
}

// DismissMember ends every credential of somebody to whom the provider's groups no longer give a role.
func (s *Store) DismissMember(ctx context.Context, issuer, subject string) error {
	return s.write(ctx, func(t *tx) error {
		var u policy.User
		if err := one(ctx, t, userFields(&u), `SELECT `+userColumns+` FROM users WHERE external_id = ? AND role <> ''`, "oidc "+issuer+" "+subject); err != nil {
			return ignoreNotFound(err)
		}
		// Disabling is left to admins, so that the provider can give the role back.
		if u.Role != policy.RoleUser || len(u.Groups) > 0 {
			if err := s.updateUser(t, "single sign-on", policy.User{Name: u.Name, Role: policy.RoleUser, Email: u.Email}); err != nil {
				return err
			}
		}
		if ended, err := t.change(`DELETE FROM credentials WHERE user_name = ?`, u.Name); err != nil || !ended {
			return err
		}
		return s.changeAccess(t, "single sign-on", "user.signed_out", u.Name, nil)
	})
}

// AdmitGuest returns the account of an embedding site's user, adding it or updating its email. Ids that
// differ only by case are different people, as they may be to the site.
func (s *Store) AdmitGuest(ctx context.Context, id, email string) (policy.User, error) {
	const by = "embedding site"
	u := policy.User{Name: guestPrefix + id, Role: policy.RoleUser, Email: email}
	if err := checkUser(u); err != nil {
		return u, err
	}
	known, err := s.User(ctx, u.Name)
	if errors.Is(err, orchestrator.ErrNotFound) {
		return u, s.write(ctx, func(t *tx) error {
			added, err := t.change(`INSERT INTO users (`+userColumns+`, external_id, created) VALUES (?, ?, '[]', ?, ?, ?) ON CONFLICT DO NOTHING`,
				u.Name, string(u.Role), email, "embed "+id, time.Now().UnixMilli())
			if err != nil || !added {
				return err
			}
			return t.recordChange(by, "user.added", u.Name, u)
		})
	}
	switch {
	case err != nil:
		return known, err
	case known.Role == "":
		return known, errDisabled
	case known.Email == email:
		return known, nil
	}
	known.Email = email
	return known, s.write(ctx, func(t *tx) error {
		if err := s.changeAccess(t, by, "user.changed", known.Name, known); err != nil {
			return err
		}
		return t.must(`UPDATE users SET email = ? WHERE name = ?`, email, known.Name)
	})
}

// ExtendPass moves the end of an account's GuestPass, so that its sockets stay open. It returns
// orchestrator.ErrNotFound if the pass is gone or is another account's.
func (s *Store) ExtendPass(ctx context.Context, name, hash string, until time.Time) error {
	return s.write(ctx, func(t *tx) error {
		return t.must(`UPDATE credentials SET expires = ? WHERE hash = ? AND kind = ? AND user_name = ?`, until.UnixMilli(), hash, string(GuestPass), name)
	})
}
