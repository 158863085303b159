package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Progress hears how many of a table's rows have been copied: every so often, and when done is total.
type Progress func(table string, done, total int64)

// Transfer copies the SQLite database in options.Dir, which must not be served, into the empty
// PostgreSQL database at options.URL, all or nothing. It then marks the source as a backup, so that
// serving both cannot run a waiting call twice.
func Transfer(ctx context.Context, options Options, progress Progress) (err error) {
	if _, err := os.Stat(filepath.Join(options.Dir, FileName)); err != nil {
		return fmt.Errorf("there is no SQLite database to move; name its folder with --data: %w", err)
	}
	unlock, err := lockSQLite(filepath.Join(options.Dir, FileName))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	source, err := Open(ctx, Options{Dir: options.Dir, Log: options.Log, locked: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := source.Seal(ctx); err != nil {
		return err
	}
	_, noted, err := source.keys.read()
	if err != nil {
		return err
	}
	target, err := Open(ctx, Options{Dir: options.Dir, URL: options.URL, Log: options.Log})
	if err != nil {
		return err
	}
	if err := errors.Join(target.checkAlone(ctx), target.Close()); err != nil {
		return err
	}
	// The store's own connections would time out while a large table is counted.
	conn, err := pgx.Connect(ctx, options.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	from, err := source.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	// Holding the write lock keeps other commands from changing the source meanwhile.
	if _, err := from.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err = pgx.BeginFunc(ctx, conn, func(to pgx.Tx) error { return transfer{from, to, progress}.run(ctx) })
	if _, ended := from.ExecContext(context.Background(), "ROLLBACK"); err != nil || ended != nil {
		return errors.Join(err, ended)
	}
	return errors.Join(source.write(context.Background(), (*tx).markRestored), replaceFile(target.keys.latest, tool.JSON(noted)))
}

type transfer struct {
	from     *sql.Conn
	to       pgx.Tx
	progress Progress
}

func (t transfer) run(ctx context.Context) error {
	// Asking the database for its tables covers those that later migrations add.
	tables, err := column[string](ctx, t, `SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
		AND name NOT LIKE 'sqlite_%' AND name <> 'goose_db_version' ORDER BY name`)
	if err != nil {
		return err
	}
	all := strings.Join(append(slices.Clone(tables), "words"), ", ")
	var used bool
	if _, err = t.to.Exec(ctx, "SET LOCAL synchronous_commit = on; LOCK TABLE "+all); err == nil {
		err = t.to.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM events) OR EXISTS (SELECT 1 FROM users)`).Scan(&used)
	}
	if used {
		return errors.New("the PostgreSQL database already holds accounts or chats; create an empty one")
	}
	if err == nil {
		_, err = t.to.Exec(ctx, "TRUNCATE "+all) // of the rows that a new database starts with
	}
	for _, table := range tables {
		if err == nil {
			err = t.copyTable(ctx, table)
		}
	}
	if err == nil {
		err = t.copyWords(ctx)
	}
	if err == nil {
		_, err = t.to.Exec(ctx, "INSERT INTO settings (name, value) VALUES ('"+homeSetting+"', "+tableIDs+"); ANALYZE "+all)
	}
	return err
}

func (t transfer) query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return t.from.QueryContext(ctx, query, args...)
}

func (t transfer) copyTable(ctx context.Context, table string) error {
	columns, err := column[string](ctx, t, `SELECT name FROM pragma_table_info(?)`, table)
	if err == nil {
		err = t.copyRows(ctx, table, columns)
	}
	for _, name := range columns {
		var sequence *string
		if err == nil {
			err = t.to.QueryRow(ctx, `SELECT pg_get_serial_sequence($1, $2)`, table, name).Scan(&sequence)
		}
		if sequence != nil {
			_, err = t.to.Exec(ctx, `SELECT setval($1, max(`+name+`)) FROM `+table, *sequence)
		}
	}
	if err != nil {
		return fmt.Errorf("nothing was moved, because the table %s could not be: %w", table, err)
	}
	return nil
}

// copyWords moves the word index, which SQLite can only list word by word and PostgreSQL keeps by entry.
func (t transfer) copyWords(ctx context.Context) error {
	_, err := t.from.ExecContext(ctx, `CREATE VIRTUAL TABLE temp.word_list USING fts5vocab(main, words, instance)`)
	if err == nil {
		_, err = t.to.Exec(ctx, `CREATE TEMPORARY TABLE word_list (doc BIGINT, term TEXT COLLATE "C") ON COMMIT DROP`)
	}
	if err == nil {
		err = t.copyRows(ctx, "word_list", []string{"doc", "term"})
	}
	if err == nil {
		_, err = t.to.Exec(ctx, `INSERT INTO words (rowid, terms) SELECT doc, array_agg(term) FROM word_list GROUP BY doc`)
	}
	return err
}

// copyRows streams a table, one row in memory at a time.
func (t transfer) copyRows(ctx context.Context, table string, columns []string) error {
	var done, total int64
	if err := one(ctx, t, []any{&total}, `SELECT count(*) FROM `+table); err != nil {
		return err
	}
	rows, err := t.query(ctx, `SELECT `+strings.Join(columns, ", ")+` FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	_, err = t.to.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		if done++; done%10_000 == 0 && done < total {
			t.progress(table, done, total)
		}
		return values, rows.Scan(into...)
	}))
	if err == nil {
		t.progress(table, done, total)
	}
	return err
}
