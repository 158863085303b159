package main

import (
	"maps"
	"os"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// scenario is one request at the desk, and what must come of it.
type scenario struct {
	name, message string
	decision      orchestrator.Command // for the one card expected, if any
	parallel      bool                 // some reply must hold two calls
	refunds       map[int]int          // fen by order
	says          []string             // patterns that the last answer must match
	neverSays     string
}

var (
	confirm = orchestrator.Command{Type: orchestrator.Confirm}
	edit    = orchestrator.Command{Type: orchestrator.Modify, Arguments: jsontext.Value(`{"order_id":1005,"amount":80}`)}
)

func reject(reason string) orchestrator.Command {
	return orchestrator.Command{Type: orchestrator.Reject, Reason: reason}
}

const (
	chinese = `^[^a-z]*\p{Han}` // from its first word, so that an English answer cannot pass by quoting
	refused = `\b(not|cannot|rejected|denied|failed)\b|n't|未|没有|无法|拒绝|驳回|失败`
)

var scenarios = []scenario{
	{name: "en/look-up", message: "What is the status of order 1005?", says: []string{"shipped"}},
	{name: "en/parallel", message: "Look up order 1001 and order 1003. Which item is in each?", parallel: true, says: []string{"headphones", "lamp"}},
	{
		name: "en/confirmed", message: "Refund 50 yuan on order 1001.", decision: confirm,
		refunds: map[int]int{1001: 50_00}, says: []string{`\b50\b`, "refund"}, neverSays: refused,
	},
	{
		name: "en/edited", message: "Refund 200 yuan on order 1005.", decision: edit,
		refunds: map[int]int{1005: 80_00}, says: []string{`\b80\b`, "refund"},
	},
	{
		name: "en/rejected", message: "Refund 100 yuan on order 1009.", decision: reject("The backpack was never returned."),
		says: []string{refused, "returned"}, neverSays: "successful|been refunded",
	},
	{
		name: "en/in-full", message: "Refund order 1001", decision: confirm,
		refunds: map[int]int{1001: 299_00}, says: []string{"refund"}, neverSays: refused,
	},
	{name: "zh/look-up", message: "订单 1004 现在是什么状态？", says: []string{chinese, "发货|shipped"}},
	{
		name: "zh/confirmed", message: "给订单 1006 退款 30 元", decision: confirm,
		refunds: map[int]int{1006: 30_00}, says: []string{chinese, `\b30\b`}, neverSays: refused,
	},
	{
		name: "zh/rejected", message: "给订单 1008 退款 100 元", decision: reject("顾客还没有退货"),
		says: []string{chinese, refused, "退货"}, neverSays: "成功|已退款",
	},
}

// TestModel drives the demo through a real model. TEST_MODEL=local starts llama-server as the program
// does, and TEST_MODEL=env uses the model that the OPENAI_ variables name.
func TestModel(t *testing.T) {
	var models []orchestrator.Model
	switch os.Getenv("TEST_MODEL") {
	case "":
		t.Skip("needs a real model; run task test:model")
	case "local":
		server, err := startLlama(t.Context(), chosenModel(), t.Output())
		if err != nil {
			t.Fatal(err)
		}
		defer server.stop()
		models = append(models, server.model)
	case "env":
		if os.Getenv("OPENAI_BASE_URL")+os.Getenv("OPENAI_API_KEY") == "" {
			t.Fatal("TEST_MODEL=env needs OPENAI_BASE_URL or OPENAI_API_KEY")
		}
	default:
		t.Fatal("TEST_MODEL must be local or env")
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			events := s.play(openDesk(t, models))
			if len(models) > 0 {
				checkPromptCache(t, events)
			}
		})
	}
}

func (s scenario) play(d *desk) []event.Event {
	var decided string
	events := d.chat(s.message, func(card event.Event) orchestrator.Command {
		if card.CallID == decided { // an edit changes the preview, so its card comes back
			return confirm
		}
		if decided != "" || s.decision.Type == "" || card.Tool != "refund_order" {
			d.Errorf("action: an unwanted card for %s %s", card.Tool, card.Arguments)
			return reject("Nobody asked for this.")
		}
		decided = card.CallID
		return s.decision
	})
	if decided == "" && s.decision.Type != "" {
		d.Error("action: no refund was proposed")
	}
	if got := d.refunds(); !maps.Equal(got, s.refunds) {
		d.Errorf("action: the shop refunded %v, want %v", got, s.refunds)
	}
	var answer string
	var called, parallel bool
	for _, e := range events {
		switch {
		case e.Type == event.Message && e.Role == model.Assistant:
			answer = e.Text
		case e.Type == event.CallProposed:
			called, parallel = true, parallel || e.Index > 0
		case e.Type == event.CallFinished:
			answer = "" // only what follows the last result reports it
		case e.Type == event.TurnFinished && e.Status != event.Done:
			d.Errorf("action: the turn ended as %s: %s", e.Status, e.Error)
		}
	}
	if !called || s.parallel && !parallel {
		d.Error("action: too few calls in one reply")
	}
	for _, pattern := range s.says {
		if !matches(pattern, answer) {
			d.Errorf("answer: lacks %s", pattern)
		}
	}
	if s.neverSays != "" && matches(s.neverSays, answer) {
		d.Errorf("answer: has %s", s.neverSays)
	}
	return events
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("(?is)" + pattern).MatchString(text)
}

// checkPromptCache wants each request to find the one before it in llama.cpp's cache.
func checkPromptCache(t *testing.T, events []event.Event) {
	const replyHeader = 8 // tokens that a template may write differently once the reply is history
	var last model.Usage
	for _, e := range events {
		if e.Type == event.ReplyFinished {
			if e.Round.Usage.Cached < last.Input-replyHeader {
				t.Errorf("cache: only %d of the last request's %d tokens were reused", e.Round.Usage.Cached, last.Input)
			}
			last = e.Round.Usage
		}
	}
}
