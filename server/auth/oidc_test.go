package auth_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server/auth"
	"github.com/countersign-dev/countersign/server/config"
)

const callback = "http://127.0.0.1/signin/sso/callback"

type object = map[string]any

// signIn goes through the flow with a provider whose ID token has claims. Tamper may change the answer.
func signIn(t *testing.T, settings config.OIDC, claims object, tamper func(*auth.Flow, url.Values)) (auth.Member, error) {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	discovery := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}, Algorithms: []string{oidc.ES256}}
	var asked url.Values
	idp := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			discovery.ServeHTTP(w, r)
			return
		}
		if oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
			http.Error(w, "refused "+settings.ClientSecret, http.StatusBadRequest)
			return
		}
		all := object{"iss": settings.Issuer, "aud": "desk", "sub": "u1", "exp": time.Now().Add(time.Minute).Unix(), "nonce": asked.Get("nonce")}
		maps.Copy(all, claims)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(tool.JSON(object{"access_token": "a", "id_token": oidctest.SignIDToken(key, "k", oidc.ES256, string(tool.JSON(all)))}))
	}))
	defer idp.Close()
	discovery.SetIssuer(idp.URL)
	settings.Issuer, settings.ClientID, settings.ClientSecret = idp.URL, "desk", "hush-hush"

	provider := &auth.Provider{Config: &settings}
	location, flow, err := provider.Begin(t.Context(), callback)
	if err != nil {
		t.Fatal(err)
	}
	_, query, _ := strings.Cut(location, "?")
	asked, _ = url.ParseQuery(query)
	answer := url.Values{"state": asked["state"], "code": {"c"}}
	if tamper != nil {
		tamper(&flow, answer)
	}
	return provider.Finish(t.Context(), callback, flow, answer)
}

func TestClaimsMakeTheAccount(t *testing.T) {
	roles := map[string]policy.Role{"staff": policy.RoleUser, "finance": policy.RoleOperator}
	for name, tt := range map[string]struct {
		settings config.OIDC
		claims   object
		want     policy.User
	}{
		"the highest role": {
			config.OIDC{Roles: roles}, object{"preferred_username": "mei", "email": "mei@example.com", "groups": []any{"staff", "requester", 7, "finance"}},
			policy.User{Name: "mei", Role: policy.RoleOperator, Groups: []string{"finance", "staff"}, Email: "mei@example.com"},
		},
		"nested claim, lone group": {
			config.OIDC{Roles: roles, NameClaim: "https://example.com/name", GroupsClaim: "realm_access.roles"},
			object{"https://example.com/name": "王芳", "realm_access": object{"roles": "staff"}},
			policy.User{Name: "王芳", Role: policy.RoleUser, Groups: []string{"staff"}},
		},
		"unverified email": {config.OIDC{DefaultRole: policy.RoleUser}, object{"email": "boss@example.com", "email_verified": false}, policy.User{Name: "u1", Role: policy.RoleUser}},
		"default role":     {config.OIDC{Roles: roles, DefaultRole: policy.RoleAuditor}, nil, policy.User{Name: "u1", Role: policy.RoleAuditor}},
	} {
		if got, err := signIn(t, tt.settings, tt.claims, nil); err != nil || !reflect.DeepEqual(got.User, tt.want) || got.Subject != "u1" {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadSignInsAreRefused(t *testing.T) {
	for name, tt := range map[string]struct {
		claims object
		tamper func(*auth.Flow, url.Values)
		want   event.Cause
	}{
		"another state":     {nil, func(_ *auth.Flow, answer url.Values) { answer.Set("state", "x") }, "sso_stale"},
		"no cookie":         {nil, func(flow *auth.Flow, answer url.Values) { *flow = auth.Flow{}; answer.Del("state") }, "sso_stale"},
		"declined":          {nil, func(_ *auth.Flow, answer url.Values) { answer.Set("error", "access_denied") }, "sso_failed"},
		"another verifier":  {nil, func(flow *auth.Flow, _ url.Values) { flow.Verifier = "x" }, "sso_failed"},
		"another nonce":     {object{"nonce": "x"}, nil, "sso_failed"},
		"another client":    {object{"aud": "x"}, nil, "sso_failed"},
		"expired":           {object{"exp": 1}, nil, "sso_failed"},
		"in no named group": {object{"groups": []string{"visitors"}}, nil, "sso_no_role"},
	} {
		_, err := signIn(t, config.OIDC{Roles: map[string]policy.Role{"staff": policy.RoleUser}}, tt.claims, tt.tamper)
		if err == nil || orchestrator.AsError(err).Cause != tt.want || strings.Contains(err.Error(), "hush-hush") {
			t.Errorf("%s: got %v, want %s and no secret", name, err, tt.want)
		}
	}
}
