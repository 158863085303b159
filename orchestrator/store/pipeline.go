package store

import (
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// On PostgreSQL the writer holds back statements and sends them together, so that a commit costs two
// round trips however many appends share it. On SQLite each runs at once.

// send runs a statement by the next flush, and tells then, if set, whether it touched any row.
func (t *tx) send(then func(changed bool), query string, args ...any) error {
	if !t.pipelined {
		changed, err := t.change(query, args...)
		if err == nil && then != nil {
			then(changed)
		}
		return err
	}
	held := t.held.Queue(t.dialect.spell(query), args...)
	if then != nil {
		held.Exec(func(tag pgconn.CommandTag) error {
			then(tag.RowsAffected() > 0)
			return nil
		})
	}
	return nil
}

func (t *tx) flush() error {
	if t.held.Len() == 0 {
		return nil
	}
	held := t.held
	t.held = pgx.Batch{}
	return t.conn.Raw(func(conn any) error { return conn.(*stdlib.Conn).Conn().SendBatch(t.ctx, &held).Close() })
}
