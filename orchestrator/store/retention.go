package store

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// retentionActor is who the record names for a retention run.
const retentionActor = "(retention)"

// retention is one run.
type retention struct {
	*Store
	before   time.Time
	recorded bool
}

// EraseBefore erases what chats held before a time: whole turns, up to the first that has a call that
// is open or unsettled. Hashes stay, so the record still verifies, and a run that erases anything is
// itself recorded. Changed is told of each session that loses events.
func (s *Store) EraseBefore(ctx context.Context, before time.Time, changed func(session string)) error {
	if err := s.catchUp(ctx, ""); err != nil {
		return err
	}
	r := &retention{Store: s, before: before.UTC().Truncate(time.Millisecond)}
	for after := int64(0); ; {
		old, err := list(ctx, s, func(e *entry) []any { return []any{&e.id, &e.session} },
			`SELECT id, session_id FROM entries WHERE id > ? AND id < ? AND session_id <> ? ORDER BY id LIMIT 500`, after, firstID(before), Administration)
		if err != nil {
			return err
		}
		if len(old) == 0 {
			return r.eraseAttachments(ctx)
		}
		seen := map[string]bool{}
		for _, e := range old {
			if after = e.id; !seen[e.session] {
				seen[e.session] = true
				if err := r.eraseSession(ctx, e.session, changed); err != nil {
					return err
				}
			}
		}
	}
}

// record comes before the first erasure. The cut-off is signed, so a forged run explains nothing.
func (r *retention) record(ctx context.Context) error {
	if r.recorded {
		return nil
	}
	r.recorded = true
	return r.addCheckpoint(ctx, func(t *tx) (checkpoint, error) {
		next, err := r.nextCheckpoint(t)
		if next.ErasedBefore = later(next.ErasedBefore, r.before); err != nil {
			return next, err
		}
		return next, t.recordChange(retentionActor, "retention.run", r.before.Format(time.RFC3339), nil)
	})
}

// eraseSession cuts only where no call is open, so that what remains still folds.
func (r *retention) eraseSession(ctx context.Context, session string, changed func(string)) error {
	const batch = 200
	var seq, indexed, restsAt int64
	err := one(ctx, r, []any{&seq, &indexed, &restsAt}, `SELECT erased_seq, indexed_seq, CASE WHEN node IS NULL THEN seq ELSE 0 END FROM sessions WHERE id = ?`, session)
	var whole, turn []*event.Event
	open := map[string]bool{}
	for more := true; more && err == nil; {
		var events []*event.Event
		if events, err = r.Events(ctx, session, seq); err != nil {
			break
		}
		more = len(events) > 0
		for _, e := range events {
			if !e.At.Before(r.before) || e.Seq > indexed || e.Type == event.GrantCreated && e.ExpiresAt.After(time.Now()) {
				more = false
				break
			}
			switch seq, turn = e.Seq, append(turn, e); {
			case e.Type == event.CallProposed && !e.Erased:
				open[e.CallID] = true
			case e.Type == event.CallFinished && e.Status != event.Unknown, e.Type == event.CallSettled:
				delete(open, e.CallID)
			}
			if len(open) == 0 && (e.Type == event.TurnFinished || e.Seq == restsAt) {
				whole, turn = append(whole, turn...), nil
			}
		}
		if len(whole) >= batch || !more && len(whole) > 0 {
			err, whole = r.eraseEvents(ctx, whole), nil
			changed(session)
		}
	}
	return err
}

func (r *retention) eraseEvents(ctx context.Context, events []*event.Event) error {
	if err := r.record(ctx); err != nil {
		return err
	}
	session, cut := events[0].Session, events[len(events)-1].Seq
	return r.writeAside(ctx, func(t *tx) error {
		if moved, err := t.change(`UPDATE sessions SET erased_seq = ? WHERE id = ? AND erased_seq < ?`, cut, session, cut); !moved {
			return err // another node has
		}
		if err := t.dropEntries(session, cut); err != nil {
			return err
		}
		if err := t.retitle(events); err != nil {
			return err
		}
		return t.erase(events)
	})
}

func (t *tx) dropEntries(session string, upTo int64) error {
	dropped, err := list(t.ctx, t, entryFields, `DELETE FROM entries WHERE session_id = ? AND seq <= ? RETURNING `+entryColumns, session, upTo)
	if err != nil {
		return err
	}
	sums := tallies{}
	for _, e := range dropped {
		sums.add(e, -1)
		if err := t.exec(`DELETE FROM words WHERE rowid = ?`, e.id); err != nil {
			return err
		}
	}
	return t.addTallies(sums)
}

// retitle takes a chat with nothing left off its owner's list, and replaces a title that quotes erased text.
func (t *tx) retitle(erased []*event.Event) error {
	session, cut := erased[0].Session, erased[len(erased)-1].Seq
	if emptied, err := t.change(`UPDATE sessions SET title = '', active = 0 WHERE id = ? AND seq = ?`, session, cut); err != nil || emptied {
		return err
	}
	var title string
	if err := one(t.ctx, t, []any{&title}, `SELECT title FROM sessions WHERE id = ?`, session); err != nil {
		return err
	}
	titles := func(e *event.Event) bool { return e.Role == model.User || e.Type == event.CallProposed && e.By != "" }
	if !slices.ContainsFunc(erased, func(e *event.Event) bool { return titles(e) && titleOf(e) == title }) {
		return nil
	}
	kept, err := readEvents(t.ctx, t, 0, `WHERE session_id = ? AND seq > ? AND type IN ('message', 'call.proposed') ORDER BY seq LIMIT 20`, session, cut)
	if title = ""; slices.ContainsFunc(kept, titles) {
		title = titleOf(kept[slices.IndexFunc(kept, titles)])
	}
	if err != nil {
		return err
	}
	return t.exec(`UPDATE sessions SET title = ? WHERE id = ?`, title, session)
}

// eraseAttachments removes old files that no remaining message names, sent once or never.
func (r *retention) eraseAttachments(ctx context.Context) error {
	for after := [2]string{}; ; {
		unnamed, err := list(ctx, r, func(key *[2]string) []any { return []any{&key[0], &key[1]} },
			`SELECT session_id, id FROM attachments WHERE (session_id, id) > (?, ?) AND created < ? AND NOT EXISTS (
				SELECT 1 FROM events WHERE events.session_id = attachments.session_id AND type = 'message' AND body LIKE '%' || attachments.id || '%')
			ORDER BY session_id, id LIMIT 100`, after[0], after[1], r.before.UnixMilli())
		if err != nil || len(unnamed) == 0 {
			return err
		}
		if err := r.record(ctx); err != nil {
			return err
		}
		for _, after = range unnamed {
			if err := r.write(ctx, func(t *tx) error {
				return t.exec(`DELETE FROM attachments WHERE session_id = ? AND id = ?`, after[0], after[1])
			}); err != nil {
				return err
			}
		}
	}
}
