// Package inbox draws the calls that need someone, across all chats. web/src/inbox keeps the page live.
package inbox

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Grants is the tab that lists grants in place of a queue.
const Grants store.Queue = "grants"

// Tabs lists the inbox's tabs, in order.
var Tabs = []store.Queue{store.ToDecide, store.AllWaiting, store.ToSettle, Grants}

// List is one page of one tab.
type List struct {
	Filter            store.QueueFilter
	Counts            map[store.Queue]int // of each tab, unfiltered
	Tools, Requesters []string            // what the filter can choose from
	Calls             []card.View
	Next              *store.QueueItem // where the next page begins, if there is one
	Grants            []store.Grant
	Off               []string // the switches that are off
}

// Opened is the call beside the list.
type Opened struct {
	card.View
	Asked *event.Event // the message that led to it, with secrets masked; nil if none did
	// Traceable says that the viewer may see the trace of any turn.
	Traceable bool
}

// query writes a filter as the page's query string.
func query(f store.QueueFilter) string {
	values := url.Values{"queue": {string(f.Queue)}, "tool": {f.Tool}, "requester": {f.Requester}}
	if f.After.CallID != "" {
		cursor, _ := f.After.MarshalText() // it cannot fail
		values.Set("after", string(cursor))
	}
	maps.DeleteFunc(values, func(_ string, value []string) bool { return value[0] == "" })
	return "?" + values.Encode()
}

func (l List) from(ctx context.Context, after store.QueueItem) string {
	l.Filter.After = after
	return ui.URL(ctx, "/inbox"+query(l.Filter))
}

func (l List) filtered() bool { return l.Filter.Tool != "" || l.Filter.Requester != "" }

// withChosen keeps a filter's choice on offer after its last call has gone.
func withChosen(choices []string, chosen string) []string {
	if chosen == "" || slices.Contains(choices, chosen) {
		return choices
	}
	return append(slices.Clip(choices), chosen)
}

func tally(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// standing says why a waiting call is not the viewer's to decide now, as a key; or nothing if it is.
func standing(ctx context.Context, v card.View) string {
	u := ui.User(ctx)
	if slices.Contains(v.Call.Confirms, u.Name) {
		return "confirmed"
	}
	return string(v.Call.Card.Hold.Bars(u, v.Requester))
}
