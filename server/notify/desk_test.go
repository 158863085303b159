package notify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	testSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	testSite   = "https://desk.example/chat"
	patience   = 10 * time.Second
)

var (
	ann  = policy.User{Name: "ann", Role: policy.RoleUser}
	olga = policy.User{Name: "olga", Role: policy.RoleOperator}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// desk is one node: a store, an engine with a refund tool, and a courier.
type desk struct {
	*testing.T
	courier Courier
	engine  *orchestrator.Engine
	pause   func() // ends the courier
	stop    func()
}

func newDesk(t *testing.T, options store.Options, configs ...Config) *desk {
	options.Notices = Subscriptions(configs)
	s, tools := storetest.Open(t, options), &tool.Registry{}
	for _, u := range []policy.User{ann, olga} {
		if _, err := s.User(t.Context(), u.Name); err != nil {
			must(t, s.AddUser(t.Context(), "test", u))
		}
	}
	must(t, tools.Add("go", tool.Tool{
		Name: "refund", Description: "Refunds.", Display: tool.Display{Fields: map[string]tool.Field{"pin": {Secret: true}}},
		Run: func(context.Context, tool.Call) (jsontext.Value, error) { return nil, tool.ErrUnknown },
	}))
	rules, err := policy.Compile([]policy.Rule{
		{When: "args.amount > 1000", Approvers: []string{"finance"}, Quorum: 2},
		{When: "args.amount == 1", Expires: 4 * time.Second},
	})
	must(t, err)
	engine, err := orchestrator.New(orchestrator.Config{
		Store: s, Peers: s.Peers(), Tools: tools, Rules: rules, Models: []orchestrator.Model{{Model: scripted.New(), Name: "m"}}, Log: options.Log,
	})
	must(t, err)
	d := &desk{T: t, engine: engine, courier: Courier{
		Configs: configs, Store: s, Log: options.Log, Definition: engine.Definition,
		Site:    func(context.Context) (string, error) { return testSite, nil },
		Summary: func(_ string, t *tool.Tool, arguments jsontext.Value) string { return t.Name + string(arguments) },
	}}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { d.courier.Run(ctx) })
	d.pause = func() {
		cancel()
		running.Wait()
	}
	d.stop = func() {
		d.pause()
		must(t, errors.Join(engine.Close(context.Background()), s.Close()))
	}
	t.Cleanup(d.stop)
	return d
}

// ask makes a call that waits, and returns its id.
func (d *desk) ask(arguments string) string {
	session, err := d.engine.Create(d.Context(), ann)
	must(d.T, err)
	ack, err := d.engine.Do(d.Context(), ann, session, orchestrator.Command{Type: orchestrator.Call, Tool: "refund", Arguments: []byte(arguments)})
	must(d.T, err)
	return ack.CallID
}

func (d *desk) decide(id string, decision orchestrator.CommandType, arguments string) {
	call, _, err := d.courier.Store.Call(d.Context(), id)
	must(d.T, err)
	_, err = d.engine.Do(d.Context(), olga, event.SessionOf(id), orchestrator.Command{Type: decision, CallID: id, Digest: call.Card.Digest, Arguments: []byte(arguments)})
	must(d.T, err)
}

// hit is one request to a receiver.
type hit struct {
	header http.Header
	query  url.Values
	body   []byte
}

func (h hit) notice(t *testing.T) (kind string, data message) {
	t.Helper()
	var body struct {
		Type string  `json:"type"`
		Data message `json:"data"`
	}
	must(t, json.Unmarshal(h.body, &body))
	return body.Type, body.Data
}

// receiver starts a service whose URL holds the secret "hunter2".
func receiver(t *testing.T, answer http.HandlerFunc) (string, chan hit) {
	hits := make(chan hit, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hits <- hit{r.Header, r.URL.Query(), body}
		answer(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/hunter2?access_token=hunter2", hits
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// logLines is a log that a test can wait on.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func logged(options *store.Options) logLines {
	lines := make(logLines, 100)
	options.Log = slog.New(slog.NewTextHandler(lines, nil))
	return lines
}
