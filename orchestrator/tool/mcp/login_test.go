package mcp_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

// browser opens the address that Login prints.
type browser struct{}

func (browser) Write(text []byte) (int, error) {
	if address := regexp.MustCompile(`http://\S+`).Find(text); address != nil {
		go func() {
			if response, err := http.Get(string(address)); err == nil {
				response.Body.Close()
			}
		}()
	}
	return len(text), nil
}

// guardedShop is an MCP server with its own authorisation server. Each refresh token works once.
type guardedShop struct {
	url       string
	issued    atomic.Int32
	revoked   atomic.Bool
	challenge atomic.Value
}

func newGuardedShop(t *testing.T) *guardedShop {
	mux, handler := http.NewServeMux(), newShop().handler(sdk.StreamableHTTPOptions{})
	g := &guardedShop{url: serve(t, mux).URL}
	reply := func(path, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(body, "@", g.url))
		})
	}
	reply("/.well-known/oauth-protected-resource/mcp", `{"resource":"@/mcp","authorization_servers":["@"]}`)
	reply("/.well-known/oauth-authorization-server", `{"issuer":"@","authorization_endpoint":"@/authorize","token_endpoint":"@/token",
		"registration_endpoint":"@/register","code_challenge_methods_supported":["S256"]}`)
	reply("/register", `{"client_id":"registered","token_endpoint_auth_method":"none"}`)
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		g.challenge.Store(r.FormValue("code_challenge"))
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	mux.HandleFunc("/token", g.token)
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if g.revoked.Load() || r.Header.Get("Authorization") != fmt.Sprint("Bearer access", g.issued.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
	return g
}

func (g *guardedShop) token(w http.ResponseWriter, r *http.Request) {
	proven := oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == g.challenge.Load()
	renewed := r.FormValue("grant_type") == "refresh_token" && r.FormValue("refresh_token") == fmt.Sprint("refresh", g.issued.Load())
	if !proven && !renewed || r.FormValue("client_id") != "registered" || r.FormValue("resource") != g.url+"/mcp" {
		http.Error(w, "invalid_grant", http.StatusBadRequest)
		return
	}
	g.revoked.Store(false)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"access_token":"access%[1]d","refresh_token":"refresh%[1]d","token_type":"Bearer","expires_in":3600}`, g.issued.Add(1))
}

func TestLogin(t *testing.T) {
	g := newGuardedShop(t)
	config := mcp.Config{URL: g.url + "/mcp", DataDir: t.TempDir()}
	d := open(t, config)
	if err := d.health().Err; !strings.Contains(fmt.Sprint(err), "countersign mcp login shop") {
		t.Fatalf("before login: %v", err)
	}
	if err := mcp.Login(t.Context(), "shop", config, browser{}); err != nil {
		t.Fatal(err)
	}
	d.eventually("the open source use the token", func() bool { return d.health().Err == nil })
	d.expect("refund", `{}`, `"1"`)

	g.revoked.Store(true)
	if _, err := d.call("refund", `{}`); certainty(err) != "error" {
		t.Errorf("a refused token gave %v", err)
	}
	d.expect("refund", `{}`, `"2"`)
	open(t, config).expect("refund", `{}`, `"3"`)
	if g.issued.Load() != 2 {
		t.Errorf("%d tokens were issued", g.issued.Load())
	}

	files, _ := filepath.Glob(filepath.Join(config.DataDir, "mcp", "*.json"))
	if info, err := os.Stat(strings.Join(files, " ")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token file: %v, %v", info, err)
	}

	config.URL = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another address")
		}
		w.WriteHeader(http.StatusUnauthorized)
	})).URL
	open(t, config)
}
