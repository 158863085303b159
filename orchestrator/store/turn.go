package store

import (
	"context"
	"time"
)

// Turn returns the first seq of the turn that holds a seq, and when that turn began.
func (s *Store) Turn(ctx context.Context, session string, seq int64) (first int64, began time.Time, err error) {
	if first, err = s.turnStart(ctx, session, seq, 0); err != nil {
		return 0, began, err
	}
	// A turn that reports a late outcome opens with the model's reply, which is stored when it ends.
	opening, err := readEvents(ctx, s, 0, `WHERE session_id = ? AND seq >= ? AND type IN ('message', 'reply.finished', 'turn.started', 'turn.finished') ORDER BY seq LIMIT 2`, session, first)
	for i, e := range opening {
		if i == 0 {
			began = e.At
		}
		if e.Round != nil && e.Round.Began.Before(began) {
			began = e.Round.Began
		}
	}
	return first, began, err
}
