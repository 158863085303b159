package server_test

import (
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// Every request here goes to the test's own server: the names are only headers.

func TestGuardAnswersOnlyToItsHostNames(t *testing.T) {
	t.Parallel()
	ann := servertest.Start(t, "public_url: https://desk.example\nallowed_hosts: [office-pc]").Add("ann", policy.RoleUser)
	for host, want := range map[string]int{
		"desk.example": 200, "DESK.example.:8443": 200, "office-pc:8080": 200, "localhost:1": 200, "[::1]:8080": 200,
		"other.example": 403, "desk.example.other.example": 403, "localhost.other.example": 403,
	} {
		if got := ann.With("Host", host).Get("/api/me").Status; got != want {
			t.Errorf("%s: got %d, want %d", host, got, want)
		}
	}
	ann.With("Host", "balancer.example").Get("/healthz").Is(200)
	ann.With("Host", "balancer.example").Get("/readyz").Is(200)
}

func TestGuardRefusesWritesAndSocketsFromOtherSites(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	chat := d.Add("olga", policy.RoleOperator).NewChat()
	card, browser := chat.Card(refundFive), d.Browser("olga")
	for _, header := range [][2]string{
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		forged := browser.With(header[0], header[1])
		if _, socket := forged.Dial(chat.Path + "/ws"); socket != 403 || forged.Decide(card, "confirm").Status != 403 {
			t.Errorf("a request with %q was not refused", header)
		}
	}
	own := browser.With("Origin", d.URL)
	own.Chat(chat.ID).Connect()
	own.Decide(card, "reject").Is(200)
	if ran := d.Received("refund"); len(ran) > 0 {
		t.Errorf("%q ran", ran)
	}
}

func TestGuardSendsItsPolicyWithEveryAnswer(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	ann := d.Add("ann", policy.RoleUser).With("Accept", "text/html")
	for _, path := range []string{"/", "/signin", "/api/me", "/absent", "/healthz"} {
		header := ann.Get(path).Header
		csp := header.Get("Content-Security-Policy")
		if !strings.Contains(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") || strings.Contains(csp, "unsafe") ||
			header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Cache-Control") != "no-store" {
			t.Errorf("%s: the headers are %v", path, header)
		}
	}
}

func TestASecretWorksOnlyAsItsOwnKind(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	d.Add("ann", policy.RoleUser)
	for _, kind := range []store.CredentialKind{store.APIToken, store.Cookie, store.SignInLink} {
		secret := d.Issue("ann", kind)
		asToken := servertest.NewClient(t, d.URL, secret).Get("/api/me").Status == 200
		asCookie := servertest.NewClient(t, d.URL, "").With("Cookie", "countersign="+secret).Get("/api/me").Status == 200
		if asToken != (kind == store.APIToken) || asCookie != (kind == store.Cookie) {
			t.Errorf("a %s works as a token: %v; as a cookie: %v", kind, asToken, asCookie)
		}
	}
}
