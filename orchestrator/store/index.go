package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// index keeps entries, words and tallies. They follow the log at a distance, so that an append pays
// nothing for them, and whoever reads them catches up first.
type index struct {
	working sync.Mutex
	moved   atomic.Int64 // when a log was last seen to have moved
	tools   *lru.Cache[string, *tool.Tool]
}

// stretch is a part of one session's log, and what it changes in the index.
type stretch struct {
	session, owner string
	after, upTo    int64

	entries []indexed
	unsaid  [][2]int64 // ranges of seqs whose messages were taken back
}

// indexed is an entry to store, in place of old if that has an id.
type indexed struct {
	entry
	old   entry
	terms string
}

// A batch holds up appends while it is written, so it is short.
const (
	stretchEvents = 400
	batchEntries  = 256
)

// catchUp indexes what the logs of one owner, or of everyone, held when it was called.
func (s *Store) catchUp(ctx context.Context, owner string) error {
	for after, done := "", false; !done; {
		var err error
		if after, done, err = s.catchUpSome(ctx, owner, after); err != nil {
			return err
		}
	}
	return nil
}

// catchUpSome indexes a few sessions, in order after one, and returns the last.
func (s *Store) catchUpSome(ctx context.Context, owner, after string) (last string, done bool, err error) {
	const most = 64
	const behind = ` AND id > ? AND indexed_seq < seq AND ? IN ('', owner)`
	s.index.working.Lock()
	defer s.index.working.Unlock()
	todo, err := list(ctx, s, func(p *stretch) []any { return []any{&p.session, &p.owner, &p.after, &p.upTo} },
		`SELECT id, owner, indexed_seq, seq FROM sessions WHERE stale = 1`+behind+`
		UNION ALL SELECT id, owner, indexed_seq, seq FROM sessions WHERE stale = 2`+behind+` ORDER BY id LIMIT ?`, after, owner, after, owner, most)
	if err != nil || len(todo) == 0 {
		return after, true, err
	}
	last, done = todo[len(todo)-1].session, len(todo) < most
	for len(todo) > 0 && err == nil {
		todo, err = s.indexBatch(ctx, todo)
	}
	if errors.Is(err, orchestrator.ErrConflict) { // another process has done some of it
		return after, false, nil
	}
	return last, done, err
}

// indexBatch indexes the start of some work, and returns the rest.
func (s *Store) indexBatch(ctx context.Context, todo []stretch) ([]stretch, error) {
	var batch []stretch
	// Within one snapshot SQLite keeps the pages that it has read, which neighbouring sessions share.
	err := s.transact(ctx, s.dialect.snapshot, func(snapshot *tx) error {
		t := newTerms()
		for size := 0; len(todo) > 0 && size < batchEntries; {
			part := todo[0]
			part.upTo = min(part.upTo, part.after+stretchEvents)
			if err := errors.Join(ctx.Err(), s.readStretch(ctx, snapshot, &part, t)); err != nil {
				return err
			}
			batch, size = append(batch, part), size+len(part.entries)+1
			if todo[0].after = part.upTo; part.upTo == todo[0].upTo {
				todo = todo[1:]
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return todo, s.writeAside(ctx, func(t *tx) error { return t.storeStretches(batch) })
}

// readStretch works out a stretch's entries, away from the writer.
func (s *Store) readStretch(ctx context.Context, q querier, p *stretch, t *terms) error {
	const mostBytes, mostText = 4 << 20, 256 << 10
	events, err := readEvents(ctx, q, mostBytes, `WHERE session_id = ? AND seq > ? AND seq <= ?
		AND type NOT IN ('reply.finished', 'turn.finished') ORDER BY seq`, p.session, p.after, p.upTo)
	if err != nil {
		return err
	}
	size, calls, old := 0, map[string]*event.Call{}, map[string]entry{}
	for _, e := range events {
		if size += len(e.JSON()); size > mostBytes {
			p.upTo = e.Seq
		}
		switch kindOf(e.Type) {
		case kindMessage:
			t.addText(e.Text[:min(len(e.Text), mostText)])
			t.addFacet(kindMessage, p.owner)
			p.entries = append(p.entries, indexed{entry: entryOf(e), terms: t.take()})
		case kindChange:
			p.entries = append(p.entries, indexed{entry: entryOf(e)})
		case kindCall:
			calls[e.CallID] = &event.Call{}
		}
		if e.Type == event.SessionDeleted || e.Replaces != 0 {
			p.unsaid = append(p.unsaid, [2]int64{e.Replaces + flag(e.Type == event.TurnStarted), e.Seq - 1})
		}
		if e.CallID == "" {
			continue
		}
		if calls[e.CallID] == nil {
			if old[e.CallID], calls[e.CallID], err = indexedCall(ctx, q, e.CallID); err != nil {
				return err
			}
		}
		calls[e.CallID].Apply(e)
	}
	for id, call := range calls {
		if id == "" || call.Proposal == nil {
			continue // erased
		}
		record, err := s.record(ctx, call, p.owner)
		if err != nil {
			return err
		}
		record.addTerms(t)
		p.entries = append(p.entries, indexed{entryOfCall(call), old[id], t.take()})
	}
	slices.SortFunc(p.entries, func(a, b indexed) int { return int(a.seq - b.seq) })
	return nil
}

// indexedCall returns a call as far as it is indexed. One that has been erased is empty.
func indexedCall(ctx context.Context, q querier, id string) (e entry, call *event.Call, err error) {
	err = one(ctx, q, entryFields(&e), `SELECT `+entryColumns+` FROM entries WHERE session_id = ? AND call_id = ? ORDER BY seq DESC LIMIT 1`, event.SessionOf(id), id)
	if err == nil {
		call, err = foldCall(ctx, q, id, e.seq, e.lastSeq)
	}
	if errors.Is(err, orchestrator.ErrNotFound) {
		return entry{}, &event.Call{}, nil
	}
	return e, call, err
}

// unreadable hides the cause's type: a part of the record that is gone is a fault, never "not found".
func unreadable(what string, cause error) error {
	return fmt.Errorf("%s cannot be read; run countersign audit verify: %s", what, cause.Error())
}
