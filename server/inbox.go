package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/inbox"
)

// inboxRoutes only show things. The page decides through the API.
func (s *Server) inboxRoutes(e *echo.Echo) {
	e.GET("/inbox", s.showInbox, s.signedIn)
	e.GET("/inbox/:call", s.showInbox, s.signedIn)
	e.GET("/inbox/live", s.followInbox, s.signedIn)
	e.GET("/inbox/count", s.followInboxCount, s.signedIn)
}

const (
	inboxPageSize = 50
	inboxChoices  = 500 // in each filter
)

func (s *Server) showInbox(c echo.Context) error {
	ctx, u, tab := c.Request().Context(), userOf(c), store.ToDecide
	if !u.Acts() {
		tab = store.AllWaiting
	}
	var opened *inbox.Opened
	if id := c.Param("call"); id != "" {
		var err error
		if opened, err = s.openCall(ctx, u, id); err != nil {
			return err
		}
		if opened.Call.Unsettled() {
			tab = store.ToSettle
		}
	}
	filter, err := queueFilter(c, cmp.Or(store.Queue(c.QueryParam("queue")), tab))
	if err != nil {
		return err
	}
	list, err := s.inboxList(ctx, filter)
	if err != nil {
		return err
	}
	return s.render(c, http.StatusOK, inbox.Page(list, opened))
}

// queueFilter reads the query parameters that select from a queue.
func queueFilter(c echo.Context, queue store.Queue) (store.QueueFilter, error) {
	filter := store.QueueFilter{Queue: queue, Viewer: userOf(c), Tool: c.QueryParam("tool"), Requester: c.QueryParam("requester")}
	if !slices.Contains(inbox.Tabs, queue) {
		return filter, refusal(orchestrator.Invalid, "queue must be one of %q.", inbox.Tabs)
	}
	if after := c.QueryParam("after"); after != "" && filter.After.UnmarshalText([]byte(after)) != nil {
		return filter, refusal(orchestrator.Invalid, "after must be the next of an earlier answer.")
	}
	return filter, nil
}

func (s *Server) inboxList(ctx context.Context, filter store.QueueFilter) (l inbox.List, err error) {
	l.Filter, l.Off = filter, s.switchedOffFor(filter.Viewer)
	if l.Counts, err = s.queueLengths(ctx, filter.Viewer, store.ToDecide, store.AllWaiting, store.ToSettle); err != nil {
		return l, err
	}
	l.Grants, err = s.store.Grants(ctx, filter.Viewer, "")
	if l.Counts[inbox.Grants] = len(l.Grants); err != nil || filter.Queue == inbox.Grants {
		return l, err
	}
	if l.Tools, l.Requesters, err = s.store.QueueChoices(ctx, filter, inboxChoices); err != nil {
		return l, err
	}
	l.Calls, l.Next, err = s.queuePage(ctx, filter, inboxPageSize)
	return l, err
}

func (s *Server) queueLengths(ctx context.Context, u policy.User, queues ...store.Queue) (lengths map[store.Queue]int, err error) {
	lengths = map[store.Queue]int{}
	for _, queue := range queues {
		if lengths[queue], err = s.store.QueueLength(ctx, store.QueueFilter{Queue: queue, Viewer: u}); err != nil {
			return nil, err
		}
	}
	return lengths, nil
}

// queuePage reads so many calls of a queue and, if there are more, the cursor for those.
func (s *Server) queuePage(ctx context.Context, filter store.QueueFilter, size int) (calls []card.View, next *store.QueueItem, err error) {
	items, err := s.store.QueueItems(ctx, filter, size+1)
	if err != nil {
		return nil, nil, err
	}
	if len(items) > size {
		items, next = items[:size], &items[size-1]
	}
	for _, item := range items {
		v := card.View{Requester: item.Requester}
		if v.Call, err = s.store.QueuedCall(ctx, item); errors.Is(err, orchestrator.ErrNotFound) {
			continue
		} else if err == nil {
			v.Tool, err = s.engine.Definition(ctx, v.Call.Definition)
		}
		if err != nil {
			return nil, nil, err
		}
		calls = append(calls, v)
	}
	return calls, next, nil
}

// openCall gathers what an approver is shown: the call, its like in the same chat, and the one message that led to it.
func (s *Server) openCall(ctx context.Context, u policy.User, id string) (_ *inbox.Opened, err error) {
	o := inbox.Opened{Traceable: tracesAll(u)}
	if o.View, err = s.callView(ctx, u, id); err != nil {
		return nil, err
	}
	proposals, err := s.store.Proposals(ctx, event.SessionOf(id))
	if err != nil {
		return nil, err
	}
	alike := slices.DeleteFunc(slices.Clone(proposals), func(e *event.Event) bool { return e.Tool != o.Call.Tool || e.CallID == id })
	if o.Others, err = s.store.ProposedCalls(ctx, alike[max(len(alike)-card.MostOthers, 0):]); err != nil {
		return nil, err
	}
	o.Asked, err = s.askedFor(ctx, o.Call, proposals)
	return &o, err
}
