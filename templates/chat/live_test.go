package chat

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
)

// log is a store that holds some events.
type log []*event.Event

func (l log) Call(_ context.Context, id string) (*event.Call, string, error) {
	c := &event.Call{}
	for _, e := range l {
		if e.CallID == id {
			c.Apply(e)
		}
	}
	if c.Proposal == nil {
		return nil, "", orchestrator.ErrNotFound
	}
	return c, "ann", nil
}

func (l log) Proposals(context.Context, string) ([]*event.Event, error) {
	return slices.DeleteFunc(slices.Clone(l), func(e *event.Event) bool { return e.Type != event.CallProposed }), nil
}

func (l log) ProposedCalls(ctx context.Context, proposals []*event.Event) (calls []*event.Call, _ error) {
	for _, e := range proposals {
		c, _, _ := l.Call(ctx, e.CallID)
		calls = append(calls, c)
	}
	return calls, nil
}

func (log) Grants(context.Context, policy.User, string) ([]store.Grant, error) { return nil, nil }

func setUp(tb testing.TB, events log) (context.Context, Session) {
	definition, err := tool.Compile(tool.Tool{
		Name: "refund", Description: "Refund.", Display: tool.Display{Summary: tool.Text{"": "Refund {amount} on order {order_id}"}},
		Run: func(context.Context, tool.Call) (jsontext.Value, error) { return nil, nil },
	})
	if err != nil {
		tb.Fatal(err)
	}
	return ui.With(tb.Context(), ui.Viewer{User: policy.User{Name: "ann", Role: policy.RoleAdmin}}),
		Session{ID: "s", Store: events, Tools: &tool.Registry{}, Definition: func(context.Context, string) (*tool.Tool, error) { return definition, nil }}
}

// page is the markup of each item, changed by patches as the browser would change it.
type page map[Place]string

func pageOf(ctx context.Context, s Session, t *Transcript) page {
	p := page{}
	for _, it := range t.Items() {
		p[it.Place], _ = (&Live{ctx: ctx}).html(item(s, t, it, ""))
	}
	return p
}

func (p page) apply(change patch) {
	for _, cut := range change.Cuts {
		maps.DeleteFunc(p, func(at Place, html string) bool {
			return cut[0] <= at && at < cut[1] && !strings.Contains(html, "data-lasting")
		})
	}
	maps.DeleteFunc(p, func(_ Place, html string) bool { return change.Ended && strings.Contains(html, "data-streaming") })
	for _, it := range change.Items {
		if !it.Distant || p[it.At] != "" {
			p[it.At] = it.HTML
		}
	}
}

func TestPatchesBringAnyPageToWhatAReloadShows(t *testing.T) {
	happened := true
	events := script(
		said("q", 0), ran("read", policy.L1, 1), replied(1, "a"), held(6), said("more", 0), replied(9, "b"), ended(event.Done),
		ran("refund", policy.L3, 6)[1:2], []event.Event{{Type: event.CallFinished, CallID: "refund", Status: event.Unknown}},
		replied(14, "c"), ended(event.Done), []event.Event{{Type: event.TurnStarted, Replaces: 14}}, replied(18, "d"), ended(event.Limit),
		said("edited", 1), []event.Event{{Type: event.CallSettled, CallID: "refund", By: "ann", Happened: &happened}, {Type: event.TurnResumed}},
		replied(24, "e"), ended(event.Done),
	)
	ctx, s := setUp(t, events)
	rapid.Check(t, func(r *rapid.T) {
		s.Offline = rapid.Bool().Draw(r, "offline")
		at := rapid.IntRange(0, len(events)).Draw(r, "loaded at")
		shown := pageOf(ctx, s, Fold(events[:at], int64(at)))
		live := follow(ctx, r, s, Fold(events[:at], int64(at)))
		for at < len(events) {
			next := rapid.IntRange(at+1, min(at+5, len(events))).Draw(r, "next")
			var batch []*event.Event
			for _, e := range events[at:next] {
				if e.Type == event.Message && e.Reply != 0 {
					batch = append(batch, &event.Event{Type: event.TextDelta, Reply: e.Reply, Text: e.Text})
				}
				batch = append(batch, e)
			}
			shown.apply(encode(r, live, batch...))
			if at = next; events[at-1].Type == event.Message && events[at-1].Reply != 0 {
				continue // in the log, a reply's text and its end are one append
			}
			if want := pageOf(ctx, s, Fold(events[:at], int64(at))); !maps.Equal(shown, want) {
				r.Fatalf("at %d the page is\n%v\nand a reload shows\n%v", at, shown, want)
			}
		}
		if held := len(live.transcript.items) + len(live.transcript.calls); held > 0 {
			r.Fatalf("%d finished items are still in memory", held)
		}
	})
}

func follow(ctx context.Context, t rapid.TB, s Session, shown *Transcript) *Live {
	live, _, err := NewLive(ctx, s, shown)
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func encode(t rapid.TB, live *Live, events ...*event.Event) (change patch) {
	frames, err := live.Encode(events)
	if err == nil {
		err = json.Unmarshal(frames[0], &change)
	}
	if err != nil {
		t.Fatal(err)
	}
	return change
}

func TestARestartVoidsAnUnfinishedReply(t *testing.T) {
	events := script(said("q", 0), []event.Event{{Type: event.TurnResumed}})
	ctx, s := setUp(t, events)
	live, shown := follow(ctx, t, s, Fold(events[:1], 1)), page{}
	shown.apply(encode(t, live, &event.Event{Type: event.TextDelta, Reply: 1, Text: "half"}, &event.Event{Type: event.CallDelta, Reply: 1, Tool: "refund", Text: "{"}))
	if len(shown) != 2 {
		t.Fatalf("want a reply and a draft, got %v", shown)
	}
	if shown.apply(encode(t, live, events[1])); len(shown) != 0 {
		t.Errorf("left on the page: %v", shown)
	}
}

func TestAnInvokeKeepsItsDigits(t *testing.T) {
	const arguments = `{"id":9007199254740993,"amount":0.10}`
	ctx, s := setUp(t, nil)
	frames, err := follow(ctx, t, s, &Transcript{}).Encode([]*event.Event{{Type: event.Invoke, Arguments: jsontext.Value(arguments)}})
	if err != nil || len(frames) != 1 || !strings.Contains(string(frames[0]), arguments) {
		t.Errorf("got %s, %v", frames, err)
	}
}

// A read, a held write that is confirmed, and an answer in twenty deltas, with every event in a batch of its own.
func BenchmarkTurn(b *testing.B) {
	const piece = "The refund **went** through. "
	events := script(said("q", 0), ran("read", policy.L1, 1), replied(1, "")[1:], held(1), ran("refund", policy.L3, 1)[1:],
		replied(9, strings.Repeat(piece, 20)), ended(event.Done))
	events = slices.Insert(events, 9, slices.Repeat([]*event.Event{{Type: event.TextDelta, Reply: 9, Text: piece}}, 20)...)
	ctx, s := setUp(b, events)
	b.ReportAllocs()
	for b.Loop() {
		live := follow(ctx, b, s, &Transcript{})
		for i := range events {
			if _, err := live.Encode(events[i : i+1]); err != nil {
				b.Fatal(err)
			}
		}
	}
}
