package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

const (
	// restoredSetting marks a database that may be behind what has really happened. It holds a time.
	restoredSetting = "restored"
	markRestored    = `INSERT INTO settings (name, value) VALUES ('` + restoredSetting + `', ?) ON CONFLICT DO NOTHING`
	// homeSetting holds the ids that PostgreSQL gave two tables. Replicas and pg_upgrade keep them. A
	// dump that is loaded does not, even in a fresh server, because it makes the tables in the other order.
	homeSetting  = "home"
	tableIDs     = `'sessions'::regclass::oid || ' ' || 'events'::regclass::oid`
	recoveryLock = "1129534024, 9"
)

// ErrServed is the error for work that needs every node stopped.
var ErrServed = errors.New("a Countersign is serving this database; stop every node first")

func (t *tx) markRestored() error { return t.exec(markRestored, time.Now().UTC().Format(time.RFC3339)) }

// acceptBackup is Recover on a person's word. Only that may also excuse the checkpoints that the backup
// lacks: a mark in the database could be the work of someone who has cut off the record.
func (s *Store) acceptBackup(ctx context.Context) (r Recovery, err error) {
	if err := s.checkAlone(ctx); err != nil {
		return r, err
	}
	if err := s.write(ctx, (*tx).markRestored); err != nil {
		return r, err
	}
	unsigned := s.addCheckpoint(ctx, func(t *tx) (checkpoint, error) {
		key, noted, err := s.keys.read()
		if err != nil {
			return checkpoint{}, err
		}
		last, err := readCheckpoint(ctx, t, key, `ORDER BY number DESC`)
		// The clock gives a number above any that another node has a note of.
		number := max(last.Number+1, noted.Number+1, time.Now().UnixMilli())
		return checkpoint{Number: number, Previous: last.Signature, ErasedBefore: last.ErasedBefore}, err
	})
	if r, err = s.Recover(ctx); err == nil && unsigned != nil {
		err = fmt.Errorf("the backup is in place, but its record cannot be sealed: %w; then run countersign restore --in-place", unsigned)
	}
	return r, err
}

// checkAlone fails if another node serves a PostgreSQL database.
func (s *Store) checkAlone(ctx context.Context) error {
	if !s.dialect.numbered {
		return nil
	}
	nodes, err := column[int64](ctx, s, `SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = `+nodeLocks+`
		AND objid::bigint <> ? AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, s.node)
	if len(nodes) > 0 {
		return ErrServed
	}
	return err
}

// Recovery is what Recover did.
type Recovery struct {
	Restored bool   // the database was a backup
	Unknown  int    // calls that an operator must now settle
	Kept     string // where Restore put the database that it replaced, if there was one
}

// Recover makes a restored database safe to serve, and leaves any other alone: see orchestrator.Restored.
// It also voids every credential, since any may have been used up or revoked since. Call it before an
// Engine starts. If it is cut short, the next call finishes the work.
func (s *Store) Recover(ctx context.Context) (r Recovery, err error) {
	if s.dialect.numbered {
		// Nodes that start together take turns, so that none serves before the work is done.
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return r, err
		}
		defer conn.Close()
		if _, err := conn.ExecContext(ctx, "SELECT pg_advisory_lock("+recoveryLock+")"); err != nil {
			return r, err
		}
		defer func() { _, _ = conn.ExecContext(context.Background(), "SELECT pg_advisory_unlock("+recoveryLock+")") }()
		if err := s.noticeDump(ctx); err != nil {
			return r, err
		}
	}
	marked, err := s.Setting(ctx, restoredSetting)
	if r.Restored = marked != ""; err != nil || !r.Restored {
		return r, err
	}
	if r.Unknown, err = s.restSessions(ctx); err != nil {
		return r, fmt.Errorf("the restored database could not be made safe to serve: %w", err)
	}
	return r, s.write(ctx, func(t *tx) error {
		return errors.Join(
			t.exec(`DELETE FROM credentials`),
			t.exec(`DELETE FROM grants`),
			t.exec(`DELETE FROM settings WHERE name = ?`, restoredSetting),
			s.changeAccess(t, "(restore)", "database.restored", marked, nil))
	})
}

// noticeDump marks a PostgreSQL database that was loaded from a dump.
func (s *Store) noticeDump(ctx context.Context) error {
	var here string
	if err := one(ctx, s, []any{&here}, `SELECT `+tableIDs); err != nil {
		return err
	}
	home, err := s.Setting(ctx, homeSetting)
	if err != nil || home == here {
		return err
	}
	return s.write(ctx, func(t *tx) error {
		if home != "" {
			if err := t.markRestored(); err != nil {
				return err
			}
		}
		return t.set(homeSetting, here)
	})
}

// restSessions brings every session with something open to rest, many at once so that they share commits.
func (s *Store) restSessions(ctx context.Context) (unknown int, err error) {
	ids, err := column[string](ctx, s, `SELECT id FROM sessions WHERE node IS NOT NULL
		UNION SELECT call_id FROM queue WHERE status = 'waiting' UNION SELECT session_id FROM grants`)
	var (
		mu      sync.Mutex
		working sync.WaitGroup
		slots   = make(chan struct{}, 32)
		seen    = map[string]bool{}
	)
	for _, id := range ids {
		if id = event.SessionOf(id); seen[id] {
			continue
		}
		seen[id] = true
		slots <- struct{}{}
		working.Go(func() {
			defer func() { <-slots }()
			n, failure := orchestrator.Restored(ctx, s, id)
			mu.Lock()
			defer mu.Unlock()
			unknown, err = unknown+n, cmp.Or(err, failure)
		})
	}
	working.Wait()
	return unknown, err
}
