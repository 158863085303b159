package store

import (
	"context"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// CreateSession implements orchestrator.Store.
func (s *Store) CreateSession(ctx context.Context, id, owner string) error {
	return s.submit(ctx, &job{session: id, run: func(t *tx) error {
		return t.exec(`INSERT INTO sessions (id, owner) VALUES (?, ?)`, id, owner)
	}})
}

// Append implements orchestrator.Store.
func (s *Store) Append(a *orchestrator.Append) error {
	err := s.submit(context.Background(), &job{
		session: a.Head.ID,
		fence:   func(t *tx, passed func(bool)) error { return s.moveHead(t, a, passed) },
		run:     func(t *tx) error { return s.append(t, a) },
	})
	if !a.Head.Working {
		s.sealSoon()
	}
	return err
}

func (s *Store) append(t *tx, a *orchestrator.Append) error {
	for i, e := range a.Events {
		if err := t.insertEvent(e, a.Hashes[i]); err != nil {
			return err
		}
		if err := t.project(a.Head, e); err != nil {
			return err
		}
	}
	for _, c := range a.Queued {
		if err := t.enqueue(a.Head.Owner, c); err != nil {
			return err
		}
	}
	if err := t.addNotices(s.notices, a); err != nil {
		return err
	}
	for _, d := range a.Definitions {
		if s.saved.Contains(d.Hash) {
			continue
		}
		if err := t.exec(`INSERT INTO definitions (hash, body) VALUES (?, ?) ON CONFLICT DO NOTHING`, d.Hash, string(d.Body)); err != nil {
			return err
		}
		t.committed = append(t.committed, func() { s.saved.Add(d.Hash, true) })
	}
	if a.Announce != nil {
		t.announcements = append(t.announcements, a.Announce)
	}
	if a.Tokens == 0 {
		return nil
	}
	return t.exec(`INSERT INTO token_use (user_name, day, tokens) VALUES (?, ?, ?) ON CONFLICT (user_name) DO UPDATE
		SET tokens = CASE WHEN token_use.day = excluded.day THEN token_use.tokens ELSE 0 END + excluded.tokens, day = excluded.day`,
		a.Head.Owner, dayOf(a.Events[0].At), a.Tokens)
}

// moveHead is the fence: it fails unless the log ends where the writer thinks. In mid-turn it leaves
// the indexed columns alone.
func (s *Store) moveHead(t *tx, a *orchestrator.Append, moved func(bool)) error {
	h := a.Head
	if a.Owned && h.Working {
		return t.send(moved, `UPDATE sessions SET seq = ?, hash = ?, floor_seq = ? WHERE id = ? AND seq = ?`, h.Seq, h.Hash, h.Floor, h.ID, a.After)
	}
	return t.send(moved, `UPDATE sessions SET seq = ?, hash = ?, floor_seq = ?, node = ?, stale = 1 WHERE id = ? AND seq = ?`,
		h.Seq, h.Hash, h.Floor, orNull(int64(s.node)*flag(h.Working)), h.ID, a.After)
}

func (t *tx) insertEvent(e *event.Event, hash []byte) error {
	return t.exec(`INSERT INTO events (session_id, seq, type, call_id, client_id, replaces, hash, body, private) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		e.Session, e.Seq, string(e.Type), orNull(e.CallID), orNull(e.ClientID), orNull(e.Replaces), hash, string(e.JSON()), orNull(string(e.Hidden())))
}

// project keeps the small tables that must never lag behind the log.
func (t *tx) project(head orchestrator.Session, e *event.Event) error {
	if e.Type == event.Message && e.Untrusted != "" || e.Type == event.CallFinished && e.Untrusted != "" || e.Type == event.SessionDeleted {
		if err := t.exec(`DELETE FROM grants WHERE session_id = ?`, head.ID); err != nil {
			return err
		}
	}
	switch {
	case e.Role == model.User, e.Type == event.CallProposed && e.By != "":
		return t.exec(`UPDATE sessions SET active = ?, title = CASE WHEN title = '' THEN ? ELSE title END WHERE id = ?`, e.At.UnixMilli(), titleOf(e), head.ID)
	case e.Type == event.GrantCreated:
		return t.exec(`INSERT INTO grants (id, session_id, requester, granted_by, rule, expires) VALUES (?, ?, ?, ?, ?, ?)`,
			e.Grant, head.ID, head.Owner, e.By, storable(e.Rule), e.ExpiresAt.UnixMilli())
	case e.Type == event.GrantRevoked:
		return t.exec(`DELETE FROM grants WHERE id = ?`, e.Grant)
	case e.Type == event.SessionDeleted:
		return t.deleteChat(head.ID)
	}
	return nil
}

func titleOf(e *event.Event) string {
	switch {
	case e.Type == event.CallProposed:
		return "/" + e.Tool
	case strings.TrimSpace(e.Text) == "":
		return cleanTitle(e.Attachments[0].Name)
	}
	return cleanTitle(e.Text)
}

func cleanTitle(text string) string {
	const most = 80
	text = strings.TrimSpace(text)
	title := []rune(strings.Join(strings.Fields(storable(text[:min(len(text), 8*most)])), " "))
	if len(title) > most {
		title = append(title[:most-1], '…')
	}
	return string(title)
}

// deleteChat erases what was said. The calls stay on the record.
func (t *tx) deleteChat(session string) error {
	if err := t.exec(`UPDATE sessions SET deleted = 1, title = '', active = 0 WHERE id = ?`, session); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM attachments WHERE session_id = ?`, session); err != nil {
		return err
	}
	said, err := readEvents(t.ctx, t, 0, `WHERE session_id = ? AND type IN ('message', 'reply.finished') AND erased_hash IS NULL`, session)
	if err != nil {
		return err
	}
	return t.erase(said)
}

// erase removes events' content and keeps its hash, so that the chain still verifies.
func (t *tx) erase(events []*event.Event) error {
	for _, e := range events {
		err := t.exec(`UPDATE events SET erased_hash = ?, body = ?, private = NULL WHERE session_id = ? AND seq = ? AND erased_hash IS NULL`,
			e.ContentHash(), string(e.Stub().JSON()), e.Session, e.Seq)
		if err != nil {
			return err
		}
	}
	return nil
}

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }
