package store_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func TestTheQueuesAgreeWithThePolicy(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		noError(t, seed.Set("1"))
	}
	// Names that hold one another, or differ by case, or mean something to SQL.
	people := []string{"ann", "an", "Ann", policy.Requester}
	groups := []string{"finance", "fin", "Finance", "%", "财务", "a'b", policy.Requester}
	some := func(names []string) *rapid.Generator[[]string] {
		return rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID)
	}
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		var calls []*event.Call
		owners := map[string]string{}
		for i, owner := range people {
			w, events := newScribe(t, s, fmt.Sprint("s", i), owner), []event.Event{}
			for j := range 20 {
				hold := policy.Hold{Approvers: some(groups).Example(i*100 + j), ExcludeRequester: j%3 == 0}
				events = append(events, heldCall(fmt.Sprintf("s%d-%02d", i, j), hold, time.UnixMilli(5e12), some(people).Example(j*100+i)...)...)
			}
			noError(t, w.write(events...))
			for j := range 20 {
				calls = append(calls, w.calls[fmt.Sprintf("s%d-%02d", i, j)])
				owners[calls[len(calls)-1].ID] = owner
			}
		}
		rapid.Check(t, func(rt *rapid.T) {
			u := policy.User{
				Name: rapid.SampledFrom(people).Draw(rt, "name"), Groups: some(groups).Draw(rt, "groups"),
				Role: rapid.SampledFrom(append(slices.Clone(policy.Roles), "")).Draw(rt, "role"),
			}
			want := map[store.Queue][]string{store.ToDecide: nil, store.AllWaiting: nil}
			for _, c := range calls {
				if c.Card.Hold.Bars(u, owners[c.ID]) == "" && !slices.Contains(c.Confirms, u.Name) {
					want[store.ToDecide] = append(want[store.ToDecide], c.ID)
				}
				if c.VisibleTo(u, owners[c.ID]) {
					want[store.AllWaiting] = append(want[store.AllWaiting], c.ID)
				}
			}
			for queue, ids := range want {
				printsAs(rt, wholeQueue(t, s, store.QueueFilter{Queue: queue, Viewer: u}), ids)
			}
		})
	})
}

// wholeQueue reads page after page, through the cursor's text.
func wholeQueue(t *testing.T, s *store.Store, filter store.QueueFilter) (ids []string) {
	t.Helper()
	length, err := s.QueueLength(t.Context(), filter)
	noError(t, err)
	for len(ids) < length {
		items, err := s.QueueItems(t.Context(), filter, 50)
		noError(t, err)
		printsAs(t, len(items), min(50, length-len(ids)))
		for _, item := range items {
			ids = append(ids, item.CallID)
		}
		cursor, _ := items[len(items)-1].MarshalText()
		noError(t, filter.After.UnmarshalText(cursor))
	}
	return ids
}

func TestACallMovesThroughTheQueues(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		w := newScribe(t, s, "a", "ann")
		operator, stranger := policy.User{Name: "olga", Role: policy.RoleOperator}, policy.User{Name: "bob", Role: policy.RoleUser}
		after := func(want string, events ...event.Event) {
			t.Helper()
			noError(t, w.write(events...))
			waiting, err := s.WaitingCount(t.Context(), "ann", 9)
			noError(t, err)
			printsAs(t, fmt.Sprint(waiting, wholeQueue(t, s, store.QueueFilter{Queue: store.ToDecide, Viewer: operator}),
				wholeQueue(t, s, store.QueueFilter{Queue: store.ToSettle, Viewer: operator})), want)
			printsAs(t, wholeQueue(t, s, store.QueueFilter{Queue: store.ToSettle, Viewer: stranger}), "[]")
		}
		after("1 [a-1] []", heldCall("a-1", policy.Hold{Quorum: 2}, time.Now().Add(2*time.Hour))...)
		after("2 [a-2 a-1] []", heldCall("a-2", policy.Hold{}, time.Now().Add(time.Hour))...)
		after("2 [a-2] []", event.Event{Type: event.ApprovalDecided, CallID: "a-1", Decision: event.Confirm, By: "olga"})
		after("1 [a-2] []", event.Event{Type: event.CallStarted, CallID: "a-1", Level: policy.L3})
		after("1 [a-2] [a-1]", event.Event{Type: event.CallFinished, CallID: "a-1", Status: event.Unknown})
		after("1 [a-2] []", event.Event{Type: event.CallSettled, CallID: "a-1", Happened: new(true)})
		after("0 [] []", event.Event{Type: event.CallFinished, CallID: "a-2", Status: event.Expired})
	})
}
