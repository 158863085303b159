package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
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

var (
	ann  = policy.User{Name: "ann", Role: policy.RoleUser}
	olga = policy.User{Name: "olga", Role: policy.RoleOperator}
)

// desk is an engine on a real store, and a session of ann's.
type desk struct {
	t       *testing.T
	options store.Options
	store   *store.Store
	disk    *faultyStore
	engine  *orchestrator.Engine
	tools   *tool.Registry
	model   *scripted.Model
	session string
}

// atDesk runs a test on SQLite with a fake clock.
func atDesk(t *testing.T, test func(d *desk), tools ...tool.Definer) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(openDesk(t, storetest.SQLite(t), "", tools...)) })
}

// openDesk starts a node. Without a session, it also sets the database up.
func openDesk(t *testing.T, options store.Options, session string, tools ...tool.Definer) *desk {
	t.Helper()
	d := &desk{t: t, options: options, store: storetest.Open(t, options), model: scripted.New(), session: session}
	d.disk = &faultyStore{Store: d.store}
	d.tools = &tool.Registry{}
	d.must(d.tools.Add("shop", tools...))
	var err error
	d.engine, err = orchestrator.New(orchestrator.Config{
		Store: d.disk, Peers: d.store.Peers(), Tools: d.tools, SystemPrompt: "Help.", Log: slog.New(slog.DiscardHandler),
		Models: []orchestrator.Model{{Name: "main", Model: d.model, ContextWindow: 8000}},
	})
	d.must(err)
	t.Cleanup(func() { _ = d.close(time.Second) })
	if session == "" {
		d.must(errors.Join(d.store.AddUser(t.Context(), "", ann), d.store.AddUser(t.Context(), "", olga)))
		d.session, err = d.engine.Create(t.Context(), ann)
		d.must(err)
	}
	return d
}

func (d *desk) close(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return d.engine.Close(ctx)
}

func (d *desk) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) equal(got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Fatalf("got  %v\nwant %v", got, want)
	}
}

func (d *desk) do(u policy.User, command orchestrator.Command) *event.Event {
	d.t.Helper()
	ack, err := d.engine.Do(d.t.Context(), u, d.session, command)
	d.must(err)
	return ack
}

func (d *desk) refused(u policy.User, command orchestrator.Command, code orchestrator.Code) {
	d.t.Helper()
	if _, err := d.engine.Do(d.t.Context(), u, d.session, command); err == nil || orchestrator.AsError(err).Code != code {
		d.t.Fatalf("got %v, want %s", err, code)
	}
}

func message(text string) orchestrator.Command {
	return orchestrator.Command{Type: orchestrator.Say, Text: text}
}

func confirm(card *event.Event) orchestrator.Command {
	return orchestrator.Command{Type: orchestrator.Confirm, CallID: card.CallID, Digest: card.Digest}
}

// ask sends a message that the model answers by calling tools.
func (d *desk) ask(tools ...string) {
	d.t.Helper()
	d.model.Then(calling(tools...))
	d.do(ann, message("Go"))
}

func (d *desk) byHand(name string) (callID string) {
	d.t.Helper()
	return d.do(ann, orchestrator.Command{Type: orchestrator.Call, Tool: name}).CallID
}

func (d *desk) log() []*event.Event {
	events, err := d.store.Events(context.Background(), d.session, 0)
	d.must(err)
	return events
}

func (d *desk) until(what string, holds func() bool) {
	d.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5*time.Millisecond + time.Since(began)/10) {
		if time.Since(began) > time.Minute {
			d.t.Fatalf("still waiting for %s, after %s", what, tool.JSON(d.log()))
		}
	}
}

// nth waits for the nth stored event of a kind.
func (d *desk) nth(n int, kind event.Type) (found *event.Event) {
	d.t.Helper()
	d.until(string(kind), func() bool {
		if events := ofKind(d.log(), kind); len(events) >= n {
			found = events[n-1]
		}
		return found != nil
	})
	return found
}

func ofKind(events []*event.Event, kind event.Type) []*event.Event {
	return slices.DeleteFunc(events, func(e *event.Event) bool { return e.Type != kind })
}

// tab follows the session. If it has a gate, it reads nothing until that is closed.
type tab struct {
	*orchestrator.Feed
	gate    chan struct{}
	mu      sync.Mutex
	events  []*event.Event
	dropped error
}

func (d *desk) open(after int64, gate chan struct{}) *tab {
	head, err := d.engine.Session(d.t.Context(), ann, d.session)
	d.must(err)
	b := &tab{gate: gate}
	b.Feed = d.engine.Follow(head, after, false, b)
	d.t.Cleanup(b.Close)
	return b
}

func (b *tab) Deliver(events []*event.Event) error {
	if b.gate != nil {
		<-b.gate
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, events...)
	return nil
}

func (b *tab) Drop(reason error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropped = reason
}

func (b *tab) got(kind event.Type) []*event.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	return ofKind(slices.Clone(b.events), kind)
}

func (b *tab) text() string {
	var text strings.Builder
	for _, e := range b.got(event.TextDelta) {
		text.WriteString(e.Text)
	}
	return text.String()
}

func (b *tab) seqs() (seqs []int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, e := range b.events {
		if e.Seq != 0 {
			seqs = append(seqs, e.Seq)
		}
	}
	return seqs
}

// backend counts its calls, and takes some time over each.
type backend struct {
	takes time.Duration
	mu    sync.Mutex
	calls int
}

func (b *backend) run(ctx context.Context, _ tool.Call) (jsontext.Value, error) {
	b.mu.Lock()
	b.calls++
	result := fmt.Append(nil, b.calls)
	b.mu.Unlock()
	select {
	case <-time.After(b.takes):
		return result, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *backend) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls
}
