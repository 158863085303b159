package server

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gorilla/websocket"
	"github.com/labstack/echo/v4"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/inbox"
	"github.com/countersign-dev/countersign/templates/ui"
)

// inboxFrame is what an inbox's socket sends. Each part comes when it has changed.
type inboxFrame struct {
	Count  *int   `json:"count,omitzero"`
	Queue  string `json:"queue,omitzero"`
	CallID string `json:"call_id,omitzero"`
	Call   string `json:"call,omitzero"`
}

// openFrame is the one frame that an inbox's socket takes. Its call_id is the call to draw from now on.
const openFrame orchestrator.CommandType = "open"

// needing counts the calls that a person can do something about.
func needing(u policy.User, lengths map[store.Queue]int) *int {
	if u.Operates() {
		return new(lengths[store.ToDecide] + lengths[store.ToSettle])
	}
	return new(lengths[store.ToDecide])
}

// followInboxCount is the socket behind the number in every page's navigation.
func (s *Server) followInboxCount(c echo.Context) error {
	return s.watchQueues(c, func(ctx context.Context) (inboxFrame, error) {
		lengths, err := s.queueLengths(ctx, ui.User(ctx), store.ToDecide, store.ToSettle)
		return inboxFrame{Count: needing(ui.User(ctx), lengths)}, err
	})
}

func (s *Server) followInbox(c echo.Context) error {
	filter, err := queueFilter(c, store.Queue(c.QueryParam("queue")))
	if err != nil {
		return err
	}
	return s.watchQueues(c, func(ctx context.Context) (frame inboxFrame, err error) {
		filter.Viewer = ui.User(ctx)
		list, err := s.inboxList(ctx, filter)
		if err == nil {
			frame.Count = needing(filter.Viewer, list.Counts)
			frame.Queue, err = markup(ctx, inbox.Queue(list))
		}
		return frame, err
	})
}

func markup(ctx context.Context, component templ.Component) (string, error) {
	var html strings.Builder
	err := component.Render(ctx, &html)
	return html.String(), err
}

// queueWatch keeps one socket's view of the queues current.
type queueWatch struct {
	*socket
	viewer ui.Viewer
	draw   func(context.Context) (inboxFrame, error)
	opens  chan string

	opened             string
	lastList, lastCall []byte
}

func (s *Server) watchQueues(c echo.Context, draw func(context.Context) (inboxFrame, error)) error {
	w := &queueWatch{viewer: s.viewer(c), draw: draw, opens: make(chan string)}
	var err error
	if w.socket, err = s.upgrade(c, []byte("{}")); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.life)
	w.listen(func(_ policy.User, command orchestrator.Command, refused error) {
		if refused == nil && command.Type != openFrame {
			refused = refusal(orchestrator.Invalid, "This socket takes only open frames. Send decisions to /api/calls/CALL_ID/decision.")
		}
		if refused != nil {
			_ = w.write(orchestrator.Frame(command.ID, nil, refused).JSON()) // the next read fails too
			return
		}
		select {
		case w.opens <- command.CallID:
		case <-ctx.Done():
		}
	}, cancel)
	go func() {
		defer cancel()
		if w.run(ctx) != nil && ctx.Err() == nil {
			w.close(websocket.CloseTryAgainLater, "reconnect")
		}
	}()
	return nil
}

const (
	leastRedrawPause = 200 * time.Millisecond
	mostRedrawPause  = 3 * time.Second
	// redrawAnyway catches what no append announces, such as a grant that runs out.
	redrawAnyway = 30 * time.Second
)

func (w *queueWatch) run(ctx context.Context) error {
	var queues, access <-chan struct{}
	var rested time.Time
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-queues:
			queues = nil
			due.Reset(time.Until(rested))
		case <-access:
			access = nil
			due.Reset(time.Until(rested))
		case w.opened = <-w.opens:
			w.lastCall = nil
			err = w.send(ctx, &w.lastCall, w.drawCall)
		case began := <-due.C:
			queues, access = w.server.engine.QueuesChanged(), w.server.store.AccessChanged()
			err = errors.Join(w.send(ctx, &w.lastCall, w.drawCall), w.send(ctx, &w.lastList, w.draw))
			// However busy the queues are, a socket spends a small share of its time on them.
			rested = time.Now().Add(min(max(leastRedrawPause, 20*time.Since(began)), mostRedrawPause))
			due.Reset(redrawAnyway)
		}
		if err != nil {
			return err
		}
	}
}

// send draws a part for the account as it is now, and sends it unless it is as it last was.
func (w *queueWatch) send(ctx context.Context, last *[]byte, draw func(context.Context) (inboxFrame, error)) error {
	now, err := w.recheck()
	if err != nil {
		return err
	}
	w.viewer.User = now.User
	frame, err := draw(ui.With(ctx, w.viewer))
	if err != nil || frame == (inboxFrame{}) {
		return err
	}
	text := tool.JSON(frame)
	if bytes.Equal(text, *last) {
		return nil
	}
	*last = text
	return w.write(text)
}

func (w *queueWatch) drawCall(ctx context.Context) (frame inboxFrame, err error) {
	if w.opened == "" {
		return frame, nil
	}
	shown := inbox.Gone()
	if opened, err := w.server.openCall(ctx, ui.User(ctx), w.opened); err == nil {
		shown = inbox.Call(*opened)
	} else if !errors.Is(err, orchestrator.ErrNotFound) {
		return frame, err
	}
	frame.CallID = w.opened
	frame.Call, err = markup(ctx, shown)
	return frame, err
}
