package chat

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// script numbers events from 1.
func script(groups ...[]event.Event) (events []*event.Event) {
	for _, group := range groups {
		for _, e := range group {
			e.Seq, e.At = int64(len(events)+1), time.Unix(1_800_000_000, 0)
			events = append(events, &e)
		}
	}
	return events
}

func said(text string, replaces int64) []event.Event {
	return []event.Event{{Type: event.Message, Role: model.User, Text: text, Replaces: replaces}}
}

func replied(saw int64, text string) []event.Event {
	return []event.Event{
		{Type: event.Message, Role: model.Assistant, Text: text, Reply: saw},
		{Type: event.ReplyFinished, Reply: saw, Status: event.Done, Round: &event.Round{Usage: model.Usage{Input: 10, Output: 1}}},
	}
}

func ran(id string, level policy.Level, saw int64) []event.Event {
	arguments := jsontext.Value(`{"order_id":"1001","amount":25}`)
	return []event.Event{
		{Type: event.CallProposed, CallID: id, Tool: id, Definition: "d", Level: level, Reply: saw, Arguments: arguments},
		{Type: event.CallStarted, CallID: id, Level: level, Arguments: arguments},
		{Type: event.CallFinished, CallID: id, Status: event.OK, Result: jsontext.Value(`{"ok":true}`)},
	}
}

func held(saw int64) []event.Event {
	const id = "refund"
	proposal := ran(id, policy.L3, saw)[0]
	return []event.Event{proposal, {Type: event.ApprovalRequested, CallID: id, Definition: "d", Arguments: proposal.Arguments, Hold: &policy.Hold{}}}
}

func ended(status event.Status) []event.Event {
	return []event.Event{{Type: event.TurnFinished, Status: status}}
}

func outline(t *Transcript) string {
	var lines []string
	for _, it := range t.Items() {
		switch {
		case it.Message != nil:
			lines = append(lines, it.Message.Text)
		case it.Reply != nil:
			lines = append(lines, it.Reply.Text)
		case it.Call != nil:
			lines = append(lines, it.Call.ID+":"+string(it.Call.Status))
		case it.End != nil:
			lines = append(lines, fmt.Sprintf("%s(%d)", it.End.Status, it.End.Usage.Input))
		}
	}
	return strings.Join(lines, " ")
}

func TestFold(t *testing.T) {
	write := ran("write", policy.L2, 1)
	for name, tt := range map[string]struct {
		events  []*event.Event
		last    int64
		want    string
		working bool
	}{
		"an early read follows its reply's text": {
			events: script(said("q", 0), ran("read", policy.L1, 1), replied(1, "looking"), replied(6, "a"), ended(event.Done)),
			want:   "q looking read:ok a done(20)",
		},
		"a message sent during a reply follows it": {
			events: script(said("q", 0), said("more", 0), replied(1, "a")),
			want:   "q a more", working: true,
		},
		"an edit hides all but writes": {
			events: script(said("q", 0), replied(1, "a"), write, ran("read", policy.L1, 6), ended(event.Done), said("edited", 1)),
			want:   "write:ok edited", working: true,
		},
		"a regeneration hides one reply": {
			events: script(said("q", 0), replied(1, "a"), write, replied(6, "old"), ended(event.Done),
				[]event.Event{{Type: event.TurnStarted, Replaces: 6}}, replied(10, "new"), ended(event.Done)),
			want: "q a write:ok new done(10)",
		},
		"an earlier stretch takes later outcomes and edits": {
			events: script(said("q", 0), replied(1, "a"), write[:2], ended(event.Stopped), write[2:], said("edited", 1)),
			last:   6, want: "write:ok",
		},
		"a waiting card is not work": {
			events: script(said("q", 0), replied(1, "a"), held(1)),
			want:   "q a refund:waiting",
		},
		"a message while a card waits is": {
			events: script(said("q", 0), replied(1, "a"), held(1), said("yes", 0)),
			want:   "q a refund:waiting yes", working: true,
		},
		"a write that outlives a stop starts nothing": {
			events: script(said("q", 0), replied(1, "a"), write[:2], ended(event.Stopped), write[2:]),
			want:   "q a write:ok stopped(10)",
		},
		"erased events leave nothing": {
			events: script([]event.Event{{Type: event.Message, Erased: true}, {Type: event.CallProposed, Erased: true}}, write[1:]),
		},
	} {
		got := Fold(tt.events, cmp.Or(tt.last, int64(len(tt.events))))
		if outline(got) != tt.want || got.working() != tt.working {
			t.Errorf("%s: got %q, working %v; want %q, working %v", name, outline(got), got.working(), tt.want, tt.working)
		}
	}
}
