package trace

import (
	"context"
	"fmt"
	"time"

	"github.com/a-h/templ"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/templates/ui"
	"github.com/countersign-dev/countersign/templates/value"
)

// mostShown is how many bytes of one text a page shows. The whole request is a link away.
const mostShown = 64 << 10

// Page is the trace of a turn.
func Page(log Log) templ.Component { return page(newTurn(log, time.Now())) }

// bar is a rectangle, in percentages of the turn. The page's policy allows no inline style, so bars are SVG.
type bar struct {
	activity activity
	x, width string
	length   time.Duration
}

func (t *turn) bar(a activity, from, length time.Duration) bar {
	const thinnest = 0.4
	share := func(d time.Duration) float64 { return 100 * float64(d) / float64(max(t.length(), 1)) }
	return bar{a, fmt.Sprintf("%.2f%%", min(share(from), 100-thinnest)), fmt.Sprintf("%.2f%%", max(share(length), thinnest)), length}
}

func (t *turn) barsOf(s *step) (bars []bar) {
	for i, span := range s.spans {
		if from, to := t.within(span); to > from || bars == nil && i == len(s.spans)-1 {
			bars = append(bars, t.bar(span.activity, from, to-from))
		}
	}
	return bars
}

func (t *turn) totalBars() (bars []bar) {
	var from time.Duration
	for a, total := range t.totals() {
		if total >= time.Millisecond {
			bars = append(bars, t.bar(activity(a), from, total))
		}
		from += total
	}
	return bars
}

func (t *turn) percent(d time.Duration) string {
	if 100*d < t.length() {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(d)/float64(t.length()))
}

func (l Log) route(seq int64) string { return fmt.Sprintf("/trace/%s/%d", l.Session.ID, seq) }

// json lays out a call's arguments or result, with its secrets masked.
func (l Log) json(callID string, raw jsontext.Value) string {
	return laidOut(l.Displays[callID].Mask(raw))
}

// Request is the body of a request to a model, laid out and with its secrets masked.
func (l Log) Request(body jsontext.Value) string { return l.Mask.Replace(laidOut(body)) }

// laidOut also drops needless escapes, behind which a secret would not be found.
func laidOut(raw jsontext.Value) string {
	plain := raw.Clone()
	_ = plain.Format(jsontext.AllowDuplicateNames(true)) // what is not JSON stays as it is
	return value.Indent(plain)
}

func (l Log) shown(text string) templ.Component {
	return value.Text(value.Clip(l.Mask.Replace(text), mostShown))
}

// answer is what the model said in a round.
func (l Log) answer(reply *event.Event) (text string, calls []*event.Event) {
	for _, e := range l.Events {
		switch {
		case e.Reply != reply.Reply:
		case e.Role == model.Assistant:
			text = e.Text
		case e.Type == event.CallProposed:
			calls = append(calls, e)
		}
	}
	return text, calls
}

func tokens(ctx context.Context, u model.Usage) string {
	text := ui.T(ctx, "trace.tokens_in_out", "In", u.Input, "Out", u.Output)
	if u.Cached > 0 {
		text += " · " + ui.T(ctx, "trace.tokens_cached", "N", u.Cached)
	}
	if u.Reasoning > 0 {
		text += " · " + ui.T(ctx, "trace.tokens_reasoning", "N", u.Reasoning)
	}
	return text
}
