package server_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// startNginx runs the example in deploy/, with only its addresses and paths changed.
func startNginx(t *testing.T, dir, front, back string) {
	t.Helper()
	program, err := exec.LookPath("nginx")
	if err != nil {
		t.Skip("nginx is not installed")
	}
	example, err := os.ReadFile("../deploy/nginx.conf")
	servertest.Check(t, err)
	conf := "daemon off; master_process off; pid nginx.pid; events {} http {\naccess_log off;\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		conf += kind + "_temp_path " + kind + ";\n"
	}
	conf += strings.NewReplacer("listen 443", "listen "+front, "127.0.0.1:8080", back, "/etc/ssl/countersign", dir, "/var/log/nginx", dir).Replace(string(example)) + "}"
	servertest.Check(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(conf), 0o600))
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	nginx.Stderr = t.Output()
	servertest.Check(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	servertest.Eventually(t, "nginx", func() bool {
		conn, err := net.Dial("tcp", front)
		return err == nil && conn.Close() == nil
	})
}

func TestBehindNginxUnderASubPath(t *testing.T) {
	t.Parallel()
	dir, front := t.TempDir(), servertest.FreeAddress(t)
	site := "https://" + front + "/assistant"
	d := servertest.Start(t, "public_url: "+site+"\ntrusted_proxies: [127.0.0.1]")
	browser := servertest.NewClient(t, site, "").With("Origin", "https://"+front).With("Accept", "text/html")
	browser.Transport.TLSClientConfig = servertest.Certificate(t, dir)
	startNginx(t, dir, front, strings.TrimPrefix(d.URL, "http://"))

	d.Add("olga", policy.RoleOperator).Get("/api/me").Is(200) // as from a proxy that takes the sub-path off
	code := d.Issue("olga", store.SignInLink)
	page := browser.Get("/signin?code=" + code).Is(200).Body
	for _, attribute := range []string{` href="/`, ` src="/`, ` action="/`} {
		if strings.Count(page, attribute) != strings.Count(page, attribute+"assistant/") {
			t.Errorf("some%s is outside the sub-path in %s", attribute, page)
		}
	}
	_, asset, _ := strings.Cut(page, `"/assistant/static/`)
	asset, _, _ = strings.Cut(asset, `"`)
	browser.Get("/static/" + asset).Is(200)

	signedIn := browser.With("Content-Type", "application/x-www-form-urlencoded").Post("/signin", "code="+code).Is(303)
	cookie, err := http.ParseSetCookie(signedIn.Header.Get("Set-Cookie"))
	servertest.Check(t, err)
	if to := signedIn.Header.Get("Location"); !cookie.Secure || !cookie.HttpOnly || cookie.Path != "/assistant/" || !strings.HasPrefix(to, "/assistant/") {
		t.Errorf("signing in set %v and leads to %s", cookie, to)
	}

	chat := browser.With("Cookie", cookie.Name+"="+cookie.Value).NewChat()
	k := chat.Connect()
	k.Send(frame{"type": "message", "text": refundFive})
	card := k.Await(event.ApprovalRequested)
	chat.With("Origin", "https://other.example").Decide(card, "confirm").Is(403)
	k.Send(frame{"type": "confirm", "call_id": card.CallID, "digest": card.Digest})
	if k.Await(event.TurnFinished); len(d.Received("refund")) != 1 {
		t.Errorf("the backend received %q", d.Received("refund"))
	}
	log, err := os.ReadFile(filepath.Join(dir, "countersign.log"))
	if err != nil || !strings.Contains(string(log), "/signin") || strings.Contains(string(log), code) {
		t.Errorf("nginx's log must name the route and not the secret: %s %v", log, err)
	}
}

func TestForwardedAddressesAreBelievedOnlyFromTrustedProxies(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "trusted_proxies: [192.0.2.0/28]")
	for peer, want := range map[string]string{"192.0.2.1": "203.0.113.9", "192.0.2.99": "192.0.2.99", "127.0.0.1": "127.0.0.1"} {
		r := httptest.NewRequest("GET", "/", nil) // never sent
		r.RemoteAddr = peer + ":1234"
		r.Header.Set("X-Forwarded-For", "198.51.100.1, 203.0.113.9") // the client wrote the first
		if got := d.ClientAddress(r); got != want {
			t.Errorf("from %s: got %s, want %s", peer, got, want)
		}
	}
}
