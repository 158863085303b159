package store_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

// wantCause fails unless err has the cause, or is nil where there is none.
func wantCause(t *testing.T, err error, cause event.Cause) {
	t.Helper()
	if (err == nil) != (cause == "") || err != nil && orchestrator.AsError(err).Cause != cause {
		t.Fatalf("got %v, want the cause %q", err, cause)
	}
}

func issueTo(t *testing.T, s *store.Store, name string, kind store.CredentialKind) (hash string, holds func() bool) {
	t.Helper()
	secret, err := s.Issue(t.Context(), "test", store.Credential{Kind: kind, User: name})
	wantCause(t, err, "")
	return store.HashSecret(secret), func() bool {
		_, err := s.Holder(t.Context(), kind, store.HashSecret(secret))
		return err == nil
	}
}

func TestTheLastAdminStays(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		wantCause(t, s.AddUser(ctx, "test", policy.User{Name: "ann", Role: policy.RoleAdmin}), "")
		_, signedIn := issueTo(t, s, "ann", store.Cookie)
		wantCause(t, s.EditUser(ctx, "ann", policy.User{Name: "ann"}), "last_admin")
		if !signedIn() {
			t.Fatal("the refused change took effect")
		}
		wantCause(t, s.AddUser(ctx, "test", policy.User{Name: "bo", Role: policy.RoleAdmin}), "")
		wantCause(t, s.EditUser(ctx, "bo", policy.User{Name: "ann"}), "")
		wantCause(t, s.EditUser(ctx, "bo", policy.User{Name: "ann", Role: policy.RoleUser}), "")
		if signedIn() {
			t.Error("enabling the account revived its old cookie")
		}
	})
}

func TestNewPasswordSignsOutOtherBrowsers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		wantCause(t, s.AddUser(t.Context(), "test", policy.User{Name: "Ann", Role: policy.RoleUser}), "")
		hash, this := issueTo(t, s, "Ann", store.Cookie)
		_, other := issueTo(t, s, "Ann", store.Cookie)
		_, link := issueTo(t, s, "Ann", store.SignInLink)
		_, token := issueTo(t, s, "Ann", store.APIToken)
		wantCause(t, s.SetPassword(t.Context(), "Ann", "hashed", hash), "")
		if !this() || other() || link() || !token() {
			t.Errorf("this browser %t, another %t, a link %t, a token %t", this(), other(), link(), token())
		}
		if a, err := s.LocalAccount(t.Context(), "aNN"); err != nil || a.PasswordHash != "hashed" {
			t.Errorf("got %+v, %v", a, err)
		}
	})
}

func TestProviderKeepsToItsOwnAccounts(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		admit := func(subject string, u policy.User, cause event.Cause) {
			t.Helper()
			_, err := s.AdmitMember(ctx, "https://id.example.com", subject, u)
			wantCause(t, err, cause)
		}
		wantCause(t, s.AddUser(ctx, "test", policy.User{Name: "admin", Role: policy.RoleAdmin}), "")
		admit("1", policy.User{Name: "Admin", Role: policy.RoleUser}, "name_taken")
		admit("1", policy.User{Name: "embed:7", Role: policy.RoleUser}, "reserved_name")
		admit("1", policy.User{Name: "mei", Role: policy.RoleUser}, "")
		admit("2", policy.User{Name: "mei", Role: policy.RoleUser}, "name_taken")
		admit("1", policy.User{Name: "admin", Role: policy.RoleOperator, Groups: []string{"finance", "\x00"}}, "")
		if u, _ := s.User(ctx, "mei"); u.Role != policy.RoleOperator || !slices.Equal(u.Groups, []string{"finance"}) {
			t.Errorf("after a second sign-in: %+v", u)
		}
		if err := s.SetPassword(ctx, "mei", "hashed", ""); !errors.Is(err, orchestrator.ErrNotFound) {
			t.Errorf("setting a password gave %v", err)
		}
		_, token := issueTo(t, s, "mei", store.APIToken)
		wantCause(t, s.DismissMember(ctx, "https://id.example.com", "1"), "")
		if u, _ := s.User(ctx, "mei"); token() || u.Operates() {
			t.Errorf("after losing every group: %+v, token %t", u, token())
		}
		wantCause(t, s.EditUser(ctx, "admin", policy.User{Name: "mei"}), "")
		admit("1", policy.User{Name: "mei", Role: policy.RoleAdmin}, "account_disabled")
	})
}

func TestGuestsArePlainUsers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		wantCause(t, s.AddUser(ctx, "test", policy.User{Name: "zed", Role: policy.RoleAdmin}), "")
		for _, id := range []string{"zed", "Zed", "zed", "5_0%"} {
			if u, err := s.AdmitGuest(ctx, id, ""); err != nil || u.Name != "embed:"+id || u.Role != policy.RoleUser {
				t.Fatalf("got %+v, %v", u, err)
			}
		}
		for text, want := range map[string]int{"": 4, "ZED": 3, "_": 1, "%": 1, "admin": 1} {
			if found, err := s.Accounts(ctx, text, 0, 10); err != nil || len(found) != want || want > 1 && found[0].Name != "zed" {
				t.Errorf("searching for %q: got %+v, %v", text, found, err)
			}
		}
		wantCause(t, s.UpdateUser(ctx, "zed", policy.User{Name: "embed:zed", Role: policy.RoleOperator}), "guest_role")
		hash, holds := issueTo(t, s, "embed:zed", store.GuestPass)
		if err := s.ExtendPass(ctx, "embed:Zed", hash, time.Now()); !errors.Is(err, orchestrator.ErrNotFound) || !holds() {
			t.Errorf("extending another's pass gave %v", err)
		}
		wantCause(t, s.EditUser(ctx, "zed", policy.User{Name: "embed:zed"}), "")
		_, err := s.AdmitGuest(ctx, "zed", "")
		wantCause(t, err, "account_disabled")
	})
}
