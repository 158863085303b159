package server_test

import (
	"fmt"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestSocketStreamsATurnAndResumesBySeq(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	k := chat.Connect()
	for range 2 {
		if code := k.Ask(frame{"type": "message", "id": "once", "text": "lookup {}"}); code != "" {
			t.Fatal(code)
		}
	}
	end := k.Await(event.TurnFinished)
	if said := k.Await(event.TextDelta).Text; said != "Done." {
		t.Errorf("the delta is %q", said)
	}
	stored := chat.Events()
	if len(stored) != int(end.Seq) {
		t.Errorf("the message that was sent again stored more: %d events, not %d", len(stored), end.Seq)
	}
	again, _ := chat.Dial(chat.Path + "/ws?after=2")
	for _, want := range stored[2:] {
		if got := again.Next(); got.Seq != want.Seq || got.Type != want.Type {
			t.Fatalf("got %s, want %s", got.JSON(), want.JSON())
		}
	}
	if _, status := chat.Dial(fmt.Sprint(chat.Path, "/ws?after=", end.Seq+1)); status != 422 {
		t.Errorf("a seq past the end got %d", status)
	}
}

func TestSocketOutlivesBadFrames(t *testing.T) {
	t.Parallel()
	k := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat().Connect()
	for _, text := range []string{``, `{`, `[]`, `null`, `{"type":7}`, `{"type":"absent"}`, `{"type":"tools","tools":[{"name":"refund"}]}`} {
		if k.Send(text); k.Await(event.Refusal).Code != "invalid" {
			t.Errorf("%s was not refused as invalid", text)
		}
	}
	if code := k.Ask(frame{"type": "message", "text": "hello"}); code != "" {
		t.Error(code)
	}
}

func TestSocketAloneAnswersForItsPageFunction(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	page, otherTab := chat.Connect(), chat.Connect()
	page.Ask(frame{"type": "tools", "tools": []frame{{"name": "selection", "description": "Read it.", "level": "L1"}}})
	chat.Say("selection {}")
	answer := frame{"type": "result", "call_id": page.Await(event.Invoke).CallID, "result": "row 7"}
	if other, own := otherTab.Ask(answer), page.Ask(answer); other != "not_found" || own != "" {
		t.Errorf("another tab got %q, and the page %q", other, own)
	}
	if end := page.Await(event.CallFinished); string(end.Result) != `"row 7"` {
		t.Errorf("the call ended as %s", end.JSON())
	}
}

func TestSocketClosesWhenItsAccessEnds(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	for name, end := range map[string]func(secret string) error{
		"revoked":  func(secret string) error { return d.Store().Revoke(t.Context(), "test", store.HashSecret(secret)) },
		"disabled": func(string) error { return d.Store().UpdateUser(t.Context(), "test", policy.User{Name: "disabled"}) },
	} {
		id := d.Add(name, policy.RoleUser).NewChat().ID
		secret := d.Issue(name, store.APIToken)
		chat := servertest.NewClient(t, d.URL, secret).Chat(id)
		k := chat.Connect()
		k.Ask(frame{"type": "stop"})
		servertest.Check(t, end(secret))
		if code := k.Closed(); code != 4401 {
			t.Errorf("%s: closed with %d", name, code)
		}
		chat.Get("/api/me").Is(401)
	}
}

// A socket is opened by its owner as an admin, who then holds each role in turn: a frame is judged by
// the role of that moment.
func TestEveryFrameAsEveryRole(t *testing.T) {
	t.Parallel()
	const ok, forbidden, absent, late, busy, invalid = "", "forbidden", "not_found", "already_decided", "conflict", "invalid"
	roles := []policy.Role{policy.RoleUser, policy.RoleOperator, policy.RoleAdmin, policy.RoleAuditor}
	// The codes for each role, when the frame names the chat's own waiting call.
	table := map[string][4]string{
		"message":      {ok, ok, ok, forbidden},
		"stop":         {ok, ok, ok, ok},
		"retry":        {busy, busy, busy, forbidden},
		"regenerate":   {busy, busy, busy, forbidden},
		"confirm":      {forbidden, ok, ok, forbidden},
		"reject":       {forbidden, ok, ok, forbidden},
		"modify":       {forbidden, ok, ok, forbidden},
		"preview":      {forbidden, ok, ok, forbidden},
		"withdraw":     {ok, ok, ok, ok},
		"settle":       {forbidden, late, late, forbidden},
		"call":         {ok, ok, ok, forbidden},
		"undo":         {invalid, invalid, invalid, forbidden},
		"answer":       {late, late, late, late},
		"revoke_grant": {absent, absent, absent, absent},
		"delete":       {ok, ok, ok, ok},
		"tools":        {ok, ok, ok, ok},
		"result":       {absent, absent, absent, absent},
	}
	for _, kind := range constantsOf(t, "../orchestrator/command.go", "CommandType") {
		if _, listed := table[kind]; !listed {
			t.Errorf("the frame %s has no row in this test", kind)
		}
	}
	d := servertest.Start(t, "limits: {messages_per_minute: 1000}")
	foreign := d.Add("victim", policy.RoleUser).NewChat()
	foreignCard := foreign.Card(refundFive)
	for kind, codes := range table {
		about := func(card *event.Event) frame {
			return frame{"type": kind, "text": "hello", "call_id": card.CallID, "digest": card.Digest, "arguments": frame{"amount": 4}, "happened": true}
		}
		for i, role := range roles {
			name := kind + " " + string(role)
			chat := d.Add(name, policy.RoleAdmin).NewChat()
			k, card := chat.Connect(), chat.Card(refundFive)
			servertest.Check(t, d.Store().UpdateUser(t.Context(), "test", policy.User{Name: name, Role: role}))
			if got := k.Ask(about(card)); got != codes[i] {
				t.Errorf("%s: got %q, want %q", name, got, codes[i])
			}
			if role == policy.RoleUser || role == policy.RoleAuditor {
				chat.Post(foreign.Path+"/commands", about(foreignCard))
				if kind != "delete" {
					k.Ask(about(foreignCard))
				}
			}
		}
	}
	if events := foreign.Events(); events[len(events)-1].Seq != foreignCard.Seq {
		t.Errorf("a stranger's frame changed another's chat: %s", events[len(events)-1].JSON())
	}
}
