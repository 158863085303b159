package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-dev/countersign/orchestrator"
)

// peers carries messages between nodes through PostgreSQL. Broadcasts are lines in the notifications
// of the writer's transactions. A message for one node is a row, which that node is told to fetch and
// fetches anyway every heartbeat.
type peers struct {
	store  *Store
	config *pgx.ConnConfig

	mu     sync.Mutex
	unsent []byte
}

const (
	channel        = "countersign"
	maxPayload     = 7900 // PostgreSQL takes under 8000 bytes
	maxUnsent      = 16 << 20
	broadcastDelay = 20 * time.Millisecond
	mailFor        = "mail "
)

func (p *peers) Node() string { return strconv.Itoa(int(p.store.node)) }

func (p *peers) Broadcast(message []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.unsent) == 0 {
		time.AfterFunc(broadcastDelay, func() {
			select {
			case p.store.writer.wake <- struct{}{}:
			default:
			}
		})
	}
	if len(p.unsent) < maxUnsent {
		p.unsent = append(append(p.unsent, message...), '\n')
	}
}

// notify adds the waiting broadcasts and the transaction's own announcements to it.
func (p *peers) notify(t *tx) error {
	p.mu.Lock()
	text := p.unsent
	p.unsent = nil
	p.mu.Unlock()
	for _, line := range t.announcements {
		text = append(append(text, line...), '\n')
	}
	// Parts are numbered because PostgreSQL drops a transaction's repeated notifications.
	for part := 0; len(text) > 0; part++ {
		n := min(len(text), maxPayload)
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		if err := t.exec(`SELECT pg_notify('`+channel+`', ?)`, fmt.Sprintf("%d %d %s", p.store.node, part, text[:n])); err != nil {
			return err
		}
		text = text[n:]
	}
	return nil
}

func (p *peers) Send(ctx context.Context, node string, message []byte) error {
	return p.store.write(ctx, func(t *tx) error {
		t.announcements = append(t.announcements, []byte(mailFor+node))
		return t.exec(`INSERT INTO mail (node, body) VALUES (CAST(? AS TEXT)::INTEGER, ?)`, node, message)
	})
}

func (p *peers) Alive(ctx context.Context, node string) (alive bool, err error) {
	err = one(ctx, p.store, []any{&alive}, `SELECT `+p.store.dialect.alive+` FROM (SELECT CAST(? AS TEXT)::INTEGER AS node) AS asked`, node)
	return alive, err
}

func (p *peers) Listen(receive func([]byte)) {
	s := p.store
	s.jobs.Go(func() {
		for s.life.Err() == nil {
			if err := p.listen(receive); s.life.Err() == nil {
				s.log.Warn("not hearing other nodes; reconnecting", "error", err)
			}
			select {
			case <-s.life.Done():
			case <-time.After(heartbeat / 2):
			}
		}
	})
}

func (p *peers) listen(receive func([]byte)) error {
	life := p.store.life
	conn, err := pgx.ConnectConfig(life, p.config)
	if err != nil {
		return err
	}
	defer conn.Close(life)
	_, err = conn.Exec(life, silenceSettings+`; LISTEN `+channel+`; DELETE FROM pages WHERE NOT `+p.store.dialect.alive+`; DELETE FROM mail WHERE NOT `+p.store.dialect.alive)
	if err != nil {
		return err
	}
	receive(nil)
	var unread []byte // one transaction's notifications arrive together
	for fetched := (time.Time{}); ; {
		if time.Since(fetched) >= heartbeat {
			if fetched = time.Now(); p.fetchMail(conn, receive) != nil {
				return errors.New("the connection was lost")
			}
		}
		ctx, cancel := context.WithDeadline(life, fetched.Add(heartbeat))
		note, err := conn.WaitForNotification(ctx)
		if cancel(); err != nil && (life.Err() != nil || !errors.Is(err, context.DeadlineExceeded)) {
			return err
		}
		if note == nil {
			continue
		}
		if fields := strings.SplitN(note.Payload, " ", 3); len(fields) == 3 && fields[0] != p.Node() {
			unread = append(unread, fields[2]...)
		}
		for {
			line, rest, whole := bytes.Cut(unread, []byte{'\n'})
			if !whole {
				break
			}
			if unread = rest; !bytes.HasPrefix(line, []byte(mailFor)) {
				receive(line)
			} else if string(line) == mailFor+p.Node() {
				fetched = time.Time{}
			}
		}
	}
}

func (p *peers) fetchMail(conn *pgx.Conn, receive func([]byte)) error {
	ctx, cancel := context.WithTimeout(p.store.life, silenceLimit)
	defer cancel()
	rows, _ := conn.Query(ctx, `WITH taken AS (DELETE FROM mail WHERE node = $1 RETURNING id, body) SELECT body FROM taken ORDER BY id`, p.store.node)
	messages, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	for _, message := range messages {
		receive(message)
	}
	return err
}

func (p *peers) SavePage(ctx context.Context, session string, page orchestrator.PageRecord) error {
	return p.store.write(ctx, func(t *tx) error {
		if page.Functions == nil {
			return t.exec(`DELETE FROM pages WHERE session_id = ? AND id = ?`, session, page.ID)
		}
		return t.exec(`INSERT INTO pages (session_id, id, node, used, functions) VALUES (?, ?, ?, ?, ?)
			ON CONFLICT (session_id, id) DO UPDATE SET used = excluded.used, functions = excluded.functions`,
			session, page.ID, p.store.node, page.Used.UnixMilli(), string(page.Functions))
	})
}

func (p *peers) Pages(ctx context.Context, session string) ([]orchestrator.PageRecord, error) {
	return list(ctx, p.store, func(r *orchestrator.PageRecord) []any { return []any{&r.ID, &r.Node, instant{&r.Used}, &r.Functions} },
		`SELECT id, node, used, functions FROM pages WHERE session_id = ? AND node <> ? AND `+p.store.dialect.alive, session, p.store.node)
}
