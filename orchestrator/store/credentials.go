package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// CredentialKind is what a secret is good for.
type CredentialKind string

// The kinds.
const (
	APIToken   CredentialKind = "token"
	Cookie     CredentialKind = "cookie"
	SignInLink CredentialKind = "link"  // good once
	GuestPass  CredentialKind = "guest" // held by the frame of an embedded chat
)

// Credential is a secret that stands for an account. Only its hash is stored.
type Credential struct {
	Hash    string // also its id
	Kind    CredentialKind
	User    string
	Label   string
	Created time.Time
	Expires time.Time // zero for never
}

// HashSecret returns the Hash of a secret's Credential. Secrets are random, so a fast hash is enough.
func HashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Issue makes a credential from c's Kind, User, Label and Expires, and returns its secret. Unless it
// only keeps a browser signed in, who issued it is recorded.
func (s *Store) Issue(ctx context.Context, by string, c Credential) (secret string, err error) {
	secret = rand.Text()
	if c.Kind == APIToken {
		secret = "cs_" + secret
	}
	c.Hash, c.Label = HashSecret(secret), cleanTitle(c.Label)
	return secret, s.write(ctx, func(t *tx) error {
		now := time.Now().UnixMilli()
		if c.Kind != Cookie && c.Kind != GuestPass {
			if err := t.recordChange(by, string(c.Kind)+".issued", c.User, map[string]string{"id": c.Hash[:12], "label": c.Label}); err != nil {
				return err
			}
		}
		if err := t.exec(`DELETE FROM credentials WHERE user_name = ? AND expires BETWEEN 1 AND ?`, storable(c.User), now); err != nil {
			return err
		}
		err := t.must(`INSERT INTO credentials (hash, kind, user_name, label, created, expires) SELECT ?, ?, name, ?, ?, ? FROM users WHERE name = ?`,
			c.Hash, string(c.Kind), c.Label, now, millis(c.Expires), storable(c.User))
		if err != nil || c.Kind != APIToken {
			return err
		}
		return t.exec(`UPDATE credentials SET expires = ? WHERE hash = ? AND EXISTS (SELECT 1 FROM users WHERE name = user_name AND external_id LIKE 'oidc %')`,
			now+memberTokenLife.Milliseconds(), c.Hash)
	})
}

// memberTokenLife is how long the API token of an account from single sign-on outlasts its last sign-in,
// which is the only time that the provider says whether the person still belongs.
const memberTokenLife = 30 * 24 * time.Hour

// Redeem uses up a sign-in link and returns its account.
func (s *Store) Redeem(ctx context.Context, secret string) (u policy.User, err error) {
	err = s.write(ctx, func(t *tx) error {
		h, err := readHolding(ctx, t, SignInLink, HashSecret(secret))
		if u = h.user; err != nil {
			return err
		}
		return t.must(`DELETE FROM credentials WHERE hash = ?`, HashSecret(secret))
	})
	return u, err
}

// Revoke ends a credential, on open sockets too.
func (s *Store) Revoke(ctx context.Context, by, hash string) error {
	return s.write(ctx, func(t *tx) error {
		var kind, user string
		if err := one(ctx, t, []any{&kind, &user}, `SELECT kind, user_name FROM credentials WHERE hash = ?`, hash); err != nil {
			return err
		}
		if err := s.changeAccess(t, by, kind+".revoked", user, map[string]string{"id": hash[:12]}); err != nil {
			return err
		}
		return t.exec(`DELETE FROM credentials WHERE hash = ?`, hash)
	})
}

// Credentials lists those of a kind that are in force, newest first.
func (s *Store) Credentials(ctx context.Context, kind CredentialKind) ([]Credential, error) {
	return s.credentials(ctx, `kind = ?`, string(kind))
}

// CredentialsOf lists an account's credentials of a kind that are in force, newest first.
func (s *Store) CredentialsOf(ctx context.Context, name string, kind CredentialKind) ([]Credential, error) {
	return s.credentials(ctx, `user_name = ? AND kind = ?`, name, string(kind))
}

func (s *Store) credentials(ctx context.Context, condition string, args ...any) ([]Credential, error) {
	return list(ctx, s, func(c *Credential) []any {
		return []any{&c.Hash, &c.Kind, &c.User, &c.Label, instant{&c.Created}, instant{&c.Expires}}
	}, `SELECT hash, kind, user_name, label, created, expires FROM credentials WHERE `+condition+` AND (expires = 0 OR expires > ?) ORDER BY created DESC`,
		append(args, time.Now().UnixMilli())...)
}

// AnyoneCanSignIn reports whether some account has a password or single sign-on.
func (s *Store) AnyoneCanSignIn(ctx context.Context) (can bool, err error) {
	err = one(ctx, s, []any{&can}, `SELECT EXISTS (SELECT 1 FROM users WHERE role <> '' AND (password_hash <> '' OR external_id LIKE 'oidc %'))`)
	return can, err
}
