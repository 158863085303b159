package main

import (
	"context"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/server"
)

// events is a Follower that a test can read from.
type events chan *event.Event

func (ch events) Deliver(batch []*event.Event) error {
	for _, e := range batch {
		ch <- e
	}
	return nil
}

func (ch events) Drop(error) { close(ch) }

func (ch events) next(kind event.Type) *event.Event {
	for e := range ch {
		if e.Type == kind {
			return e
		}
	}
	return nil
}

func TestPointsWaitForApproval(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	ctx, admin := t.Context(), policy.User{Name: "admin", Role: policy.RoleAdmin}
	model := scripted.New(scripted.Calls(scripted.Call("grant_points", `{"customer":"C-7","points":50}`)), scripted.Say("Done."))
	app, err := server.Open(ctx, server.Options{DataDir: t.TempDir(), Tools: []tool.Definer{grantPoints}, Models: []orchestrator.Model{{Model: model}}})
	must(err)
	defer app.Close(context.Background())
	must(app.Store().AddUser(ctx, "test", admin))

	engine, seen := app.Engine(), make(events, 100)
	id, err := engine.Create(ctx, admin)
	must(err)
	defer engine.Follow(orchestrator.Session{ID: id}, 0, false, seen).Close()
	_, err = engine.Do(ctx, admin, id, orchestrator.Command{Type: orchestrator.Say, Text: "Give C-7 50 points"})
	must(err)

	card := seen.next(event.ApprovalRequested)
	edit := `{"customer":"C-7","points":20}`
	_, err = engine.Do(ctx, admin, id, orchestrator.Command{Type: orchestrator.Modify, CallID: card.CallID, Digest: card.Digest, Arguments: []byte(edit)})
	must(err)
	if end := seen.next(event.CallFinished); end.Status != event.OK || string(end.Result) != edit {
		t.Errorf("the call ended %s with %s, want ok with %s", end.Status, end.Result, edit)
	}
}
