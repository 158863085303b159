package chat

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

// byHand is a light write that a person makes.
func byHand(id, name, arguments string, status event.Status) []event.Event {
	events := ran(id, policy.L2, 0)
	events[0].Tool, events[2].Status = name, status
	events[0].Arguments, events[1].Arguments = jsontext.Value(arguments), jsontext.Value(arguments)
	return events
}

func TestUndoIsOfferedOnlyWhileItApplies(t *testing.T) {
	const offer, order = `data-do="undo"`, `{"order":1,"list":"a"}`
	added := byHand("added", "add", order, event.OK)
	added[2].Undo = &event.Undo{Tool: "remove", Arguments: jsontext.Value(order)}
	undo := func(of string, status event.Status) []event.Event {
		events := byHand("undo", "remove", order, status)
		events[0].Undoes = of
		return events
	}
	settled := func(happened bool) []event.Event {
		return append(undo("added", event.Unknown), event.Event{Type: event.CallSettled, CallID: "undo", Happened: &happened})
	}
	for name, tt := range map[string]struct {
		later   []event.Event
		offered bool
		badge   string
	}{
		"undone":                   {undo("added", event.OK), false, "Undone"},
		"the undo failed":          {undo("added", event.Errored), true, ""},
		"the undo is in doubt":     {undo("added", event.Unknown), false, "May have been undone"},
		"found to have happened":   {settled(true), false, "Undone"},
		"found not to have":        {settled(false), true, ""},
		"reversed without Undo":    {byHand("b", "remove", `{"list":"a","order":1}`, event.OK), false, ""},
		"another order is removed": {byHand("b", "remove", `{"order":2,"list":"a"}`, event.OK), true, ""},
		"its twin is undone":       {undo("twin", event.OK), true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			events := script(added, tt.later)
			ctx, s := setUp(t, events)
			scrolledBack, err := s.Earlier(ctx, store.Window{Events: events[:3], First: 1, Last: 3})
			if err != nil {
				t.Fatal(err)
			}
			patched := pageOf(ctx, s, Fold(events[:3], 3))
			patched.apply(encode(t, follow(ctx, t, s, Fold(events[:3], 3)), events[3:]...))
			for how, shown := range map[string]page{
				"loaded": pageOf(ctx, s, Fold(events, int64(len(events)))), "scrolled back to": pageOf(ctx, s, scrolledBack), "live": patched,
			} {
				if receipt := shown[placeOf(1)]; strings.Contains(receipt, offer) != tt.offered || !strings.Contains(receipt, tt.badge) {
					t.Errorf("%s: %s", how, receipt)
				}
			}
		})
	}
}

func TestACardPointsOutCallsFromAnyEarlierTurn(t *testing.T) {
	earlier := slices.Concat(byHand("old", "refund", `{"order_id":"77","amount":5}`, event.OK), ended(event.Done))
	var notes []event.Event
	for i := range 40 {
		notes = append(notes, byHand(strconv.Itoa(i), "note", "{}", event.OK)...)
	}
	events := script(earlier, notes, held(0))
	before, last := len(events)-2, int64(len(events))
	ctx, s := setUp(t, events)
	for name, from := range map[string]int{"long loaded": 0, "never loaded": len(earlier)} {
		patched := page{}
		live := follow(ctx, t, s, Fold(events[from:before], int64(before)))
		patched.apply(encode(t, live, events[before:]...))
		for _, shown := range []page{patched, pageOf(ctx, s, Fold(events[from:], last))} {
			if card := shown[placeOf(last-1)]; strings.Count(card, "Refund 5 on order 77") != 1 {
				t.Errorf("%s: %s", name, card)
			}
		}
		if held := len(live.transcript.writes); held > 20 {
			t.Errorf("%s: %d writes are in memory", name, held)
		}
	}
}
