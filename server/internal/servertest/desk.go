package servertest

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/config"
)

// Desk is a server in this process, on loopback, with a Backend and a Model.
type Desk struct {
	*server.Server
	*Backend
	URL string
	Log *Output

	t testing.TB
}

// Start starts a Desk that lasts as long as the test. Its configuration ends with more.
func Start(t testing.TB, more string) *Desk {
	t.Helper()
	d := &Desk{Backend: NewBackend(t), Log: &Output{}, t: t}
	loaded, err := config.Load(d.ConfigFile(t, more))
	Check(t, err)
	d.Server, err = server.Open(t.Context(), server.Options{
		DataDir: t.TempDir(), Config: loaded, Log: slog.New(slog.NewJSONHandler(d.Log, nil)),
		Models: []orchestrator.Model{{Model: Model{}, Name: "obedient"}},
	})
	Check(t, err)
	web := httptest.NewServer(d.Server)
	t.Cleanup(func() {
		Check(t, d.Close(context.Background()))
		web.Close()
	})
	d.URL = web.URL
	return d
}

// Add adds an account, and returns a client with a token for it.
func (d *Desk) Add(name string, role policy.Role, groups ...string) *Client {
	d.t.Helper()
	Check(d.t, d.Store().AddUser(d.t.Context(), "test", policy.User{Name: name, Role: role, Groups: groups}))
	return NewClient(d.t, d.URL, d.Issue(name, store.APIToken))
}

// Issue returns a new secret for an account.
func (d *Desk) Issue(name string, kind store.CredentialKind) string {
	d.t.Helper()
	secret, err := d.Store().Issue(d.t.Context(), "test", store.Credential{Kind: kind, User: name})
	Check(d.t, err)
	return secret
}

// Browser returns a client with a new cookie for an account.
func (d *Desk) Browser(name string) *Client {
	d.t.Helper()
	return NewClient(d.t, d.URL, "").With("Cookie", "countersign="+d.Issue(name, store.Cookie))
}

// Output collects what is written to it, and may be read meanwhile.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// patience is how long anything is waited for. It is long, for busy machines.
const patience = 30 * time.Second

// Eventually waits until something holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
