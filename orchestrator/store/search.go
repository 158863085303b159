package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// ChatHit is a chat that a search found.
type ChatHit struct {
	Chat
	Seq     int64  `json:"seq"`     // of its newest matching message; 0 if only the title matches
	Snippet string `json:"snippet"` // plain text from that message
}

// SearchChats finds a person's chats whose title, or one of whose messages, contains every word of a
// query, in any letter case. It gives one hit a chat, the chat last used first.
func (s *Store) SearchChats(ctx context.Context, owner, query string, most int) ([]ChatHit, error) {
	q, err := parseSearch(query)
	if err != nil || len(q) == 0 {
		return nil, err
	}
	if err := s.catchUp(ctx, owner); err != nil {
		return nil, err
	}
	said, err := s.searchMessages(ctx, owner, q, most)
	if err != nil {
		return nil, err
	}
	chats, err := s.Chats(ctx, owner, time.Time{}, math.MaxInt32)
	var hits []ChatHit
	for _, chat := range chats {
		if hit, found := said[chat.ID]; found || q.matches(chat.Title) {
			hit.Chat = chat
			hits = append(hits, hit)
		}
	}
	return slices.Clip(hits[:min(len(hits), most)]), err
}

// searchMessages finds the newest match in each of some chats.
func (s *Store) searchMessages(ctx context.Context, owner string, q search, most int) (map[string]ChatHit, error) {
	t := q.terms()
	t.addFacet(kindMessage, owner)
	wanted := t.take()
	hits := map[string]ChatHit{}
	for rest, page := newestFrom(0), 256; ; page = min(4*page, 16384) {
		found, err := s.findEntries(ctx, kindMessage, wanted, rest, page)
		if err != nil {
			return nil, err
		}
		for _, at := range found {
			rest = rest.past(at.id)
			if _, known := hits[at.session]; known {
				continue
			}
			e, err := s.Event(ctx, at.session, at.seq)
			if err != nil {
				return nil, err
			}
			if q.matches(e.Text) {
				hits[at.session] = ChatHit{Seq: e.Seq, Snippet: q.snippet(e.Text)}
			}
			if len(hits) >= most {
				return hits, nil
			}
		}
		if len(found) < page {
			return hits, nil
		}
	}
}

// span is the ids above after and below before, and the end from which they are read.
type span struct {
	after, before int64
	oldestFirst   bool
}

// newestFrom is the span that goes back from a cursor, or from now if that is 0.
func newestFrom(cursor int64) span { return span{before: cmp.Or(cursor, math.MaxInt64)} }

// past is what remains of a span once an id has been read.
func (p span) past(id int64) span {
	if p.oldestFirst {
		return span{id, p.before, true}
	}
	return span{p.after, id, false}
}

// findEntries lists where the entries are that have some terms. With no terms it lists a whole kind.
func (s *Store) findEntries(ctx context.Context, kind, wanted string, within span, most int) ([]entry, error) {
	from, id, match := `entries WHERE kind = ?`, `id`, kind
	if wanted != "" {
		from, id, match = `words CROSS JOIN entries WHERE id = words.rowid AND `+s.dialect.hasTerms, `words.rowid`, wanted
	}
	order := id + ` DESC`
	if within.oldestFirst {
		order = id
	}
	return list(ctx, s, func(e *entry) []any { return []any{&e.id, &e.session, &e.seq, &e.lastSeq, &e.callID} },
		`SELECT id, session_id, seq, last_seq, call_id FROM `+from+` AND `+id+` > ? AND `+id+` < ? ORDER BY `+order+` LIMIT ?`,
		match, within.after, within.before, most)
}
