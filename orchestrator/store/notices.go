package store

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Occasion is a reason for a notice.
type Occasion string

// The occasions.
const (
	CallWaits      Occasion = "waiting"  // a call needs a decision
	CallExpires    Occasion = "expiring" // its deadline is near
	OutcomeUnknown Occasion = "unknown"  // a write may or may not have happened
)

// Subscriptions lists, for each occasion, the targets that are to be told. A target is any name that
// stays the same across restarts and nodes.
type Subscriptions map[Occasion][]string

// Notice is something that one target has yet to be told.
type Notice struct {
	Target   string
	CallID   string
	Occasion Occasion
	Seq      int64 // the call's last event when the notice was written
	Attempts int   // the one under way included
	firstSeq int64
}

// addNotices writes the notices that an append gives rise to. Whether one is still worth sending is
// judged when it is due.
func (t *tx) addNotices(subscriptions Subscriptions, a *orchestrator.Append) error {
	if len(subscriptions) == 0 {
		return nil
	}
	for _, c := range a.Queued {
		occasions, err := t.occasions(c, a.After)
		if err != nil {
			return err
		}
		for occasion, due := range occasions {
			for _, target := range subscriptions[occasion] {
				err := t.exec(`INSERT INTO notices (target, call_id, occasion, seq, first_seq, due) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
					target, c.ID, string(occasion), c.LastSeq, c.Proposal.Seq, due.UnixMilli())
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// occasions says what has newly become of a call since a seq, and when to tell of it.
func (t *tx) occasions(c *event.Call, since int64) (map[Occasion]time.Time, error) {
	switch {
	case c.Unsettled() && c.End.Seq > since:
		return map[Occasion]time.Time{OutcomeUnknown: c.End.At}, nil
	case c.Status != event.Waiting || c.Card.Seq <= since:
		return nil, nil
	case c.FirstCard.Seq > since:
		warning := min(time.Hour, c.Card.ExpiresAt.Sub(c.Card.At)/4)
		return map[Occasion]time.Time{CallWaits: c.Card.At, CallExpires: c.Card.ExpiresAt.Add(-warning)}, nil
	}
	before, err := foldCall(t.ctx, t, c.ID, c.Proposal.Seq, since)
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	lapsed := slices.ContainsFunc(before.Confirms, func(name string) bool { return !slices.Contains(c.Confirms, name) })
	if lapsed || !before.Card.Hold.Equal(*c.Card.Hold) {
		return map[Occasion]time.Time{CallWaits: c.Card.At}, nil
	}
	return nil, nil
}

// ClaimNotices takes some of a target's notices that are due. Nobody else gets them until the lease ends.
func (s *Store) ClaimNotices(ctx context.Context, target string, most int, lease time.Duration) (claimed []Notice, err error) {
	now := time.Now()
	// Looking first spares an idle server a synced write.
	if due, err := column[int64](ctx, s, `SELECT due FROM notices WHERE target = ? AND due <= ? LIMIT 1`, target, now.UnixMilli()); len(due) == 0 {
		return nil, err
	}
	locking := ""
	if s.dialect.numbered {
		locking = " FOR UPDATE SKIP LOCKED"
	}
	var taken []Notice // the writer may still fill this in after a closing store has given up on it
	err = s.write(ctx, func(t *tx) (err error) {
		taken, err = list(ctx, t, func(n *Notice) []any {
			return []any{&n.Target, &n.CallID, &n.Occasion, &n.Seq, &n.firstSeq, &n.Attempts}
		}, `WITH taken AS MATERIALIZED (SELECT call_id, occasion, seq FROM notices WHERE target = ? AND due <= ? ORDER BY due LIMIT ?`+locking+`)
			UPDATE notices SET due = ?, attempts = attempts + 1 WHERE target = ? AND (call_id, occasion, seq) IN (SELECT call_id, occasion, seq FROM taken)
			RETURNING target, call_id, occasion, seq, first_seq, attempts`, target, now.UnixMilli(), most, now.Add(lease).UnixMilli(), target)
		return err
	})
	if err != nil {
		return nil, err
	}
	return taken, nil
}

// NoticedCall folds a notice's call as it stood when the notice was written, and as it stands now.
func (s *Store) NoticedCall(ctx context.Context, n Notice) (then, now *event.Call, err error) {
	if then, err = foldCall(ctx, s, n.CallID, n.firstSeq, n.Seq); err == nil {
		now, err = foldCall(ctx, s, n.CallID, n.firstSeq, math.MaxInt64)
	}
	return then, now, err
}

const sameNotice = ` WHERE target = ? AND call_id = ? AND occasion = ? AND seq = ?`

// PostponeNotice sets the time of a claimed notice's next attempt.
func (s *Store) PostponeNotice(ctx context.Context, n Notice, until time.Time) error {
	return s.write(ctx, func(t *tx) error {
		return t.exec(`UPDATE notices SET due = ?`+sameNotice+` AND attempts = ?`, until.UnixMilli(), n.Target, n.CallID, string(n.Occasion), n.Seq, n.Attempts)
	})
}

// RemoveNotice forgets a notice that was delivered or given up.
func (s *Store) RemoveNotice(ctx context.Context, n Notice) error {
	return s.write(ctx, func(t *tx) error {
		return t.exec(`DELETE FROM notices`+sameNotice, n.Target, n.CallID, string(n.Occasion), n.Seq)
	})
}

// RemoveNoticesDueBefore forgets old notices, such as those of a target that is no longer configured.
func (s *Store) RemoveNoticesDueBefore(ctx context.Context, before time.Time) error {
	return s.write(ctx, func(t *tx) error { return t.exec(`DELETE FROM notices WHERE due < ?`, before.UnixMilli()) })
}
