package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// names writes a list so that SQL can look for one member.
func names(list ...string) string {
	if len(list) == 0 {
		return ""
	}
	return "\n" + strings.Join(list, "\n") + "\n"
}

// has is a condition on a column written by names, for an argument written by names.
func has(column string) string { return "replace(" + column + ", ?, '') <> " + column }

func (t *tx) enqueue(requester string, c *event.Call) error {
	var due time.Time
	var hold policy.Hold
	switch {
	case c.Status == event.Waiting:
		due, hold = c.Card.ExpiresAt, *c.Card.Hold
	case c.Unsettled():
		due = c.End.At
	default:
		return t.exec(`DELETE FROM queue WHERE call_id = ?`, c.ID)
	}
	barred := ""
	if hold.ExcludeRequester {
		barred = requester
	}
	return t.exec(`INSERT INTO queue (call_id, status, due, requester, tool, approvers, barred, confirms, first_seq, last_seq)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (call_id) DO UPDATE SET status = excluded.status, due = excluded.due,
		approvers = excluded.approvers, barred = excluded.barred, confirms = excluded.confirms, last_seq = excluded.last_seq`,
		c.ID, string(c.Status), due.UnixMilli(), requester, c.Tool, names(hold.Approvers...), barred, names(c.Confirms...), c.Proposal.Seq, c.LastSeq)
}

// WaitingCount implements orchestrator.Store.
func (s *Store) WaitingCount(ctx context.Context, user string, most int) (n int, err error) {
	err = one(ctx, s, []any{&n}, `SELECT count(*) FROM (SELECT 1 FROM queue WHERE requester = ? AND status = 'waiting' LIMIT ?) AS waiting`, user, most)
	return n, err
}

// WaitingSessions lists the sessions that have a waiting call, some at a time, in order after one.
func (s *Store) WaitingSessions(ctx context.Context, after string, most int) ([]string, error) {
	ids, err := column[string](ctx, s, `SELECT call_id FROM queue WHERE call_id > ? AND status || '' = 'waiting' ORDER BY call_id LIMIT ?`, after+".", most)
	for i, id := range ids {
		ids[i] = event.SessionOf(id)
	}
	return slices.Compact(ids), err
}

// Queue is a list of calls that need someone.
type Queue string

// The queues, as one viewer sees them.
const (
	ToDecide   Queue = "decide"  // the viewer may decide them and has not confirmed them
	AllWaiting Queue = "waiting" // every waiting call that the viewer may see
	ToSettle   Queue = "unknown" // their outcome is unknown
)

// QueueFilter selects from a queue. Tool, Requester and After are optional.
type QueueFilter struct {
	Queue     Queue
	Viewer    policy.User
	Tool      string
	Requester string
	After     QueueItem // the last item of the previous page
}

// QueueItem is a call's place in a queue.
type QueueItem struct {
	CallID    string
	Tool      string
	Requester string
	Due       time.Time // when it expires, or when its outcome became unknown
	FirstSeq  int64
	LastSeq   int64 // changes whenever the call does
}

func (f QueueFilter) where() (string, []any) {
	u := f.Viewer
	// This repeats policy.Hold.Bars in SQL; a property test holds the two together.
	entitled, args := "FALSE", []any{}
	if u.Operates() {
		entitled = "approvers = ''"
	}
	if u.Acts() {
		entitled, args = entitled+" OR requester = ? AND "+has("approvers"), append(args, u.Name, names(policy.Requester))
		for _, group := range u.Groups {
			if group != policy.Requester {
				entitled, args = entitled+" OR "+has("approvers"), append(args, names(group))
			}
		}
	}
	entitled, args = "barred <> ? AND ("+entitled+")", append([]any{u.Name}, args...)
	seesAll := u.Operates() || u.Audits()
	var clause string
	switch {
	case f.Queue == ToSettle && seesAll:
		clause, args = "status = 'unknown'", nil
	case f.Queue == ToSettle:
		clause, args = "status = 'unknown' AND requester = ?", []any{u.Name}
	case f.Queue == AllWaiting && seesAll:
		clause, args = "status = 'waiting'", nil
	case f.Queue == AllWaiting:
		clause, args = "status = 'waiting' AND ("+entitled+" OR requester = ?)", append(args, u.Name)
	default:
		clause, args = "status = 'waiting' AND "+entitled+" AND NOT "+has("confirms"), append(args, names(u.Name))
	}
	if f.Tool != "" {
		clause, args = clause+" AND tool = ?", append(args, storable(f.Tool))
	}
	if f.Requester != "" {
		clause, args = clause+" AND requester = ?", append(args, storable(f.Requester))
	}
	return clause, args
}

// QueueItems lists a queue, least time left first.
func (s *Store) QueueItems(ctx context.Context, f QueueFilter, most int) ([]QueueItem, error) {
	clause, args := f.where()
	return list(ctx, s, func(i *QueueItem) []any {
		return []any{&i.CallID, &i.Tool, &i.Requester, instant{&i.Due}, &i.FirstSeq, &i.LastSeq}
	}, `SELECT call_id, tool, requester, due, first_seq, last_seq FROM queue WHERE `+clause+` AND (due, call_id) > (?, ?) ORDER BY due, call_id LIMIT ?`,
		append(args, millis(f.After.Due), storable(f.After.CallID), most)...)
}

// QueueLength counts a queue.
func (s *Store) QueueLength(ctx context.Context, f QueueFilter) (n int, err error) {
	clause, args := f.where()
	err = one(ctx, s, []any{&n}, `SELECT count(*) FROM queue WHERE `+clause, args...)
	return n, err
}

// QueuedCall folds a queue's call as it stood when it was listed.
func (s *Store) QueuedCall(ctx context.Context, item QueueItem) (*event.Call, error) {
	return foldCall(ctx, s, item.CallID, item.FirstSeq, item.LastSeq)
}

// Grant lets calls that match one rule skip their card in one chat.
type Grant struct {
	ID        string    `json:"id"` // the call at which it was given
	Requester string    `json:"requester"`
	By        string    `json:"by"`
	Rule      string    `json:"rule"`
	Expires   time.Time `json:"expires_at"`
}

// Grants lists the grants in force that viewer may revoke, in one session or, if that is empty, in all.
func (s *Store) Grants(ctx context.Context, viewer policy.User, session string) ([]Grant, error) {
	return list(ctx, s, func(g *Grant) []any { return []any{&g.ID, &g.Requester, &g.By, &g.Rule, instant{&g.Expires}} },
		`SELECT id, requester, granted_by, rule, expires FROM grants WHERE expires > ? AND ? IN ('', session_id) AND (? = 1 OR ? IN (requester, granted_by))
		ORDER BY expires LIMIT 1000`, time.Now().UnixMilli(), storable(session), flag(viewer.Operates()), viewer.Name)
}

// MarshalText writes the item's place as a cursor.
func (i QueueItem) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d.%s", millis(i.Due), i.CallID), nil
}

// UnmarshalText reads a cursor.
func (i *QueueItem) UnmarshalText(text []byte) error {
	var due int64
	_, err := fmt.Sscanf(string(text), "%d.%s", &due, &i.CallID)
	i.Due = time.UnixMilli(due)
	return err
}
