package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/countersign-dev/countersign/orchestrator"
)

// storeStretches fails with ErrConflict if another process has indexed one of them meanwhile.
func (t *tx) storeStretches(batch []stretch) error {
	var entries []indexed
	for _, p := range batch {
		moved, err := t.change(`UPDATE sessions SET indexed_seq = ?, stale = CASE WHEN stale = 2 AND seq = ? THEN 0 ELSE stale END
			WHERE id = ? AND indexed_seq = ?`, p.upTo, p.upTo, p.session, p.after)
		if err != nil || !moved {
			return cmp.Or(err, orchestrator.ErrConflict)
		}
		entries = append(entries, p.entries...)
	}
	// SQLite's word index starts a new segment whenever ids go backwards or another table is written.
	slices.SortStableFunc(entries, func(a, b indexed) int { return cmp.Compare(a.id, b.id) })
	sums := tallies{}
	for i, last := 0, int64(0); i < len(entries); i++ {
		e := &entries[i]
		if err := t.storeEntry(e, max(e.id, last+1), sums); err != nil {
			return err
		}
		if e.old.id == 0 {
			last = e.id
		}
	}
	if t.dialect.tuneTerms != "" {
		if err := t.exec(t.dialect.tuneTerms); err != nil {
			return err
		}
	}
	for _, e := range entries {
		if e.terms == "" {
			continue
		}
		if err := t.exec(t.dialect.putTerms, e.id, e.terms); err != nil {
			return err
		}
	}
	for _, p := range batch {
		for _, seqs := range p.unsaid {
			err := t.exec(`DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE session_id = ? AND seq BETWEEN ? AND ? AND kind || '' = 'message')`, p.session, seqs[0], seqs[1])
			if err != nil {
				return err
			}
		}
	}
	return t.addTallies(sums)
}

// storeEntry gives a new entry the likely id or, if that is taken, the next of its millisecond.
func (t *tx) storeEntry(e *indexed, likely int64, sums tallies) error {
	sums.add(e.entry, 1)
	n := e.tally
	if e.old.id != 0 {
		e.id = e.old.id
		sums.add(e.old, -1)
		return t.exec(`UPDATE entries SET last_seq = ?, tool = ?, held = ?, decided = ?, edited = ?, rejected = ?, waited = ? WHERE id = ?`,
			e.lastSeq, e.tool, n.Held, n.Decided, n.Edited, n.Rejected, n.Waited, e.id)
	}
	for {
		added, err := t.change(`INSERT INTO entries (`+entryColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING`,
			likely, e.kind, e.session, e.seq, e.lastSeq, e.callID, e.tool, n.Held, n.Decided, n.Edited, n.Rejected, n.Waited)
		if err != nil || added {
			e.id = likely
			return err
		}
		if err := one(t.ctx, t, []any{&likely}, `SELECT max(id) + 1 FROM entries WHERE id >= ? AND id <= ?`, e.id, max(likely, e.id+1<<idBits-1)); err != nil {
			return err
		}
	}
}

// writeAside is write for upkeep, which one process does at a time. On PostgreSQL it has a transaction
// of its own that gives way to appends: in the writer's, it would lock sessions' rows out of order.
func (s *Store) writeAside(ctx context.Context, run func(*tx) error) error {
	if !s.dialect.numbered {
		return s.write(ctx, run)
	}
	const begin, lockNotAvailable = "BEGIN; SELECT pg_advisory_xact_lock(" + upkeepLock + "); SET LOCAL lock_timeout = 200", "55P03"
	for {
		err := s.transact(ctx, begin, run)
		if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != lockNotAvailable {
			return err
		}
	}
}

// transact runs a transaction on a connection of its own.
func (s *Store) transact(ctx context.Context, begin string, run func(*tx) error) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	t := &tx{ctx: ctx, conn: conn, dialect: s.dialect, statements: map[string]*sql.Stmt{}}
	if !s.dialect.numbered {
		t.ctx = context.Background() // as in query
	}
	if _, err = conn.ExecContext(ctx, begin); err == nil {
		err = run(t)
	}
	for _, statement := range t.statements {
		_ = statement.Close()
	}
	if err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
	}
	if err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // discarding it rolls back
	}
	return err
}
