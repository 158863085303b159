package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// lookups is the world of one step. A look-up that fails voids the step.
type lookups struct {
	session *session
	err     error
	owner   *policy.User
	box     *toolbox
}

func (w *lookups) note(err error) {
	if err != nil && w.err == nil {
		w.err = err
	}
}

func (w *lookups) store() Store { return w.session.engine.config.Store }

func (w *lookups) newCallID() string { return event.NewCallID(w.session.id) }

func (w *lookups) user(name string) policy.User {
	if w.owner != nil && w.owner.Name == name {
		return *w.owner
	}
	u, err := w.store().User(context.Background(), name)
	if errors.Is(err, ErrNotFound) {
		u, err = policy.User{Name: name}, nil
	}
	if w.note(err); name == w.session.head.Owner {
		w.owner = &u
	}
	return u
}

func (w *lookups) tools() toolbox {
	if w.box == nil {
		e := w.session.engine
		w.box = &toolbox{user: w.user(w.session.head.Owner), server: e.config.Tools.Tools()}
		pages, err := e.pagesOf(context.Background(), w.session.id)
		w.note(err)
		for _, p := range pages {
			w.box.pages = append(w.box.pages, p.tools)
		}
	}
	return *w.box
}

func (w *lookups) waiting() int {
	n, err := w.store().WaitingCount(context.Background(), w.session.head.Owner, w.session.engine.config.Limits.PendingPerUser)
	w.note(err)
	return n
}

func (w *lookups) tokensToday() int {
	n, err := w.store().TokensUsed(context.Background(), w.session.head.Owner, time.Now())
	w.note(err)
	return n
}

// prepare gives an order what its step cannot fetch. It reports whether that has settled the order.
func (w *lookups) prepare(o *order) (settled bool, refusal error) {
	s, ctx := w.session, context.Background()
	if o.forwarded && !s.owned {
		return true, errMoved
	}
	if o.by.Name != s.head.Owner {
		return false, nil
	}
	if live := s.stream.Load(); live != nil && (o.Type == Stop || o.Type == Delete) {
		o.cut = live.soFar()
	}
	if o.startsWork() && o.ID != "" && s.state.floor > 0 {
		seen, err := w.store().HasClientID(ctx, s.id, o.ID)
		if w.note(err); seen {
			return true, nil
		}
	}
	o.attachments = nil
	for _, id := range o.Attachments {
		attachment, _, err := w.store().Attachment(ctx, s.id, id)
		if errors.Is(err, ErrNotFound) {
			return true, Refuse(Invalid, "", "This chat has no attachment %.80q. Upload the file again.", id)
		}
		w.note(err)
		o.attachments = append(o.attachments, attachment)
	}
	return false, nil
}
