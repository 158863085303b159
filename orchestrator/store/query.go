package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
)

// querier reads from the Store, or within a transaction.
type querier interface {
	query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// query runs a read. Every query text is prepared once and kept, so values belong in args.
func (s *Store) query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if !s.dialect.numbered {
		ctx = context.Background() // local reads are short, and watching a context costs a goroutine
	}
	prepared, ok := s.reads.Load(query)
	if !ok {
		statement, err := s.db.PrepareContext(ctx, s.dialect.spell(query))
		if err != nil {
			return nil, err
		}
		if prepared, ok = s.reads.LoadOrStore(query, statement); ok {
			_ = statement.Close()
		}
	}
	return prepared.(*sql.Stmt).QueryContext(ctx, args...)
}

// errEnough ends each early.
var errEnough = errors.New("enough rows")

// each visits the rows of a query. The visitor must not query again: connections are few.
func each(ctx context.Context, q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return rows.Err()
}

// list reads every row into a T, whose columns fields names.
func list[T any](ctx context.Context, q querier, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	err = each(ctx, q, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return rows.Scan(fields(&all[len(all)-1])...)
	}, query, args...)
	return all, err
}

// column reads a query with one column.
func column[T any](ctx context.Context, q querier, query string, args ...any) ([]T, error) {
	return list(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}

// one reads the first row, or returns orchestrator.ErrNotFound.
func one(ctx context.Context, q querier, into []any, query string, args ...any) error {
	for _, arg := range args {
		if text, ok := arg.(string); ok && storable(text) != text {
			return orchestrator.ErrNotFound
		}
	}
	found := false
	err := each(ctx, q, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		found = true
		return errEnough
	}, query, args...)
	if err == nil && !found {
		return orchestrator.ErrNotFound
	}
	return err
}

// storable removes what PostgreSQL refuses in a text column.
func storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
}

// orNull stores a zero value as NULL.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// instant scans Unix milliseconds into a time, and 0 into the zero time.
type instant struct{ *time.Time }

func (i instant) Scan(value any) error {
	if ms, _ := value.(int64); ms != 0 {
		*i.Time = time.UnixMilli(ms).UTC()
	}
	return nil
}

func ignoreNotFound(err error) error {
	if errors.Is(err, orchestrator.ErrNotFound) {
		return nil
	}
	return err
}
