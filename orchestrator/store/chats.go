package store

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Chat is a session as its owner's list shows it.
type Chat struct {
	ID      string    `json:"id"`
	Title   string    `json:"title"`
	Active  time.Time `json:"active_at"`
	Waiting bool      `json:"waiting"` // it has a call that waits
}

// A session's calls are a range of the queue's key, since a call's id is its session's, a hyphen and
// more. Queries write status || '' to keep the planner on that key.

// Chats lists a person's chats that were last used before a time (zero for now), newest first.
func (s *Store) Chats(ctx context.Context, owner string, before time.Time, most int) ([]Chat, error) {
	if before.IsZero() {
		before = time.Now().Add(time.Hour)
	}
	return list(ctx, s, func(c *Chat) []any { return []any{&c.ID, &c.Title, instant{&c.Active}, &c.Waiting} },
		`SELECT id, title, active, EXISTS (SELECT 1 FROM queue WHERE call_id > id AND call_id < id || '.' AND status || '' = 'waiting')
		FROM sessions WHERE owner = ? AND active > 0 AND active < ? ORDER BY active DESC LIMIT ?`, owner, before.UnixMilli(), most)
}

// ChatPage is about size of Chats, and whether there are more. It never ends among chats that were last used
// in the same millisecond, so the page before its last chat's time skips none.
func (s *Store) ChatPage(ctx context.Context, owner string, before time.Time, size int) (chats []Chat, more bool, err error) {
	for most := size + 1; ; most *= 2 {
		if chats, err = s.Chats(ctx, owner, before, most); err != nil || len(chats) <= size {
			return chats, false, err
		}
		if tied := slices.IndexFunc(chats[size:], func(c Chat) bool { return c.Active.Before(chats[size-1].Active) }); tied >= 0 {
			return chats[:size+tied], true, nil
		}
		if len(chats) < most {
			return chats, false, nil
		}
	}
}

// Rename sets a chat's title.
func (s *Store) Rename(ctx context.Context, session, title string) error {
	if title = cleanTitle(title); title == "" {
		return orchestrator.Refuse(orchestrator.Invalid, "", "The title is empty. Give it some text.")
	}
	return s.write(ctx, func(t *tx) error {
		return t.must(`UPDATE sessions SET title = ? WHERE id = ? AND deleted = 0`, title, session)
	})
}

// Window is a stretch of whole turns.
type Window struct {
	// Events holds the stretch, then the later events that bear on it: those of its calls, and edits
	// and regenerations that replace part of it.
	Events []*event.Event
	First  int64 // the seq at which the stretch begins; above 1, there are earlier turns
	Last   int64
}

// Window reads the last few turns up to a seq. A window that ends at the head reaches back to every
// call that still waits. Its cost does not grow with the length of the session before it.
func (s *Store) Window(ctx context.Context, head orchestrator.Session, upTo int64, turns int) (Window, error) {
	w := Window{Last: min(upTo, head.Seq)}
	first, err := s.turnStart(ctx, head.ID, w.Last, turns-1)
	if err != nil {
		return w, err
	}
	if w.Last == head.Seq {
		waiting, err := column[int64](ctx, s, `SELECT first_seq FROM queue WHERE call_id > ? AND call_id < ? AND status || '' = 'waiting'`, head.ID, head.ID+".")
		if err == nil && len(waiting) > 0 && slices.Min(waiting) < first {
			first, err = s.turnStart(ctx, head.ID, slices.Min(waiting), 0)
		}
		if err != nil {
			return w, err
		}
	}
	w.First = first
	if w.Events, err = readEvents(ctx, s, 0, `WHERE session_id = ? AND seq BETWEEN ? AND ? ORDER BY seq`, head.ID, w.First, w.Last); err != nil || w.Last == head.Seq {
		return w, err
	}
	later, err := readEvents(ctx, s, 0, `WHERE session_id = ? AND seq > ? AND (replaces <= ? OR call_id IN (
		SELECT call_id FROM events WHERE session_id = ? AND seq BETWEEN ? AND ? AND type = 'call.proposed')) ORDER BY seq`,
		head.ID, w.Last, w.Last, head.ID, w.First, w.Last)
	w.Events = append(w.Events, later...)
	return w, err
}

// turnStart is the first seq of the turn that holds seq, or of the one so many turns before it.
func (s *Store) turnStart(ctx context.Context, session string, seq int64, back int) (int64, error) {
	ends, err := column[int64](ctx, s, `SELECT seq FROM events WHERE session_id = ? AND seq < ? AND type = 'turn.finished' ORDER BY seq DESC LIMIT 1 OFFSET ?`, session, seq, back)
	if len(ends) == 0 {
		return 1, err
	}
	return ends[0] + 1, nil
}

const maxAttachmentsPerChat = 200

// AddAttachment stores a file that a message of the session can then name.
func (s *Store) AddAttachment(ctx context.Context, session, name, mediaType string, content []byte) (event.Attachment, error) {
	a := event.Attachment{ID: rand.Text(), Name: cleanTitle(name), MediaType: mediaType, Size: len(content)}
	return a, s.write(ctx, func(t *tx) error {
		added, err := t.change(`INSERT INTO attachments (session_id, id, name, media_type, created, content) SELECT ?, ?, ?, ?, ?, ?
			WHERE (SELECT count(*) FROM attachments WHERE session_id = ?) < ?`,
			session, a.ID, a.Name, mediaType, time.Now().UnixMilli(), content, session, maxAttachmentsPerChat)
		if err == nil && !added {
			return orchestrator.Refuse(orchestrator.TooLarge, "", "This chat has all the attachments that one can hold. Start a new chat.")
		}
		return err
	})
}

// Attachment implements orchestrator.Store.
func (s *Store) Attachment(ctx context.Context, session, id string) (a event.Attachment, content []byte, err error) {
	err = one(ctx, s, []any{&a.Name, &a.MediaType, &content}, `SELECT name, media_type, content FROM attachments WHERE session_id = ? AND id = ?`, session, id)
	a.ID, a.Size = id, len(content)
	return a, content, err
}
