package shop

import (
	"context"
	"database/sql"
	_ "embed" // for schema.sql and seed.sql
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // the database driver

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var (
	//go:embed schema.sql
	schema string
	//go:embed seed.sql
	seed string
)

func openDatabase(ctx context.Context, dir string) (*sql.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone. Its journal inherits this mode.
	path := filepath.Join(dir, "shop.db")
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	location := url.URL{Path: filepath.ToSlash(path)}
	db, err := sql.Open("sqlite", "file:"+location.EscapedPath()+"?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=foreign_keys(1)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if err := seedOnce(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func seedOnce(ctx context.Context, db *sql.DB) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer rollBack(tx)
	var version int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil || version > 0 {
		return err
	}
	if _, err := tx.ExecContext(ctx, schema+seed+"PRAGMA user_version = 1;"); err != nil {
		return err
	}
	return tx.Commit()
}

// rollBack is for defer: after a commit there is nothing left to undo.
func rollBack(tx *sql.Tx) { _ = tx.Rollback() }

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// record is a pointer to a struct that can be read from a row.
type record[T any] interface {
	*T
	columns() []any
}

func list[T any, R record[T]](ctx context.Context, q querier, query string, args ...any) (found []T, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(R(&row).columns()...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// one reads a single record, or fails with missing.
func one[T any, R record[T]](ctx context.Context, q querier, missing error, query string, args ...any) (row T, err error) {
	found, err := list[T, R](ctx, q, query, args...)
	switch {
	case err != nil:
		return row, err
	case len(found) == 0:
		return row, missing
	}
	return found[0], nil
}

// A write changes the shop inside a transaction, and describes the thing changed before and after.
// One function serves as both Run and Preview, so the card and the real run cannot disagree.
type write[In, Out any] func(ctx context.Context, tx *sql.Tx, call tool.Call, in In) (before, after Out, err error)

// preview makes a Preview of a write by trying it and rolling it back.
func preview[In, Out any](db *sql.DB, do write[In, Out]) func(context.Context, tool.Call, In) (tool.Change, error) {
	return func(ctx context.Context, call tool.Call, in In) (tool.Change, error) {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return tool.Change{}, err
		}
		defer rollBack(tx)
		before, after, err := do(ctx, tx, call, in)
		return tool.Change{Before: before, After: after}, err
	}
}

// once makes a Run of a write. The result is kept under the call's id in the same transaction,
// so a repeated call changes nothing and gets the first answer. That is what Idempotent promises.
func once[In, Out any](db *sql.DB, do write[In, Out]) func(context.Context, tool.Call, In) (Out, error) {
	return func(ctx context.Context, call tool.Call, in In) (out Out, err error) {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return out, err
		}
		defer rollBack(tx)
		var kept []byte
		switch err := tx.QueryRowContext(ctx, "SELECT result FROM calls WHERE id = ?", call.ID).Scan(&kept); {
		case err == nil:
			err = json.Unmarshal(kept, &out)
			return out, err
		case !errors.Is(err, sql.ErrNoRows):
			return out, err
		}
		if _, out, err = do(ctx, tx, call, in); err != nil {
			return out, err
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO calls (id, result) VALUES (?, ?)", call.ID, string(tool.JSON(out))); err != nil {
			return out, err
		}
		if err := tx.Commit(); err != nil {
			return out, fmt.Errorf("%w: %w", tool.ErrUnknown, err)
		}
		return out, nil
	}
}
