package store

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Administration is the log of changes to accounts, credentials and switches. It is chained like a session's.
const Administration = "administration"

func (t *tx) recordChange(by, action, object string, details any) error {
	e := &event.Event{
		Type: event.Change, Session: Administration, At: time.Now().UTC().Truncate(time.Millisecond),
		By: by, Cause: event.Cause(action), Text: object,
	}
	if details != nil {
		e.Arguments = tool.JSON(details)
	}
	var hash []byte
	if err := one(t.ctx, t, []any{&e.Seq, &hash}, `UPDATE sessions SET seq = seq + 1, stale = 1 WHERE id = ? RETURNING seq, hash`, Administration); err != nil {
		return err
	}
	e.Seal()
	hash = e.Link(hash, e.ContentHash())
	if err := t.insertEvent(e, hash); err != nil {
		return err
	}
	return t.exec(`UPDATE sessions SET hash = ? WHERE id = ?`, hash, Administration)
}

// changeAccess records a change to what someone may do, and has every server act on it.
func (s *Store) changeAccess(t *tx, by, action, object string, details any) error {
	if err := t.recordChange(by, action, object, details); err != nil {
		return err
	}
	t.committed, t.job.linger = append(t.committed, s.noticeAccess), accessLease
	return t.set("access_epoch", rand.Text())
}

func (t *tx) set(name, value string) error {
	return t.exec(`INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
}

// Setting returns what Set stored, or nothing.
func (s *Store) Setting(ctx context.Context, name string) (value string, err error) {
	err = one(ctx, s, []any{&value}, `SELECT value FROM settings WHERE name = ?`, name)
	return value, ignoreNotFound(err)
}

// Set stores a small value that all nodes share.
func (s *Store) Set(ctx context.Context, name, value string) error {
	return s.write(ctx, func(t *tx) error { return t.set(name, value) })
}

// AllWrites is the switch for every tool above L1. No tool's name has a space.
const AllWrites = "all writes"

const switchPrefix = "off:"

// Switch turns a tool, or AllWrites, off or on again.
func (s *Store) Switch(ctx context.Context, by, name string, off bool) error {
	name = storable(name)
	return s.write(ctx, func(t *tx) error {
		action, change := "switch.on", `DELETE FROM settings WHERE name = ?`
		if off {
			action, change = "switch.off", `INSERT INTO settings (name, value) VALUES (?, '') ON CONFLICT DO NOTHING`
		}
		if changed, err := t.change(change, switchPrefix+name); err != nil || !changed {
			return err
		}
		return s.changeAccess(t, by, action, name, nil)
	})
}

// Switches lists what is switched off.
func (s *Store) Switches() []string { return *s.access.off.Load() }

// SwitchedOff reports whether a tool is switched off, by itself or with all writes.
func (s *Store) SwitchedOff(t *tool.Tool) bool {
	off := s.Switches()
	return slices.Contains(off, t.Name) || t.Level != policy.L1 && slices.Contains(off, AllWrites)
}

// accessWatch follows changes to accounts and switches, whichever process makes them.
type accessWatch struct {
	off      atomic.Pointer[[]string]
	epoch    atomic.Value              // the access_epoch that off and the cache of users reflect
	leaseEnd atomic.Pointer[time.Time] // until when epoch is taken to be the database's

	reading sync.Mutex

	mu      sync.Mutex
	changed chan struct{}
}

// AccessChanged returns a channel that is closed when an account, a credential or a switch next changes.
func (s *Store) AccessChanged() <-chan struct{} {
	s.access.mu.Lock()
	defer s.access.mu.Unlock()
	if s.access.changed == nil {
		s.access.changed = make(chan struct{})
	}
	return s.access.changed
}

func (s *Store) watchAccess() {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-s.life.Done():
			return
		case <-tick:
			s.noticeAccess()
		}
	}
}

// noticeAccess leaves a failure to the next look: with the database down, nothing runs anyway.
func (s *Store) noticeAccess() { _ = s.readAccess() }

func (s *Store) readAccess() error {
	w := &s.access
	w.reading.Lock()
	defer w.reading.Unlock()
	ctx, cancel := context.WithTimeout(s.life, commitTimeout)
	defer cancel()
	epoch, err := s.Setting(ctx, "access_epoch")
	if err != nil || epoch == w.epoch.Load() {
		return err
	}
	off, err := column[string](ctx, s, `SELECT name FROM settings WHERE name LIKE ? ORDER BY name`, switchPrefix+"%")
	if err != nil {
		return err
	}
	for i := range off {
		off[i] = strings.TrimPrefix(off[i], switchPrefix)
	}
	defer w.epoch.Store(epoch)
	w.off.Store(&off)
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.users.Purge(); w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
	return nil
}
