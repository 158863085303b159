package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// checkpoint vouches for the heads of the logs that have moved since the one before it. None is ever
// replaced, so history that is rewritten and sealed again still contradicts an earlier one.
type checkpoint struct {
	Number   int64     `json:"number"`
	Previous string    `json:"previous,omitzero"` // that one's signature
	At       time.Time `json:"at"`
	// ErasedBefore is the latest cut-off of a retention run.
	ErasedBefore time.Time    `json:"erased_before,omitzero"`
	Resealed     string       `json:"resealed,omitzero"` // why the checkpoints before it were given up
	Heads        []sealedHead `json:"heads,omitempty"`
	Signature    string       `json:"signature,omitzero"` // of the rest
}

type sealedHead struct {
	Session string `json:"session"`
	Owner   string `json:"owner"`
	Seq     int64  `json:"seq"`
	Hash    []byte `json:"hash"`
}

func sign(key, body []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

var errOtherKey = errors.New("the latest checkpoint is not signed with this data folder's " + KeyFile +
	"; copy that file from the node that has the right one, and run countersign audit verify")

// readCheckpoint returns a stored checkpoint, and errOtherKey beside it if key did not sign it.
func readCheckpoint(ctx context.Context, q querier, key []byte, clause string, args ...any) (c checkpoint, err error) {
	var number int64
	var body []byte
	var signature string
	if err := one(ctx, q, []any{&number, &body, &signature}, `SELECT number, body, signature FROM checkpoints `+clause+` LIMIT 1`, args...); err != nil {
		return c, err
	}
	if json.Unmarshal(body, &c) != nil || c.Number != number || !hmac.Equal([]byte(signature), []byte(sign(key, body))) {
		err = errOtherKey
	}
	c.Number, c.Signature = number, signature
	return c, err
}

// startSealing makes the key and the first checkpoint while the database is still empty. Later a
// missing key or checkpoint is a fault, never a fresh start.
func (s *Store) startSealing(ctx context.Context) error {
	fresh := func(q querier) (is bool, err error) {
		err = one(ctx, q, []any{&is}, `SELECT NOT EXISTS (SELECT 1 FROM checkpoints) AND NOT EXISTS (SELECT 1 FROM events)`)
		return is, err
	}
	if is, err := fresh(s); !is {
		return err
	}
	return s.addCheckpoint(ctx, func(t *tx) (checkpoint, error) {
		if is, err := fresh(t); !is {
			return checkpoint{}, err
		}
		if err := s.keys.create(); err != nil {
			return checkpoint{}, err
		}
		return s.nextCheckpoint(t)
	})
}

// nextCheckpoint follows the latest, in the database or beside the key. So a gap stays a gap.
func (s *Store) nextCheckpoint(t *tx) (next checkpoint, err error) {
	key, last, err := s.keys.read()
	if err != nil {
		return next, err
	}
	stored, err := readCheckpoint(t.ctx, t, key, `WHERE number > ? ORDER BY number DESC`, last.Number)
	if err == nil {
		last = stored
	}
	return checkpoint{Number: last.Number + 1, Previous: last.Signature, ErasedBefore: last.ErasedBefore}, ignoreNotFound(err)
}

const (
	headsPerCheckpoint = 500
	unsealed           = `FROM sessions WHERE stale = 1 AND sealed_seq < seq`
)

// addCheckpoint signs what begin returns, unless that has no number, with some heads that have moved.
func (s *Store) addCheckpoint(ctx context.Context, begin func(*tx) (checkpoint, error)) error {
	var c checkpoint
	err := s.writeAside(ctx, func(t *tx) (err error) {
		if c, err = begin(t); err != nil || c.Number == 0 {
			return err
		}
		key, _, err := s.keys.read()
		if err != nil {
			return err
		}
		c.At = time.Now().UTC().Truncate(time.Millisecond)
		c.Heads, err = list(ctx, t, func(h *sealedHead) []any { return []any{&h.Session, &h.Owner, &h.Seq, &h.Hash} },
			`SELECT id, owner, seq, hash `+unsealed+` ORDER BY id LIMIT ?`, headsPerCheckpoint)
		if err != nil {
			return err
		}
		for _, h := range c.Heads {
			// An append in mid-turn does not set stale, so a session keeps it while it has a node.
			err := t.exec(`UPDATE sessions SET sealed_seq = ?, stale = CASE WHEN seq <> ? OR node IS NOT NULL THEN 1 WHEN indexed_seq = seq THEN 0 ELSE 2 END
				WHERE id = ?`, h.Seq, h.Seq, h.Session)
			if err != nil {
				return err
			}
		}
		body := tool.JSON(c)
		c.Signature = sign(key, body)
		return t.exec(`INSERT INTO checkpoints (number, body, signature) VALUES (?, ?, ?)`, c.Number, string(body), c.Signature)
	})
	if err != nil || c.Number == 0 {
		return err
	}
	return s.keys.remember(c)
}

// Seal signs the heads of the logs that have moved. A server does so by itself, and so does Close.
func (s *Store) Seal(ctx context.Context) error {
	_, err := s.seal(ctx)
	return err
}

func (s *Store) seal(ctx context.Context) (moved int, err error) {
	err = one(ctx, s, []any{&moved}, `SELECT count(*) `+unsealed)
	if moved > 0 {
		s.index.moved.Store(time.Now().UnixMilli())
	}
	for left := moved; left > 0 && err == nil; left -= headsPerCheckpoint {
		err = s.addCheckpoint(ctx, s.nextCheckpoint)
	}
	return moved, err
}

// Reseal gives up the checkpoints, after the key was lost or the record was found broken, and vouches
// for the logs as they now stand. Every later Verify says so. The index is built again from them.
func (s *Store) Reseal(ctx context.Context, by, reason string) error {
	if reason = strings.TrimSpace(storable(reason)); reason == "" {
		return orchestrator.Refuse(orchestrator.Invalid, "", "The reason is empty. Say why the checkpoints are given up.")
	}
	err := s.addCheckpoint(ctx, func(t *tx) (checkpoint, error) {
		if err := s.keys.create(); err != nil {
			return checkpoint{}, err
		}
		_, outside, err := s.keys.read()
		if err != nil {
			return checkpoint{}, err
		}
		last, err := readCheckpoint(ctx, t, nil, `ORDER BY number DESC`)
		if !errors.Is(err, errOtherKey) && ignoreNotFound(err) != nil {
			return checkpoint{}, err
		}
		next := checkpoint{Number: max(last.Number, outside.Number) + 1, ErasedBefore: later(last.ErasedBefore, outside.ErasedBefore), Resealed: reason}
		return next, errors.Join(t.recordChange(by, "audit.resealed", reason, nil), t.exec(`DELETE FROM checkpoints`),
			t.exec(`DELETE FROM entries`), t.exec(`DELETE FROM words`), t.exec(`DELETE FROM tallies`),
			t.exec(`UPDATE sessions SET stale = 1, sealed_seq = 0, indexed_seq = erased_seq WHERE seq > 0`))
	})
	if err != nil {
		return err
	}
	return s.Seal(ctx)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
