package card

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
)

var (
	agent    = policy.User{Name: "mei", Role: policy.RoleUser}
	operator = policy.User{Name: "ola", Role: policy.RoleOperator, Groups: []string{"finance"}}
	refund   = &tool.Tool{
		Name: "refund", Level: tool.L3,
		Parameters: jsontext.Value(`{"properties":{"order":{"type":"string"},"amount":{"type":"integer"},"pin":{"type":"string"}}}`),
		Display: tool.Display{
			Summary: tool.Text{"en": "Refund {amount} on order {order}", "zh": "为订单 {order} 退款 {amount}"},
			Fields:  map[string]tool.Field{"amount": {Currency: "CNY", Minor: true}},
		},
	}
)

const asked = `{"order":"1042","amount":500000}`

func proposed(level policy.Level, arguments string) event.Event {
	return event.Event{Type: event.CallProposed, CallID: "s-1", Tool: "refund", Level: level, Arguments: jsontext.Value(arguments)}
}

func held(arguments string, hold policy.Hold) event.Event {
	return event.Event{Type: event.ApprovalRequested, Digest: "d1", Arguments: jsontext.Value(arguments), Hold: &hold}
}

func started(level policy.Level, arguments string) event.Event {
	return event.Event{Type: event.CallStarted, Level: level, Arguments: jsontext.Value(arguments)}
}

func finished(status event.Status, result string) event.Event {
	return event.Event{Type: event.CallFinished, Status: status, Result: jsontext.Value(result)}
}

func viewOf(events ...event.Event) View {
	c := &event.Call{}
	for i, e := range events {
		e.Seq, e.At = int64(i+1), time.Unix(int64(i), 0)
		c.Apply(&e)
	}
	return View{Call: c, Tool: refund, Requester: agent.Name}
}

func as(u policy.User, language string) context.Context {
	return ui.With(context.Background(), ui.Viewer{User: u, Language: language})
}

// shows checks for parts of the markup, or for their absence if they begin with "!".
func shows(t *testing.T, u policy.User, c templ.Component, parts ...string) {
	t.Helper()
	var out strings.Builder
	if err := c.Render(as(u, ui.English), &out); err != nil {
		t.Fatal(err)
	}
	for _, part := range append(parts, "!>card.") {
		if unwanted, not := strings.CutPrefix(part, "!"); strings.Contains(out.String(), unwanted) == not {
			t.Errorf("%s: want %q in %s", u.Name, part, &out)
		}
	}
}

func TestTitles(t *testing.T) {
	for _, tt := range []struct{ arguments, language, want string }{
		{asked, "en", "Refund ¥5,000.00 on order 1042"},
		{asked, "zh", "为订单 1042 退款 ¥5,000.00"},
		{`{"order":"{amount}\u202e\n1"}`, "en", "Refund — on order {amount}⟨U+202E⟩ 1"},
		{`"not JSON"`, "en", "refund"},
	} {
		if got := Title(as(agent, tt.language), viewOf(proposed(tool.L3, tt.arguments))); got != tt.want {
			t.Errorf("%s: got %q", tt.arguments, got)
		}
	}
}

func TestOnlyThoseEntitledGetButtons(t *testing.T) {
	request := held(asked, policy.Hold{Approvers: []string{"finance"}, Quorum: 2, ExcludeRequester: true})
	request.Rule, request.Untrusted = "Large refunds", "fetch_page"
	v := viewOf(proposed(tool.L3, asked), request)
	shows(t, operator, Call(v), `data-do="confirm"`, "Large refunds", "fetch_page", "0 of 2", "asked by mei", "!Withdraw", "!autofocus")
	shows(t, agent, Call(v), `!data-do="confirm"`, "!Modify", "your own request", "Withdraw")
	shows(t, policy.User{Name: "aud", Role: policy.RoleAuditor}, Call(v), "!<button", "not one of this call")

	v = viewOf(proposed(tool.L3, asked), request, event.Event{Type: event.ApprovalDecided, Decision: event.Confirm, By: "ola"})
	shows(t, operator, Call(v), `!data-do="confirm"`, "1 of 2", "You have confirmed", "Reject")
}

func TestAnApproverSeesOnlyOtherCallsThatTheyMay(t *testing.T) {
	const small = `{"order":"77","amount":1}`
	v := viewOf(proposed(tool.L3, asked), held(asked, policy.Hold{}))
	other := viewOf(proposed(tool.L2, small), started(tool.L2, small)).Call
	other.ID, v.Others = "s-0", []*event.Call{other}
	shows(t, agent, Call(v), "order 77")
	shows(t, operator, Call(v), "!order 77")
}

func TestEndings(t *testing.T) {
	const lowered = `{"order":"1042","amount":30000}`
	begin := []event.Event{proposed(tool.L3, asked), held(asked, policy.Hold{})}
	then := func(events ...event.Event) templ.Component { return Call(viewOf(append(begin[:2:2], events...)...)) }
	edit := event.Event{Type: event.ApprovalDecided, Decision: event.Modify, By: "ola", Arguments: jsontext.Value(lowered)}
	shows(t, agent, then(edit, started(tool.L3, lowered), finished(event.OK, `{"receipt":"r-9"}`)), "Modified and confirmed by ola", "<del><bdi>¥5,000.00", "<ins><bdi>¥300.00", "r-9", "!<button")
	shows(t, agent, then(finished(event.Expired, `{}`)), "Expired, not run", "Ask again")
	shows(t, operator, then(finished(event.Expired, `{}`)), "!Ask again")

	lost := []event.Event{started(tool.L3, asked), finished(event.Unknown, `{"error":"502 Bad Gateway"}`)}
	shows(t, agent, then(lost...), "may or may not", "502 Bad Gateway", "!<form")
	shows(t, operator, then(lost...), `data-form="settle"`)
	shows(t, operator, then(append(lost, event.Event{Type: event.CallSettled, By: "ola", Happened: new(true)})...), "it happened", "!<form")

	begin[1].Error = "the order has shipped"
	shows(t, operator, then(), "no longer applies", "the order has shipped")
}

func TestUndoIsOfferedOnce(t *testing.T) {
	end := finished(event.OK, `{}`)
	end.Undo = &event.Undo{Tool: "charge"}
	v := viewOf(proposed(tool.L2, asked), started(tool.L2, asked), end)
	shows(t, agent, Call(v), `data-do="undo"`)
	v.Undo = &event.Call{Status: event.OK, End: &end}
	shows(t, agent, Call(v), `!data-do="undo"`, "Undone")
	v.Undo.Status = event.Rejected
	shows(t, agent, Call(v), `data-do="undo"`)
}

func TestAQuestionIsForTheRequester(t *testing.T) {
	v := viewOf(proposed(tool.L1, asked), started(tool.L1, asked),
		event.Event{Type: event.InputRequested, Text: "Which account?", Schema: jsontext.Value(`{"properties":{"account":{"enum":["a","b"]}}}`)})
	shows(t, agent, Call(v), "Which account?", `data-form="answer"`, "<select")
	shows(t, operator, Call(v), "!<form")
}

func TestAnUnknownToolIsNotTitledByTheModel(t *testing.T) {
	v := viewOf(proposed(tool.L3, `"{"`), finished(event.Invalid, `{"error":"There is no tool named x."}`))
	v.Tool = nil
	shows(t, agent, templ.Join(Call(v), Whole(v)), "Unknown tool", "There is no tool named x.")
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	const secret = `{"order":"1042","pin":"hunter2"}`
	guarded := *refund
	guarded.Display = tool.Display{Summary: tool.Text{"": "Pay with {pin}"}, Fields: map[string]tool.Field{"pin": {Secret: true}}}
	request := held(secret, policy.Hold{})
	request.Preview, request.Error = jsontext.Value(`{"before":{"pin":"hunter2-old"},"after":{"note":"uses hunter2"}}`), "bad pin hunter2"
	for _, v := range []View{
		viewOf(proposed(tool.L3, secret), request),
		viewOf(proposed(tool.L1, secret), started(tool.L1, secret)),
		viewOf(proposed(tool.L3, secret), request, started(tool.L3, secret), finished(event.OK, `[{"pin":"hunter2-new","echo":"hunter2"}]`)),
		viewOf(proposed(tool.L2, secret), started(tool.L2, secret), finished(event.Errored, `{"error":"hunter2 is wrong","body":{"pin":"hunter2"}}`)),
		viewOf(proposed(tool.L3, `{"PIN":"hunter2"}`), finished(event.Invalid, `{"error":"'hunter2' is too short"}`)),
	} {
		v.Tool, v.Progress = &guarded, "trying hunter2"
		shows(t, operator, templ.Join(Call(v), Details(v), Whole(v)), tool.Masked, "!hunter2")
		if v.Call.Status == event.Waiting {
			shows(t, operator, Edit(v), tool.Masked, "!hunter2")
		}
	}
	short := viewOf(proposed(tool.L1, `{"pin":"name"}`), finished(event.OK, `{"name":["a name"],"b":"name"}`))
	if short.Tool = &guarded; string(short.Result()) != `{"name":["a ••••••"],"b":"••••••"}` {
		t.Errorf("got %s", short.Result())
	}
	shows(t, agent, Draft("d", "refund", &guarded, `{"pin":"hunter2`), "!hunter2")
	shows(t, agent, Draft("d", "refund", refund, `{"order":"10`), "order")
}

// BenchmarkTurn draws two reads and a card in every state that they pass through.
func BenchmarkTurn(b *testing.B) {
	read := []event.Event{proposed(tool.L1, asked), started(tool.L1, asked), finished(event.OK, `{"status":"paid","total":5000}`)}
	write := []event.Event{
		proposed(tool.L3, asked), held(asked, policy.Hold{}), {Type: event.ApprovalDecided, Decision: event.Confirm, By: "ola"},
		started(tool.L3, asked), finished(event.OK, `{"ok":true}`),
	}
	write[1].Preview = jsontext.Value(`{"before":{"status":"paid","amount":0},"after":{"status":"refunded","amount":500000}}`)
	var views []View
	for n := 1; n <= 3; n++ {
		views = append(views, viewOf(read[:n]...), viewOf(read[:n]...))
	}
	views = append(views, viewOf(write[:2]...), viewOf(write[:4]...), viewOf(write...))
	ctx := as(operator, ui.English)
	b.ReportAllocs()
	for b.Loop() {
		for _, v := range views {
			if err := Call(v).Render(ctx, io.Discard); err != nil {
				b.Fatal(err)
			}
		}
	}
}
