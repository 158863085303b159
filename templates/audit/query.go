// Package audit draws the audit record: its calls, one call's whole story, the changes, and the charts.
package audit

import (
	"context"
	"net/url"
	"strconv"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Query is the search form as it was sent.
type Query struct {
	Text   string       `query:"q"`
	Tool   string       `query:"tool"`
	Person string       `query:"person"`
	Status event.Status `query:"status"`
	Level  policy.Level `query:"level"`
	From   string       `query:"from"`
	To     string       `query:"to"`
	Offset int          `query:"offset"` // of the dates' time zone, in minutes east of UTC
	Next   int64        `query:"next"`
}

func (q Query) filtered() bool {
	q.Offset, q.Next = 0, 0
	return q != Query{}
}

// url is a route with the same filters, at a place in the list.
func (q Query) url(ctx context.Context, route string, next int64) string {
	values := url.Values{}
	for name, value := range map[string]string{
		"q": q.Text, "tool": q.Tool, "person": q.Person, "status": string(q.Status), "level": string(q.Level), "from": q.From, "to": q.To,
	} {
		if value != "" {
			values.Set(name, value)
		}
	}
	if q.From+q.To != "" {
		values.Set("offset", strconv.Itoa(q.Offset))
	}
	if next != 0 {
		values.Set("next", strconv.FormatInt(next, 10))
	}
	return (&url.URL{Path: ui.URL(ctx, route), RawQuery: values.Encode()}).String()
}

var statuses = []event.Status{
	event.Waiting, event.Running, event.OK, event.Errored, event.Rejected, event.Denied,
	event.Invalid, event.Expired, event.Cancelled, event.Unknown,
}

func viewOf(r store.CallRecord) card.View {
	call := *r.Call
	call.Arguments = r.Mask().Arguments(r.Arguments)
	v := card.View{Call: &call, Requester: r.Requester}
	if r.Definition != "" {
		v.Tool = r.Defined
	}
	return v
}

func callURL(ctx context.Context, id string) string { return ui.URL(ctx, "/audit/"+id) }

// worded is the translation of prefix and name, or else the name as it is.
func worded(ctx context.Context, prefix, name string) string {
	if !ui.Has(ctx, prefix+name) {
		return name
	}
	return ui.T(ctx, prefix+name)
}
