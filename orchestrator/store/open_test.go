package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestProcessesMayMigrateAtOnceAndRefuseANewerFormat(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		options.Serve = options.URL != ""
		var starting sync.WaitGroup
		for range 4 {
			starting.Go(func() {
				s, err := store.Open(t.Context(), options)
				if err == nil {
					err = errors.Join(s.Ready(t.Context()), s.Close())
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		starting.Wait()
		_, err := connectDirectly(t, options).Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)")
		noError(t, err)
		if _, err := store.Open(t.Context(), options); !errors.Is(err, store.ErrTooNew) {
			t.Fatal(err)
		}
	})
}

func TestASQLiteDatabaseHasOneServer(t *testing.T) {
	options := storetest.SQLite(t)
	first := storetest.Open(t, options)
	if _, err := store.Open(t.Context(), options); !errors.Is(err, store.ErrInUse) {
		t.Fatal(err)
	}
	noError(t, first.Close())
	storetest.Open(t, options)
}

func TestDataFilesArePrivateAndHoldNoSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	options := storetest.SQLite(t)
	options.Dir = filepath.Join(options.Dir, "my data? #1 100%")
	s := storetest.Open(t, options)
	noError(t, s.AddUser(t.Context(), "", policy.User{Name: "ann", Role: policy.RoleUser}))
	secret, err := s.Issue(t.Context(), "", store.Credential{Kind: store.APIToken, User: "ann"})
	noError(t, err)
	stored := false
	noError(t, filepath.Walk(options.Dir, func(path string, info fs.FileInfo, err error) error {
		noError(t, err)
		content, _ := os.ReadFile(path)
		stored = stored || strings.Contains(string(content), store.HashSecret(secret))
		if info.Mode().Perm()&0o077 != 0 || strings.Contains(string(content), secret) {
			t.Errorf("%s has mode %v, or holds the token", path, info.Mode())
		}
		return nil
	}))
	printsAs(t, stored, true)
}

func TestACredentialHoldsUntilItIsUsedExpiredOrRevoked(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, ann := t.Context(), policy.User{Name: "ann", Role: policy.RoleUser, Groups: []string{"财务"}}
		noError(t, s.AddUser(ctx, "", ann))
		issue := func(kind store.CredentialKind, expires time.Time) string {
			secret, err := s.Issue(ctx, "", store.Credential{Kind: kind, User: "ann", Expires: expires})
			noError(t, err)
			return secret
		}
		holds := func(kind store.CredentialKind, secret string) bool {
			u, err := s.Holder(ctx, kind, store.HashSecret(secret))
			if err == nil {
				printsAs(t, u, ann)
			}
			return !errors.Is(err, orchestrator.ErrNotFound)
		}
		token, kept, link := issue(store.APIToken, time.Time{}), issue(store.APIToken, time.Time{}), issue(store.SignInLink, time.Now().Add(time.Hour))
		expired := issue(store.Cookie, time.Now().Add(-time.Second))
		printsAs(t, []bool{holds(store.APIToken, token), holds(store.Cookie, token), holds(store.APIToken, link), holds(store.Cookie, expired)}, "[true false false false]")

		var redeemed atomic.Int32
		var visitors sync.WaitGroup
		for _, secret := range []string{link, link, link, link, token} {
			visitors.Go(func() {
				if _, err := s.Redeem(ctx, secret); err == nil {
					redeemed.Add(1)
				}
			})
		}
		visitors.Wait()
		noError(t, s.Revoke(ctx, "", store.HashSecret(token)))
		printsAs(t, []any{redeemed.Load(), holds(store.APIToken, token), holds(store.APIToken, kept)}, "[1 false true]")
		noError(t, s.UpdateUser(ctx, "", policy.User{Name: "ann"}))
		_, err := s.Issue(ctx, "", store.Credential{Kind: store.APIToken, User: "nobody"})
		printsAs(t, []any{holds(store.APIToken, kept), err}, []any{false, orchestrator.ErrNotFound})
	})
}

func TestAServerHearsOfAnotherProcessesChanges(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		ctx, server := t.Context(), storetest.Open(t, options)
		noError(t, server.AddUser(ctx, "", policy.User{Name: "olga", Role: policy.RoleOperator}))
		_, err := server.User(ctx, "olga") // now cached
		noError(t, err)
		options.Serve = false
		command := storetest.Open(t, options)
		heard := func(change func() error) {
			changed := server.AccessChanged()
			noError(t, change())
			select {
			case <-changed:
			case <-time.After(20 * time.Second):
				t.Fatal("the server has not heard")
			}
		}
		heard(func() error { return command.UpdateUser(ctx, "", policy.User{Name: "olga", Role: policy.RoleUser}) })
		u, err := server.User(ctx, "olga")
		printsAs(t, []any{u.Role, err}, []any{policy.RoleUser, nil})
		heard(func() error { return command.Switch(ctx, "", store.AllWrites, true) })
		printsAs(t, []bool{server.SwitchedOff(&tool.Tool{Level: tool.L1}), server.SwitchedOff(&tool.Tool{Level: tool.L2})}, "[false true]")
	})
}

func TestARequestMeetsEveryEarlierChange(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		options.Serve = false // so that nothing watches for changes
		ctx, server, command := t.Context(), storetest.Open(t, options), storetest.Open(t, options)
		noError(t, server.AddUser(ctx, "", policy.User{Name: "olga", Role: policy.RoleOperator}))
		noError(t, server.AddUser(ctx, "", policy.User{Name: "fay", Role: policy.RoleUser, Groups: []string{"finance"}}))
		token, err := server.Issue(ctx, "", store.Credential{Kind: store.APIToken, User: "olga"})
		noError(t, err)
		_, err = server.User(ctx, "fay") // now cached
		noError(t, err)
		noError(t, command.UpdateUser(ctx, "", policy.User{Name: "fay", Role: policy.RoleUser}))
		noError(t, command.Switch(ctx, "", "refund", true))

		_, err = server.Holder(ctx, store.APIToken, store.HashSecret(token))
		noError(t, err)
		fay, err := server.User(ctx, "fay")
		printsAs(t, []any{fay.Groups, server.Switches(), err}, "[[] [refund] <nil>]")
	})
}

func TestEnablingAnAccountRevivesNoBrowser(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, enabled := t.Context(), policy.User{Name: "ann", Role: policy.RoleUser}
		noError(t, s.AddUser(ctx, "", enabled))
		cookie, err := s.Issue(ctx, "", store.Credential{Kind: store.Cookie, User: "ann"})
		noError(t, errors.Join(err, s.UpdateUser(ctx, "", policy.User{Name: "ann"}), s.UpdateUser(ctx, "", enabled)))
		_, err = s.Holder(ctx, store.Cookie, store.HashSecret(cookie))
		printsAs(t, err, orchestrator.ErrNotFound)
	})
}

func TestADatabaseIsNotMigratedUnderItsServer(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		server, err := store.Open(t.Context(), options)
		noError(t, err)
		_, err = connectDirectly(t, options).Exec(`DROP TABLE notices; DELETE FROM goose_db_version WHERE version_id = 3`)
		noError(t, err)
		options.Serve = false
		if _, err = store.Open(t.Context(), options); !errors.Is(err, store.ErrInUse) && !errors.Is(err, store.ErrServed) {
			t.Errorf("got %v", err)
		}
		noError(t, server.Close())
		for began := time.Now(); err != nil && time.Since(began) < time.Minute; { // PostgreSQL takes a moment to notice
			server, err = store.Open(t.Context(), options)
		}
		noError(t, err)
		noError(t, server.Close())
	})
}
