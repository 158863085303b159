package store

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// CallFilter selects calls from the audit record. Every field is optional.
type CallFilter struct {
	Text        string // words in its names, reasons, arguments or result; or its id
	Tool        string
	Person      string // who asked, decided or settled
	Status      event.Status
	Level       policy.Level
	From, Until time.Time // when it was proposed; Until is left out
}

// CallPage is some calls, newest first.
type CallPage struct {
	Calls []CallRecord
	Next  int64 // where the next page begins; 0 at the end
}

// AuditCalls lists calls, from the newest or from an earlier page's Next. So that no search is slow,
// a page that is not the last may have fewer than most.
func (s *Store) AuditCalls(ctx context.Context, f CallFilter, next int64, most int) (CallPage, error) {
	if err := s.catchUp(ctx, ""); err != nil {
		return CallPage{}, err
	}
	const mostTries = 10
	page := CallPage{Next: next}
	for range mostTries {
		more, err := s.callPage(ctx, f, newestFrom(page.Next), most)
		if err != nil {
			return page, err
		}
		page = CallPage{append(page.Calls, more.Calls...), more.Next}
		if len(page.Calls) > most {
			page = CallPage{page.Calls[:most], page.Calls[most-1].place}
		}
		if len(page.Calls) == most || page.Next == 0 {
			break
		}
	}
	return page, nil
}

// EachCall visits every call that a filter selects, oldest first, in flat memory.
func (s *Store) EachCall(ctx context.Context, f CallFilter, visit func(CallRecord) error) error {
	err := s.catchUp(ctx, "")
	for page := (CallPage{Next: 1}); err == nil && page.Next != 0; {
		page, err = s.callPage(ctx, f, span{page.Next, math.MaxInt64, true}, 256)
		for i := 0; err == nil && i < len(page.Calls); i++ {
			err = visit(page.Calls[i])
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return err
}

// callPage reads so many calls that the index proposes, and keeps those that match.
func (s *Store) callPage(ctx context.Context, f CallFilter, within span, most int) (page CallPage, err error) {
	q, err := parseSearch(f.Text)
	if err != nil {
		return page, err
	}
	if len(q) == 1 && strings.Contains(q[0], "-") {
		if r, err := s.AuditCall(ctx, q[0]); err == nil {
			return CallPage{Calls: []CallRecord{r}}, nil
		}
	}
	if within.after = max(within.after, firstID(f.From)-1); !f.Until.IsZero() {
		within.before = min(within.before, firstID(f.Until))
	}
	found, err := s.findEntries(ctx, kindCall, f.terms(q).take(), within, most+1)
	if err != nil {
		return page, err
	}
	records, read, err := s.readCalls(ctx, found[:min(len(found), most)])
	if read < len(found) && err == nil {
		page.Next = found[read-1].id
	}
	page.Calls = slices.DeleteFunc(records, func(r CallRecord) bool { return len(q) > 0 && !q.matches(r.text()) })
	return page, err
}

func (f CallFilter) terms(q search) *terms {
	t := q.terms()
	if f.Person != "" {
		t.addFacet("person", fold(f.Person))
	}
	if !t.empty() || f.Tool != "" || f.Status != "" || f.Level != "" {
		t.addFacet(kindCall, f.Tool, string(f.Status), string(f.Level))
	}
	return t
}

// readCalls folds calls from the log, as they stood when they were listed. It stops early if they are
// large, and says how many entries it has used.
func (s *Store) readCalls(ctx context.Context, found []entry) (records []CallRecord, read int, err error) {
	const mostBytes = 8 << 20
	for size := 0; read < len(found) && size < mostBytes; read++ {
		at, call, owner := found[read], &event.Call{}, ""
		err := each(ctx, s, func(rows *sql.Rows) error {
			var body []byte
			if err := rows.Scan(&owner, &body); err != nil {
				return err
			}
			e, err := event.Decode(body, nil)
			if err != nil {
				return unreadable("a stored event", err)
			}
			call.Apply(e)
			size += len(body)
			return nil
		}, `SELECT owner, body FROM sessions JOIN events ON session_id = id WHERE id = ? AND events.seq BETWEEN ? AND ? AND call_id = ? ORDER BY events.seq`,
			at.session, at.seq, at.lastSeq, at.callID)
		if err != nil {
			return nil, 0, err
		}
		if call.ID == "" {
			continue // erased since it was listed
		}
		r, err := s.record(ctx, call, owner)
		if err != nil {
			return nil, 0, err
		}
		r.place = at.id
		records = append(records, r)
	}
	return records, read, nil
}

// AuditCall returns one call.
func (s *Store) AuditCall(ctx context.Context, id string) (CallRecord, error) {
	call, requester, err := s.Call(ctx, id)
	if err != nil {
		return CallRecord{}, err
	}
	return s.record(ctx, call, requester)
}

// CallEvents returns all that happened to a call, the end of a grant given at it included.
func (s *Store) CallEvents(ctx context.Context, call *event.Call) ([]*event.Event, error) {
	events, err := readEvents(ctx, s, 0, `WHERE session_id = ? AND seq >= ? AND (call_id = ? OR type = 'grant.revoked') ORDER BY seq`,
		call.Proposal.Session, call.Proposal.Seq, call.ID)
	return slices.DeleteFunc(events, func(e *event.Event) bool { return e.CallID != call.ID && e.Grant != call.ID }), err
}

// Changes lists changes to accounts, credentials, switches and grants, newest first. It pages like AuditCalls.
func (s *Store) Changes(ctx context.Context, before int64, most int) (changes []*event.Event, next int64, err error) {
	if err := s.catchUp(ctx, ""); err != nil {
		return nil, 0, err
	}
	found, err := s.findEntries(ctx, kindChange, "", newestFrom(before), most+1)
	if len(found) > most {
		found, next = found[:most], found[most-1].id
	}
	for _, at := range found {
		e, err := s.Event(ctx, at.session, at.seq)
		if err != nil {
			return nil, 0, unreadable("a change", err)
		}
		if !e.Erased {
			changes = append(changes, e)
		}
	}
	return changes, next, err
}
