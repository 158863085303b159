package store

import (
	"context"
	"database/sql"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

// WholeTurn reads the turn that holds a seq. Its Events also hold, in order, the earlier and later
// events of every call that it touches.
func (s *Store) WholeTurn(ctx context.Context, head orchestrator.Session, seq int64) (w Window, err error) {
	if seq < 1 || seq > head.Seq {
		return w, orchestrator.ErrNotFound
	}
	if w.First, err = s.turnStart(ctx, head.ID, seq, 0); err != nil {
		return w, err
	}
	w.Last = head.Seq
	err = one(ctx, s, []any{&w.Last}, `SELECT seq FROM events WHERE session_id = ? AND seq >= ? AND type = 'turn.finished' ORDER BY seq LIMIT 1`, head.ID, seq)
	if ignoreNotFound(err) != nil {
		return w, err
	}
	w.Events, err = readEvents(ctx, s, 0, `WHERE session_id = ? AND (seq BETWEEN ? AND ? OR call_id IN (
		SELECT call_id FROM events WHERE session_id = ? AND seq BETWEEN ? AND ?)) ORDER BY seq`, head.ID, w.First, w.Last, head.ID, w.First, w.Last)
	return w, err
}

// Proposals lists a session's call.proposed events, oldest first.
func (s *Store) Proposals(ctx context.Context, session string) ([]*event.Event, error) {
	return readEvents(ctx, s, 0, `WHERE session_id = ? AND type = 'call.proposed' AND erased_hash IS NULL ORDER BY seq`, session)
}

// ProposedCalls folds the calls that some of Proposals began, in one pass over the log.
func (s *Store) ProposedCalls(ctx context.Context, proposals []*event.Event) (calls []*event.Call, err error) {
	if len(proposals) == 0 {
		return nil, nil
	}
	byID := map[string]*event.Call{}
	for _, proposal := range proposals {
		byID[proposal.CallID] = &event.Call{}
		calls = append(calls, byID[proposal.CallID])
	}
	return calls, each(ctx, s, func(rows *sql.Rows) error {
		var id string
		var body []byte
		if err := rows.Scan(&id, &body); err != nil || byID[id] == nil {
			return err
		}
		e, err := event.Decode(body, nil)
		if err == nil {
			byID[id].Apply(e)
		}
		return err
	}, `SELECT call_id, body FROM events WHERE session_id = ? AND seq >= ? AND call_id IS NOT NULL ORDER BY seq`, proposals[0].Session, proposals[0].Seq)
}
