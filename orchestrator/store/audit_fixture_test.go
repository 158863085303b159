package store_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// office is a store with an engine on it, to fill a record the way a server does.
type office struct {
	*store.Store
	t       *testing.T
	options store.Options
	engine  *orchestrator.Engine
	model   *scripted.Model
}

var (
	clerk   = policy.User{Name: "ann", Role: policy.RoleUser}
	manager = policy.User{Name: "olga", Role: policy.RoleOperator}
)

func eachOffice(t *testing.T, test func(t *testing.T, o *office)) {
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) { test(t, openOffice(t, options)) })
}

func openOffice(t *testing.T, options store.Options) *office {
	o := &office{Store: storetest.Open(t, options), t: t, options: options, model: scripted.New()}
	for _, u := range []policy.User{clerk, manager} {
		if _, err := o.User(t.Context(), u.Name); err != nil {
			o.must(o.AddUser(t.Context(), "test", u))
		}
	}
	type payment struct {
		Order  string `json:"order"`
		Amount int64  `json:"amount,omitzero"`
		PIN    string `json:"pin,omitzero"`
	}
	echo := func(_ context.Context, _ tool.Call, in payment) (string, error) { return "paid with " + in.PIN, nil }
	tools := &tool.Registry{}
	o.must(tools.Add("go",
		tool.Func[payment, string]{Name: "look", Description: "Reads.", Level: policy.L1, Run: echo},
		tool.Func[payment, string]{Name: "refund", Description: "Pays.", Run: echo, Display: tool.Display{Fields: map[string]tool.Field{"pin": {Secret: true}}}}))
	var err error
	o.engine, err = orchestrator.New(orchestrator.Config{
		Store: o.Store, Peers: o.Peers(), Tools: tools, Models: []orchestrator.Model{{Model: o.model, Name: "scripted"}},
		Limits: orchestrator.Limits{MessagesPerMinute: 1e6}, Log: options.Log,
	})
	o.must(err)
	t.Cleanup(func() { _ = o.engine.Close(context.Background()) })
	return o
}

func (o *office) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

// do carries out a command, waits until the session rests, and returns its last card if it has one.
func (o *office) do(u policy.User, session string, c orchestrator.Command) (card *event.Event) {
	o.t.Helper()
	_, err := o.engine.Do(o.t.Context(), u, session, c)
	o.must(err)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		head, err := o.Session(o.t.Context(), session)
		if o.must(err); !head.Working {
			break
		} else if time.Now().After(deadline) {
			o.t.Fatal("the turn did not end")
		}
	}
	events, err := o.Events(o.t.Context(), session, 0)
	o.must(err)
	for _, e := range events {
		if e.Type == event.ApprovalRequested {
			card = e
		}
	}
	return card
}

func (o *office) chat(u policy.User, texts ...string) string {
	o.t.Helper()
	session, err := o.engine.Create(o.t.Context(), u)
	o.must(err)
	for _, text := range texts {
		o.do(u, session, orchestrator.Command{Type: orchestrator.Say, Text: text})
	}
	return session
}

func (o *office) ask(session, name, arguments string) *event.Event {
	o.t.Helper()
	o.model.Then(scripted.Calls(scripted.Call(name, arguments)))
	return o.do(clerk, session, orchestrator.Command{Type: orchestrator.Say, Text: "please " + name})
}

func (o *office) decide(card *event.Event, how orchestrator.CommandType, text string) {
	o.t.Helper()
	c := orchestrator.Command{Type: how, CallID: card.CallID, Digest: card.Digest, Reason: text}
	if how == orchestrator.Modify {
		c.Reason, c.Arguments = "", jsontext.Value(text)
	}
	o.do(manager, card.Session, c)
}

func (o *office) calls(f store.CallFilter) []store.CallRecord {
	o.t.Helper()
	page, err := o.AuditCalls(o.t.Context(), f, 0, 100)
	o.must(err)
	return page.Calls
}

func (o *office) verified() store.Verified {
	o.t.Helper()
	v, err := o.Verify(o.t.Context())
	o.must(err)
	return v
}

// alter changes the database behind the store's back.
func (o *office) alter(statements string) {
	o.t.Helper()
	driver, source := "pgx", o.options.URL
	if source == "" {
		driver, source = "sqlite", filepath.Join(o.options.Dir, store.FileName)+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	o.must(err)
	defer db.Close()
	_, err = db.Exec(statements)
	o.must(err)
}
