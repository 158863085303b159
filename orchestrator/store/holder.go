package store

import (
	"context"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// accessLease is how long a server relies on having seen the access epoch. Whoever moves the epoch
// waits this long before saying that the change is made, so every later request meets it.
const accessLease = 25 * time.Millisecond

// holding is a credential's account, as it stood in one access epoch.
type holding struct {
	user    policy.User
	kind    CredentialKind
	expires time.Time
	epoch   string
}

// Holder returns the account that a credential stands for at this moment, or orchestrator.ErrNotFound
// if it has been revoked or has expired, or the account is disabled. It also brings accounts and switches
// up to date, so that a request meets every change that another process made before it.
func (s *Store) Holder(ctx context.Context, kind CredentialKind, hash string) (policy.User, error) {
	now := time.Now()
	h, known := s.holdings.Get(hash)
	if known && h.kind == kind && (h.expires.IsZero() || now.Before(h.expires)) &&
		now.Before(*s.access.leaseEnd.Load()) && h.epoch == s.access.epoch.Load() {
		return h.user, nil
	}
	h, err := readHolding(ctx, s, kind, hash)
	if err == nil && h.epoch != s.access.epoch.Load() {
		err = s.readAccess()
	}
	if err == nil && (kind == APIToken || kind == Cookie) { // links and passes change within an epoch
		s.access.leaseEnd.Store(new(now.Add(accessLease)))
		s.holdings.Add(hash, h)
	}
	return h.user, err
}

func readHolding(ctx context.Context, q querier, kind CredentialKind, hash string) (h holding, err error) {
	h.kind = kind
	err = one(ctx, q, append(userFields(&h.user), instant{&h.expires}, &h.epoch),
		`SELECT `+userColumns+`, expires, coalesce((SELECT value FROM settings WHERE settings.name = 'access_epoch'), '')
		FROM credentials JOIN users ON name = user_name WHERE hash = ? AND kind = ? AND (expires = 0 OR expires > ?) AND role <> ''`,
		hash, string(kind), time.Now().UnixMilli())
	return h, err
}
