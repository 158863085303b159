package sqltool

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const sqliteCatalog = `SELECT name, type AS kind, sql AS definition FROM sqlite_schema
	WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' AND instr(lower(name), lower($1)) ORDER BY name`

// readingPragmas are those behind pragma_table_info() and its kin, and those that full-text and R*Tree tables use.
var readingPragmas = []string{"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list", "data_version", "page_size"}

// sqliteDriverConn is what this package needs of the driver beyond database/sql.
type sqliteDriverConn interface {
	sqlite.AuthorizerRegisterer
	RegisterPreUpdateHook(sqlite.PreUpdateHookFn)
	ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
}

type sqliteConnection struct {
	db   *sql.DB
	conn *sql.Conn
}

func sqliteAt(path string) database {
	return database{dialect{name: "SQLite"}, sqliteCatalog, func(ctx context.Context, writes bool) (connection, error) {
		c := &sqliteConnection{}
		if err := c.open(ctx, path, writes); err != nil {
			c.close()
			return nil, fmt.Errorf("cannot open the SQLite database: %w; check the path in dsn and the file's permissions", err)
		}
		return c, nil
	}}
}

func (c *sqliteConnection) open(ctx context.Context, path string, writes bool) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Stat(path); err != nil {
		return err
	}
	options := "mode=ro&_query_only=1"
	if writes {
		options = "mode=rw&_pragma=foreign_keys(1)"
	}
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options + "&_defensive=1&_busy_timeout=5000"}
	if c.db, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	if c.conn, err = c.db.Conn(ctx); err != nil {
		return err
	}
	if _, err := sqlite.Limit(c.conn, sqlite3.SQLITE_LIMIT_LENGTH, maxValueBytes); err != nil {
		return err
	}
	// SQLite looks inside the file only when it must.
	_, err = c.conn.ExecContext(ctx, "SELECT 1 FROM sqlite_schema LIMIT 1")
	return err
}

func (c *sqliteConnection) driver(use func(sqliteDriverConn) error) error {
	return c.conn.Raw(func(conn any) error { return use(conn.(sqliteDriverConn)) })
}

// guarded has SQLite refuse everything but reading and changing rows while work runs.
func (c *sqliteConnection) guarded(work func() error) error {
	authorize := func(fn sqlite.AuthorizerFn) error {
		return c.driver(func(d sqliteDriverConn) error { return d.RegisterAuthorizer(fn) })
	}
	if err := authorize(rowsOnly); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return authorize(nil)
}

func rowsOnly(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
	switch action {
	case sqlite.AuthSelect, sqlite.AuthRead, sqlite.AuthFunction, sqlite.AuthRecursive, sqlite.AuthInsert, sqlite.AuthUpdate, sqlite.AuthDelete:
		return sqlite.AuthorizerOK
	case sqlite.AuthPragma:
		if slices.Contains(readingPragmas, name) {
			return sqlite.AuthorizerOK
		}
	}
	return sqlite.AuthorizerDeny
}

func (c *sqliteConnection) columns(query string) (names []string, err error) {
	err = c.driver(func(d sqliteDriverConn) error {
		columns, err := d.ColumnInfo(query)
		for _, column := range columns {
			names = append(names, column.Name)
		}
		return err
	})
	return distinct(names), err
}

func (c *sqliteConnection) query(ctx context.Context, into *table, query string, args ...string) error {
	return c.guarded(func() (err error) {
		if into.columns, err = c.columns(query); err != nil {
			return err
		}
		return c.collect(ctx, into, bounded(query, len(into.columns), into.maxRows+1), args)
	})
}

// bounded wraps a query so that all its work is done before the first row, which is the only part
// that the driver can interrupt. Selecting expressions also stops the driver from rewriting dates.
func bounded(query string, columns, rows int) string {
	names, cells := make([]string, columns), make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
		cells[i] = fmt.Sprintf("CASE WHEN octet_length(c%[1]d) > %[2]d THEN substr(c%[1]d, 1, %[2]d + 1) ELSE c%[1]d END", i, maxTextBytes)
	}
	return fmt.Sprintf(`WITH countersign_all(%s) AS (%s), countersign_kept AS MATERIALIZED (SELECT %s FROM countersign_all LIMIT %d)
		SELECT * FROM countersign_kept`, strings.Join(names, ","), query, strings.Join(cells, ","), rows)
}

func (c *sqliteConnection) collect(ctx context.Context, into *table, query string, args []string) error {
	bound := make([]any, len(args))
	for i, arg := range args {
		bound[i] = arg
	}
	rows, err := c.conn.QueryContext(ctx, query, bound...)
	if err != nil {
		return err
	}
	defer rows.Close()
	values, targets := make([]any, len(into.columns)), make([]any, len(into.columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if !into.add(sqliteCells(values)) {
			break
		}
	}
	return errors.Join(rows.Err(), rows.Close())
}

func sqliteCells(values []any) []jsontext.Value {
	cells := make([]jsontext.Value, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case string:
			cells[i] = textCell(v)
		case []byte:
			cells[i] = binaryCell(v)
		case time.Time: // only from RETURNING, which bounded cannot wrap
			cells[i] = tool.String(v.Format(time.RFC3339Nano))
		case float64:
			if math.IsInf(v, 0) {
				value = fmt.Sprint(v)
			}
			cells[i] = tool.JSON(value)
		default:
			cells[i] = tool.JSON(v)
		}
	}
	return cells
}

func (c *sqliteConnection) execute(ctx context.Context, returned *table, s statement) (affected int64, err error) {
	if _, err := c.conn.ExecContext(ctx, "BEGIN IMMEDIATE"); err != nil {
		return 0, err
	}
	err = c.guarded(func() (err error) {
		if returned.columns, err = c.columns(s.text()); err != nil {
			return err
		}
		return c.collect(ctx, returned, s.text(), nil)
	})
	if err == nil {
		err = c.conn.QueryRowContext(ctx, "SELECT changes()").Scan(&affected)
	}
	return affected, err
}

func (c *sqliteConnection) commit(ctx context.Context) error {
	_, err := c.conn.ExecContext(ctx, "COMMIT")
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if err == nil || ok && slices.Contains([]int{sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CONSTRAINT}, refusal.Code()&0xff) {
		return err
	}
	return fmt.Errorf("%w: the commit failed: %w", tool.ErrUnknown, err)
}

func (*sqliteConnection) advice() []string { return nil }

func (c *sqliteConnection) close() {
	if c.conn != nil {
		c.conn.Close()
	}
	if c.db != nil {
		c.db.Close()
	}
}
