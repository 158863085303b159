package store

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Session implements orchestrator.Store.
func (s *Store) Session(ctx context.Context, id string) (orchestrator.Session, error) {
	head := orchestrator.Session{ID: id}
	var elsewhere int64
	err := one(ctx, s, []any{&head.Owner, &head.Title, instant{&head.Active}, &head.Seq, &head.Hash, &head.Floor, &head.Deleted, &head.Working, &elsewhere},
		`SELECT owner, title, active, seq, hash, floor_seq, deleted, node IS NOT NULL,
			CASE WHEN node IS NULL OR node = ? THEN 0 WHEN `+s.dialect.alive+` THEN node ELSE 0 END
		FROM sessions WHERE id = ? AND owner <> ''`, s.node, id)
	if elsewhere != 0 {
		head.Node = strconv.FormatInt(elsewhere, 10)
	}
	return head, err
}

// Events implements orchestrator.Store.
func (s *Store) Events(ctx context.Context, session string, after int64) ([]*event.Event, error) {
	const mostBytes = 4 << 20
	return readEvents(ctx, s, mostBytes, `WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT 500`, session, after)
}

// Event returns one event.
func (s *Store) Event(ctx context.Context, session string, seq int64) (*event.Event, error) {
	events, err := readEvents(ctx, s, 0, `WHERE session_id = ? AND seq = ?`, storable(session), seq)
	if err == nil && len(events) == 0 {
		err = orchestrator.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return events[0], nil
}

// readEvents reads the events that a clause selects, stopping after mostBytes unless that is 0.
func readEvents(ctx context.Context, q querier, mostBytes int, clause string, args ...any) (events []*event.Event, err error) {
	size := 0
	err = each(ctx, q, func(rows *sql.Rows) error {
		var body, private []byte
		if err := rows.Scan(&body, &private); err != nil {
			return err
		}
		e, err := event.Decode(body, private)
		if err != nil {
			return fmt.Errorf("a stored event cannot be read; run countersign audit verify: %w", err)
		}
		if events, size = append(events, e), size+len(body); mostBytes > 0 && size > mostBytes {
			return errEnough
		}
		return nil
	}, `SELECT body, private FROM events `+clause, args...)
	return events, err
}

// Due implements orchestrator.Store. Nodes that wake the same session at once are fenced by its seq.
func (s *Store) Due(ctx context.Context, now time.Time, most int) ([]string, error) {
	due, err := column[string](ctx, s, `SELECT id FROM sessions WHERE node IS NOT NULL AND CASE WHEN node = ? THEN FALSE ELSE NOT `+s.dialect.alive+` END LIMIT ?`, s.node, most)
	if err != nil {
		return nil, err
	}
	expired, err := column[string](ctx, s, `SELECT call_id FROM queue WHERE status = 'waiting' AND due <= ? ORDER BY due LIMIT ?`, now.UnixMilli(), most-len(due))
	for _, id := range expired {
		due = append(due, event.SessionOf(id))
	}
	return due, err
}

// HasClientID implements orchestrator.Store.
func (s *Store) HasClientID(ctx context.Context, session, id string) (bool, error) {
	seqs, err := column[int64](ctx, s, `SELECT seq FROM events WHERE session_id = ? AND client_id = ?`, session, id)
	return len(seqs) > 0, err
}

// Definition implements orchestrator.Store.
func (s *Store) Definition(ctx context.Context, hash string) (body []byte, err error) {
	err = one(ctx, s, []any{&body}, `SELECT body FROM definitions WHERE hash = ?`, hash)
	return body, err
}

// TokensUsed implements orchestrator.Store.
func (s *Store) TokensUsed(ctx context.Context, user string, day time.Time) (tokens int, err error) {
	err = one(ctx, s, []any{&tokens}, `SELECT tokens FROM token_use WHERE user_name = ? AND day = ?`, user, dayOf(day))
	return tokens, ignoreNotFound(err)
}

// Call folds one call from the log, and names its requester. The caller checks VisibleTo.
func (s *Store) Call(ctx context.Context, id string) (call *event.Call, requester string, err error) {
	head, err := s.Session(ctx, event.SessionOf(id))
	if err == nil {
		call, err = foldCall(ctx, s, storable(id), 0, head.Seq)
	}
	return call, head.Owner, err
}

func foldCall(ctx context.Context, q querier, id string, first, last int64) (*event.Call, error) {
	events, err := readEvents(ctx, q, 0, `WHERE session_id = ? AND seq BETWEEN ? AND ? AND call_id = ? ORDER BY seq`, event.SessionOf(id), first, last, id)
	if err != nil {
		return nil, err
	}
	if len(events) == 0 || events[0].Erased {
		return nil, orchestrator.ErrNotFound
	}
	call := &event.Call{}
	for _, e := range events {
		call.Apply(e)
	}
	return call, nil
}
