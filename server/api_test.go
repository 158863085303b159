package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

type frame = servertest.Frame

const refundFive = `refund {"amount":5}`

func TestAPIRunsAWriteOnlyAsApproved(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	chat, operator := d.Add("ann", policy.RoleUser).NewChat(), d.Add("olga", policy.RoleOperator)
	card := chat.Card("lookup {}\nnote {}\n" + refundFive)

	var inbox struct{ Approvals []*event.Event }
	operator.Get("/api/approvals").Is(200).Into(&inbox)
	if len(inbox.Approvals) != 1 || inbox.Approvals[0].Digest != card.Digest || len(d.Received("refund")) != 0 {
		t.Fatalf("the inbox holds %v, and %q has run", inbox.Approvals, d.Received("refund"))
	}
	const edit = `{"order":9007199254740993,"amount":0.10}`
	decision := "/api/calls/" + card.CallID + "/decision"
	operator.Post(decision, frame{"type": "confirm", "digest": "another"}).Is(409)
	operator.Post(decision, fmt.Sprintf(`{"type":"modify","digest":%q,"arguments":%s}`, card.Digest, edit)).Is(200)
	chat.Await(event.TurnFinished)
	if got := slices.Concat(d.Received("lookup"), d.Received("note"), d.Received("refund")); !slices.Equal(got, []string{"{}", "{}", edit}) {
		t.Errorf("the backend received %q", got)
	}
}

func TestAPITakesOneOfManyDecisions(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	chat := d.Add("olga", policy.RoleOperator).NewChat()
	card := chat.Card(refundFive)
	statuses := make([]int, 8)
	var clicks sync.WaitGroup
	for i := range statuses {
		clicks.Go(func() { statuses[i] = chat.Decide(card, "confirm").Status })
	}
	clicks.Wait()
	chat.Await(event.TurnFinished)
	if slices.Sort(statuses); statuses[0] != 200 || statuses[1] != 409 || statuses[7] != 409 || len(d.Received("refund")) != 1 {
		t.Errorf("the answers were %v, and the backend received %q", statuses, d.Received("refund"))
	}
}

func TestAPIRefusesBadInputWithACode(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("olga", policy.RoleOperator).NewChat()
	card := chat.Card(refundFive)
	call, before := "/api/calls/"+card.CallID, len(chat.Events())
	for _, tt := range []struct {
		method, path, body, code string
	}{
		{"POST", chat.Path + "/messages", ``, "invalid"},
		{"POST", chat.Path + "/messages", `{"text":`, "invalid"},
		{"POST", chat.Path + "/messages", `{"text":5}`, "invalid"},
		{"POST", chat.Path + "/messages", `{"text":" "}`, "invalid"},
		{"POST", chat.Path + "/messages", "{\"text\":\"\xff\"}", "invalid"},
		{"POST", chat.Path + "/messages", `{"text":"hi","model":"absent"}`, "invalid"},
		{"POST", chat.Path + "/commands", `{"type":"absent"}`, "invalid"},
		{"POST", chat.Path + "/commands", `null`, "invalid"},
		{"PATCH", chat.Path, `{"title":""}`, "invalid"},
		{"GET", chat.Path + "/events?after=-1", ``, "invalid"},
		{"GET", chat.Path + "/ws", ``, "invalid"},
		{"GET", "/api/sessions?before=yesterday", ``, "invalid"},
		{"GET", "/api/approvals?after=x", ``, "invalid"},
		{"POST", call + "/decision", `{"type":"message","text":"yes"}`, "invalid"},
		{"POST", call + "/decision", `{"type":"reject","call_id":"another"}`, "invalid"},
		{"POST", call + "/decision", `{"type":"modify","digest":"` + card.Digest + `","arguments":{"a":1,"a":2}}`, "invalid"},
		{"POST", call + "/decision", `{"type":"confirm"}`, "stale_digest"},
		{"POST", call + "/outcome", `{}`, "invalid"},
		{"POST", call + "/outcome", `{"happened":true}`, "already_decided"},
		{"GET", call + "/decision?type=confirm&digest=" + card.Digest, ``, "not_found"},
		{"POST", "/api/calls/absent/decision", `{"type":"reject"}`, "not_found"},
		{"GET", "/api/sessions/%00%ff/events", ``, "not_found"},
		{"GET", "/api/sessions/administration/events", ``, "not_found"},
		{"GET", "/api/absent", ``, "not_found"},
	} {
		var got struct {
			Error struct{ Code, Message string }
		}
		if chat.Do(tt.method, tt.path, tt.body).Into(&got); got.Error.Code != tt.code || got.Error.Message == "" {
			t.Errorf("%s %s %s: got %+v, want %s", tt.method, tt.path, tt.body, got.Error, tt.code)
		}
	}
	if after := len(chat.Events()); after != before {
		t.Errorf("refused requests stored %d events", after-before)
	}
}

func TestAPIListsRenamesAndDeletesChats(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "").Add("ann", policy.RoleUser).NewChat()
	chat.Say("hello").Await(event.TurnFinished)
	chat.Do("PATCH", chat.Path, frame{"title": "退款"}).Is(204)
	if list := chat.Get("/api/sessions").Is(200).Body; !strings.Contains(list, "退款") {
		t.Errorf("the list lacks the new title: %s", list)
	}
	chat.Do("DELETE", chat.Path, nil).Is(200)
	chat.Get(chat.Path + "/events").Is(404)
	if list := chat.Get("/api/sessions").Is(200).Body; strings.Contains(list, chat.ID) {
		t.Errorf("the list still has the chat: %s", list)
	}
}

func TestAPIPagesThroughApprovals(t *testing.T) {
	t.Parallel()
	chat := servertest.Start(t, "limits: {pending_per_user: 200}").Add("olga", policy.RoleOperator).NewChat()
	chat.Card(refunds(101))
	var first, second struct {
		Approvals []*event.Event
		More      bool
		Next      string
	}
	chat.Get("/api/approvals").Into(&first)
	chat.Get("/api/approvals?after=" + first.Next).Into(&second)
	if len(first.Approvals) != 100 || !first.More || len(second.Approvals) != 1 || second.More {
		t.Errorf("the pages hold %d (more: %v) and %d (more: %v)", len(first.Approvals), first.More, len(second.Approvals), second.More)
	}
}

// refunds is a message that asks for several at once.
func refunds(n int) (text string) {
	for i := range n {
		text += fmt.Sprintf("refund {\"amount\":%d}\n", i)
	}
	return text
}
