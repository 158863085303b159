package store

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// logCheck walks one session's log.
type logCheck struct {
	*verifier
	// the session's row
	id, owner                     string
	head, sealed, indexed, erased int64
	headHash                      []byte
	stale, deleted                int64

	seq         int64
	hash        []byte
	sawDeletion bool
	unexplained int64 // the first erased event that only a later session.deleted can account for
	calls       map[string]*callCheck
}

// callCheck is a call whose entry says that it has more events.
type callCheck struct {
	event.Call
	stored entry
}

type eventRow struct {
	seq, replaces                   int64
	kind, callID, clientID          string
	hash, erasedHash, body, private []byte
	entry                           entry
}

func (v *verifier) checkLogs(ctx context.Context) error {
	for after := ""; ; {
		logs, err := list(ctx, v.t, func(l *logCheck) []any {
			return []any{&l.id, &l.owner, &l.head, &l.headHash, &l.sealed, &l.indexed, &l.erased, &l.stale, &l.deleted}
		}, `SELECT id, owner, seq, hash, sealed_seq, indexed_seq, erased_seq, stale, deleted FROM sessions WHERE id > ? ORDER BY id LIMIT 500`, after)
		if err != nil || len(logs) == 0 {
			return err
		}
		for _, l := range logs {
			l.verifier, l.calls, after = v, map[string]*callCheck{}, l.id
			if err := l.check(ctx); err != nil {
				return err
			}
		}
	}
}

func (l *logCheck) at(seq int64, format string, args ...any) error {
	return broken("session %s, event %d: %s", l.id, seq, fmt.Sprintf(format, args...))
}

func (l *logCheck) check(ctx context.Context) error {
	const page = 1000
	for full := true; full; {
		from := l.seq
		stored, err := list(ctx, l.t, entryFields, `SELECT `+entryColumns+` FROM entries WHERE session_id = ? AND seq > ? AND seq <= ? ORDER BY seq`, l.id, from, from+page)
		if err != nil {
			return err
		}
		var row eventRow
		err = each(ctx, l.t, func(rows *sql.Rows) error {
			if err := rows.Scan(&row.seq, &row.kind, &row.callID, &row.clientID, &row.replaces, &row.hash, &row.erasedHash, &row.body, &row.private); err != nil {
				return l.at(l.seq+1, "its row cannot be read")
			}
			if row.entry = (entry{}); len(stored) > 0 && stored[0].seq == row.seq {
				row.entry, stored = stored[0], stored[1:]
			}
			return l.checkEvent(&row)
		}, `SELECT seq, type, coalesce(call_id, ''), coalesce(client_id, ''), coalesce(replaces, 0), hash, erased_hash, body, private
			FROM events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?`, l.id, from, page)
		if err != nil {
			return err
		}
		if full = l.seq == from+page; ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return l.checkEnd()
}

func (l *logCheck) checkEvent(row *eventRow) error {
	if l.seq++; row.seq != l.seq {
		return l.at(l.seq, "it has been removed")
	}
	e, err := event.Decode(row.body, row.private)
	if err != nil {
		return l.at(l.seq, "it has been changed, and is no longer an event")
	}
	content := row.erasedHash
	if content == nil {
		content = e.ContentHash()
	}
	switch l.hash = e.Link(l.hash, content); {
	case e.Seq != row.seq || e.Session != l.id:
		return l.at(l.seq, "another event has been put in its place")
	case !bytes.Equal(l.hash, row.hash), e.Erased != (row.erasedHash != nil),
		e.Erased && (row.private != nil || !bytes.Equal(row.body, e.Stub().JSON())):
		return l.at(l.seq, "it has been changed")
	case row.kind != string(e.Type), !e.Erased && (row.callID != e.CallID || row.clientID != e.ClientID || row.replaces != e.Replaces):
		return l.at(l.seq, "its look-up columns disagree with it")
	case e.Role == model.User && e.By != l.owner:
		return l.at(l.seq, "it is from %q, but the session has been given another owner", e.By)
	case !l.definitions[e.Definition], e.Round != nil && !l.definitions[e.Round.Offer]:
		return l.at(l.seq, "the definition that it names has been removed")
	}
	l.Events++
	l.Calls += flag(e.Type == event.CallProposed)
	l.sawDeletion = l.sawDeletion || e.Type == event.SessionDeleted
	if err := l.checkErasure(e); err != nil {
		return err
	}
	return l.checkEntry(e, row.entry)
}

const unaccounted = "it has been erased, and neither a deleted chat nor a retention run accounts for that"

func (l *logCheck) checkErasure(e *event.Event) error {
	l.Erased += flag(e.Erased)
	switch {
	case e.Seq <= l.erased && !e.Erased:
		return l.at(e.Seq, "it is marked as erased by retention, and is not")
	case !e.Erased, e.Seq <= l.erased && e.At.Before(l.erasedBefore) && l.id != Administration:
	case e.Seq <= l.erased, e.Type != event.Message && e.Type != event.ReplyFinished:
		return l.at(e.Seq, unaccounted)
	case l.unexplained == 0:
		l.unexplained = e.Seq
	}
	return nil
}

// checkEntry compares the index with the part of the log that it has reached.
func (l *logCheck) checkEntry(e *event.Event, stored entry) error {
	if e.Seq > l.indexed || e.Seq <= l.erased {
		return nil // an entry here is left over in the totals
	}
	if e.Type == event.CallProposed {
		l.calls[e.CallID] = &callCheck{stored: stored}
	} else if kindOf(e.Type) != "" {
		if err := l.compare(entryOf(e), stored); err != nil {
			return err
		}
	}
	c := l.calls[e.CallID]
	switch {
	case e.CallID == "", e.Type == event.EditPreviewed:
		return nil
	case c == nil:
		return l.at(e.Seq, "the table entries leaves it out of its call")
	}
	if c.Apply(e); e.Seq < c.stored.lastSeq {
		return nil
	}
	delete(l.calls, e.CallID)
	return l.compare(entryOfCall(&c.Call), c.stored)
}

func (l *logCheck) compare(want, stored entry) error {
	if want.id |= stored.id & (1<<idBits - 1); want != stored {
		return l.at(want.seq, "the table entries disagrees with it")
	}
	l.entries++
	l.tallies.add(want, 1)
	return nil
}

func (l *logCheck) checkEnd() error {
	first := int64(math.MaxInt64)
	for _, c := range l.calls {
		first = min(first, c.Proposal.Seq)
	}
	switch {
	case l.seq < max(l.head, l.sealed, l.indexed):
		return l.at(l.seq+1, "the log has been cut off here; it had %d events", max(l.head, l.sealed, l.indexed))
	case l.seq > l.head:
		return l.at(l.head+1, "it lies beyond the end of the log")
	case !bytes.Equal(l.hash, l.headHash):
		return l.at(l.seq, "the chain up to here does not end in the session's hash")
	case l.unexplained != 0 && !l.sawDeletion:
		return l.at(l.unexplained, unaccounted)
	case len(l.calls) > 0:
		return l.at(first, "the table entries disagrees with it")
	case l.deleted != flag(l.sawDeletion):
		return broken("session %s: its row and its log disagree about whether it was deleted", l.id)
	case l.stale != 1 && l.sealed != l.seq, l.stale != 1 && l.stale != 2 && l.indexed != l.seq:
		return l.at(min(l.sealed, l.indexed)+1, "it was not appended by Countersign, or has been hidden from sealing and indexing")
	}
	l.Sessions += flag(l.id != Administration)
	l.verifier.sealed += flag(l.sealed > 0)
	l.Unsealed += l.seq - l.sealed
	return nil
}
