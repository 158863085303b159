package store_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

// The clock stands still but for sleeps, so only a change's own wait can end the server's lease.
func TestACredentialInUseMeetsAnotherProcesssChangeAtOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		options := storetest.SQLite(t)
		options.Serve = false // so that nothing watches for changes
		ctx, server, command := t.Context(), storetest.Open(t, options), storetest.Open(t, options)
		noError(t, server.AddUser(ctx, "", policy.User{Name: "olga", Role: policy.RoleOperator}))
		issue := func(expires time.Time) string {
			token, err := server.Issue(ctx, "", store.Credential{Kind: store.APIToken, User: "olga", Expires: expires})
			noError(t, err)
			return store.HashSecret(token)
		}
		holds := func(kind store.CredentialKind, hash string, role policy.Role, refusal error) {
			t.Helper()
			u, err := server.Holder(ctx, kind, hash)
			printsAs(t, []any{u.Role, err}, []any{role, refusal})
		}
		first, second, brief := issue(time.Time{}), issue(time.Time{}), issue(time.Now().Add(time.Millisecond))
		for _, hash := range []string{first, second, brief} {
			holds(store.APIToken, hash, policy.RoleOperator, nil)
		}
		holds(store.Cookie, first, "", orchestrator.ErrNotFound)
		time.Sleep(time.Millisecond)
		holds(store.APIToken, brief, "", orchestrator.ErrNotFound)

		noError(t, command.UpdateUser(ctx, "", policy.User{Name: "olga", Role: policy.RoleUser}))
		holds(store.APIToken, first, policy.RoleUser, nil)
		holds(store.APIToken, second, policy.RoleUser, nil) // within the lease that the first renewed
		noError(t, command.Revoke(ctx, "", second))
		holds(store.APIToken, second, "", orchestrator.ErrNotFound)
	})
}

func TestAMembersTokenRunsOutUnlessTheySignIn(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s := storetest.Open(t, options)
		ctx, member := t.Context(), policy.User{Name: "sam", Role: policy.RoleOperator}
		_, err := s.AdmitMember(ctx, "https://id.example", "1", member)
		noError(t, errors.Join(err, s.AddUser(ctx, "", policy.User{Name: "bot", Role: policy.RoleUser})))
		expiry := func(name string) time.Time {
			tokens, err := s.CredentialsOf(ctx, name, store.APIToken)
			noError(t, err)
			return tokens[0].Expires
		}
		for _, name := range []string{"sam", "bot"} {
			_, err := s.Issue(ctx, "", store.Credential{Kind: store.APIToken, User: name})
			noError(t, err)
		}
		first := expiry("sam")
		printsAs(t, []any{time.Until(first).Round(time.Hour), expiry("bot").IsZero()}, "[720h0m0s true]")
		time.Sleep(2 * time.Millisecond)
		_, err = s.AdmitMember(ctx, "https://id.example", "1", member)
		printsAs(t, []any{err, expiry("sam").After(first)}, "[<nil> true]")

		_, err = connectDirectly(t, options).Exec(`UPDATE credentials SET expires = 1000`)
		noError(t, err)
		_, err = s.AdmitMember(ctx, "https://id.example", "1", member)
		noError(t, err)
		revived, err := s.CredentialsOf(ctx, "sam", store.APIToken)
		printsAs(t, []any{len(revived), err}, "[0 <nil>]")
	})
}
