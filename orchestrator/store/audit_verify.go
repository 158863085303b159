package store

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// ErrBroken is the error for a record that has been altered. What wraps it names the first place.
var ErrBroken = errors.New("the audit record is broken")

func broken(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrBroken, fmt.Sprintf(format, args...))
}

// Verified says what an intact record holds.
type Verified struct {
	Sessions, Events, Calls, Checkpoints int64

	Erased   int64     // events whose content is gone, each accounted for
	Unsealed int64     // events that no checkpoint covers yet
	SealedAt time.Time // of the latest checkpoint
	// Unanchored says that the data folder has no note of the latest checkpoint, so that the last
	// ones could have been cut off unseen.
	Unanchored bool
	// ResealedAt and Resealed say when and why earlier checkpoints were given up, if they were.
	ResealedAt time.Time
	Resealed   string
}

// verifier reads one state of the database.
type verifier struct {
	Verified
	t           *tx
	definitions map[string]bool
	// erasedBefore is as the latest checkpoint has it; its signature is checked with the rest.
	erasedBefore time.Time
	entries      int64 // that the logs account for
	sealed       int64 // sessions that say that they are in a checkpoint
	tallies      tallies
}

// Verify checks the whole record as it stands at one moment, in flat memory, and changes nothing.
func (s *Store) Verify(ctx context.Context) (Verified, error) {
	key, noted, keyErr := s.keys.read() // first, so that the database has all that the note does
	v := &verifier{definitions: map[string]bool{"": true}, tallies: tallies{}}
	err := s.transact(ctx, s.dialect.snapshot, func(t *tx) error {
		v.t = t
		last, err := readCheckpoint(ctx, t, key, `ORDER BY number DESC`)
		if v.erasedBefore = last.ErasedBefore; !errors.Is(err, errOtherKey) && ignoreNotFound(err) != nil {
			return err
		}
		for _, check := range []func(context.Context) error{v.checkDefinitions, v.checkLogs} {
			if err := check(ctx); err != nil {
				return err
			}
		}
		if keyErr != nil {
			return fmt.Errorf("the audit record cannot be verified: %w", keyErr)
		}
		if err := v.checkCheckpoints(ctx, key, noted); err != nil {
			return err
		}
		return v.checkTotals(ctx)
	})
	return v.Verified, err
}

func (v *verifier) checkDefinitions(ctx context.Context) error {
	return each(ctx, v.t, func(rows *sql.Rows) error {
		var hash string
		var body sql.RawBytes
		if err := rows.Scan(&hash, &body); err != nil {
			return err
		}
		if v.definitions[hash] = true; tool.Hash(body) != hash {
			return broken("definition %.40q has been changed", hash)
		}
		return nil
	}, `SELECT hash, body FROM definitions`)
}

func (v *verifier) checkCheckpoints(ctx context.Context, key []byte, noted checkpoint) error {
	var last checkpoint
	for {
		c, err := readCheckpoint(ctx, v.t, key, `WHERE number > ? ORDER BY number`, last.Number)
		if errors.Is(err, orchestrator.ErrNotFound) {
			break
		}
		switch {
		case errors.Is(err, errOtherKey):
			return broken("checkpoint %d has been changed, or was not signed with this data folder's %s", c.Number, KeyFile)
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case c.Previous != last.Signature:
			return broken("checkpoint %d is missing or has been replaced", c.Number-1)
		case c.Number == noted.Number && c.Signature != noted.Signature:
			return broken("checkpoint %d is not the one that the data folder has a note of", c.Number)
		case c.Resealed != "":
			v.Resealed, v.ResealedAt = c.Resealed, c.At
		}
		for _, h := range c.Heads {
			if err := v.checkHead(ctx, c, h); err != nil {
				return err
			}
		}
		last, v.Checkpoints = c, v.Checkpoints+1
	}
	if last.Number < max(noted.Number, 1) {
		return broken("the checkpoints have been cut off, or the database is an older copy: checkpoint %d is missing", last.Number+1)
	}
	v.SealedAt, v.Unanchored = last.At, noted.Number == 0
	return nil
}

func (v *verifier) checkHead(ctx context.Context, c checkpoint, h sealedHead) error {
	var owner string
	var seq, sealed int64
	var hash []byte
	err := one(ctx, v.t, []any{&owner, &seq, &sealed, &hash},
		`SELECT owner, seq, sealed_seq, (SELECT hash FROM events WHERE session_id = id AND events.seq = ?) FROM sessions WHERE id = ?`, h.Seq, h.Session)
	says := func(format string, args ...any) error {
		return broken("%s, by checkpoint %d of %s", fmt.Sprintf(format, args...), c.Number, c.At.Format(time.RFC3339))
	}
	switch {
	case errors.Is(err, orchestrator.ErrNotFound):
		return says("session %s has been removed: it had %d events", h.Session, h.Seq)
	case err != nil:
		return err
	case seq < h.Seq:
		return says("session %s has been cut off at event %d: it had %d events", h.Session, seq+1, h.Seq)
	case !bytes.Equal(hash, h.Hash):
		return says("session %s has been rewritten at or before event %d: its chain had another hash", h.Session, h.Seq)
	case owner != h.Owner:
		return says("session %s has been given another owner: it was %q's", h.Session, h.Owner)
	case sealed == h.Seq:
		v.sealed--
	}
	return nil
}

// checkTotals finds rows that belong to no log.
func (v *verifier) checkTotals(ctx context.Context) error {
	if v.sealed != 0 {
		return broken("the sessions that are marked as sealed are not those that the checkpoints name")
	}
	var events, entries, unfindable int64
	err := one(ctx, v.t, []any{&events, &entries, &unfindable}, `SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM entries),
		(SELECT count(*) FROM entries WHERE kind = 'call' AND NOT EXISTS (SELECT 1 FROM words WHERE words.rowid = entries.id))`)
	switch {
	case err != nil:
		return err
	case events != v.Events:
		var session string
		err := one(ctx, v.t, []any{&session}, `SELECT session_id FROM events WHERE seq < 1 OR NOT EXISTS (SELECT 1 FROM sessions WHERE id = session_id)`)
		return errors.Join(broken("session %s has been removed, or has events that are outside its log", session), ignoreNotFound(err))
	case entries != v.entries:
		return broken("the table entries has %d rows that no event accounts for", entries-v.entries)
	case unfindable > 0:
		return broken("the table words lacks %d calls, which searches would miss", unfindable)
	}
	err = each(ctx, v.t, func(rows *sql.Rows) error {
		var key tallyKey
		var stored Tally
		err := rows.Scan(append([]any{&key.day, &key.tool}, stored.fields()...)...)
		stored.Add(v.tallies[key], -1)
		v.tallies[key] = stored
		return err
	}, `SELECT day, tool, calls, held, decided, edited, rejected, waited FROM tallies`)
	for key, difference := range v.tallies {
		if difference != (Tally{}) && err == nil {
			return broken("the table tallies disagrees with the log about %q on %s", key.tool, time.Unix(key.day*24*60*60, 0).UTC().Format(time.DateOnly))
		}
	}
	return err
}
