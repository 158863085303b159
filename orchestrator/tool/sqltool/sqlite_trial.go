package sqltool

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// try runs the statement as written, and takes the sample from SQLite's pre-update hook.
func (c *sqliteConnection) try(ctx context.Context, s statement) (t trial, err error) {
	watch := sqliteWatch{trial: &t, statement: s}
	if err := c.driver(func(d sqliteDriverConn) error { d.RegisterPreUpdateHook(watch.see); return nil }); err != nil {
		return t, err
	}
	if t.affected, err = c.execute(ctx, &table{}, s); err != nil {
		return t, err
	}
	t.indirect = watch.changes - t.affected
	if watch.table != "" {
		if t.columns, err = c.columns(`SELECT * FROM "` + strings.ReplaceAll(watch.table, `"`, `""`) + `"`); err != nil {
			return t, err
		}
	}
	// The hook cannot read virtual columns, and sees only the inner tables of a virtual table.
	virtual := !strings.Contains(strings.ToLower(s.sql), strings.ToLower(watch.table))
	if watch.unreadable || virtual || len(t.sample) == 0 && t.affected > 0 {
		t.sample, t.note = nil, noSample
	}
	err = watch.maskNewIDs(ctx, c)
	return t, err
}

type sqliteWatch struct {
	trial      *trial
	statement  statement
	table      string // the one that the statement changes itself
	changes    int64
	unreadable bool
}

func (w *sqliteWatch) see(row sqlite.SQLitePreUpdateData) {
	w.changes++
	if row.Depth() > 0 {
		return
	}
	if w.table == "" {
		w.table = row.TableName
	}
	if row.TableName != w.table || len(w.trial.sample) == sampleRows {
		return
	}
	read := func(side func(...any) error) []jsontext.Value {
		values := make([]any, row.Count())
		w.unreadable = side(values...) != nil || w.unreadable
		return sqliteCells(values)
	}
	var c change
	if row.Op != sqlite3.SQLITE_INSERT {
		c.before = read(row.Old)
	}
	if row.Op != sqlite3.SQLITE_DELETE {
		c.after = read(row.New)
	}
	w.trial.sample = append(w.trial.sample, c)
}

// maskNewIDs hides ids that SQLite chose, since any other insert changes them.
func (w *sqliteWatch) maskNewIDs(ctx context.Context, c *sqliteConnection) error {
	var column int
	err := c.conn.QueryRowContext(ctx, `SELECT coalesce(max(cid), -1) FROM pragma_table_xinfo($1)
		WHERE pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE origin = 'pk')`, w.table).Scan(&column)
	if err != nil || column < 0 {
		return err
	}
	for _, row := range w.trial.sample {
		if row.before != nil {
			continue
		}
		id := string(row.after[column])
		if !slices.ContainsFunc(w.statement.tokens, func(t token) bool { return strings.Trim(t.lower, "'") == id }) {
			row.after[column] = undecided
		}
	}
	return nil
}
