package trace

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0) }

func TestWhereFourteenSecondsWent(t *testing.T) {
	events := []*event.Event{
		{Type: event.Message, Role: model.User, At: at(0)},
		{Type: event.CallProposed, CallID: "read", Reply: 1, At: at(4)},
		{Type: event.CallStarted, CallID: "read", At: at(4)}, // while the model still writes
		{Type: event.ReplyFinished, Reply: 1, At: at(5), Round: &event.Round{Began: at(0), FirstPart: at(3), Retries: []model.Retry{{At: at(1), WaitMS: 1000}}}},
		{Type: event.CallProposed, CallID: "write", Reply: 1, At: at(5)},
		{Type: event.ApprovalRequested, CallID: "write", At: at(5)},
		{Type: event.CallFinished, CallID: "read", At: at(7)},
		{Type: event.CallStarted, CallID: "write", At: at(11)},
		{Type: event.CallFinished, CallID: "write", At: at(12)},
		{Type: event.TurnFinished, At: at(14)},
	}
	for i, e := range events {
		e.Seq = int64(i + 1)
	}
	whole := newTurn(Log{First: 1, Last: 10, Events: events}, at(99))
	const s = time.Second
	if got, want := whole.totals(), [...]time.Duration{retrying: 2 * s, starting: s, writing: 2 * s, running: 3 * s, waiting: 4 * s, other: 2 * s}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if len(whole.steps) != 3 || whole.steps[0].reply == nil || whole.steps[2].spent(waiting) != 6*s {
		t.Errorf("the round must come first, and a call keep its own whole wait: %+v", whole.steps)
	}
	if open := newTurn(Log{First: 1, Last: 7, Events: events[:7]}, at(99)); open.totals()[waiting] != 92*s {
		t.Errorf("a call that still waits must count until now: %v", open.totals())
	}
}

func TestTotalsAddUpToTheTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		second := rapid.IntRange(-5, 25)
		spans := rapid.SliceOf(rapid.Custom(func(t *rapid.T) span {
			return span{activity(rapid.IntRange(0, int(waiting)).Draw(t, "activity")), at(second.Draw(t, "from")), at(second.Draw(t, "to"))}
		})).Draw(t, "spans")
		whole := &turn{began: at(0), ended: at(rapid.IntRange(0, 20).Draw(t, "length")), steps: []*step{{spans: spans}}}
		var sum time.Duration
		for _, total := range whole.totals() {
			if sum += total; total < 0 {
				t.Fatalf("a total is negative: %v", whole.totals())
			}
		}
		if sum != whole.length() {
			t.Fatalf("%v is not %v in all", whole.totals(), whole.length())
		}
	})
}
