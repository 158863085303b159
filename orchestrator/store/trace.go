package store

import (
	"context"
	"math"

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

// ProposedCall folds the call that one of Proposals began.
func (s *Store) ProposedCall(ctx context.Context, proposal *event.Event) (*event.Call, error) {
	return s.callBetween(ctx, proposal.CallID, proposal.Seq, math.MaxInt64)
}
