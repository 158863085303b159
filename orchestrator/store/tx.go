package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-dev/countersign/orchestrator"
)

// tx is the writer's open transaction.
type tx struct {
	ctx        context.Context
	conn       *sql.Conn
	dialect    dialect
	statements map[string]*sql.Stmt
	pipelined  bool
	held       pgx.Batch

	job           *job     // the one being run
	committed     []func() // to call once the transaction is durable
	announcements [][]byte // for the other nodes
}

// run does one job that is not an append. Its error is one that fails the whole transaction.
func (t *tx) run(j *job) error {
	t.job = j
	if err := t.exec("SAVEPOINT job"); err != nil {
		return err
	}
	pending := len(t.committed)
	if j.err = j.run(t); j.err != nil {
		t.committed = t.committed[:pending]
		if err := t.exec("ROLLBACK TO SAVEPOINT job"); err != nil {
			return errors.Join(j.err, err)
		}
	}
	return t.exec("RELEASE SAVEPOINT job")
}

// prepare returns a statement to be run next.
func (t *tx) prepare(query string) (*sql.Stmt, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	if statement := t.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := t.conn.PrepareContext(t.ctx, t.dialect.spell(query))
	if err == nil {
		t.statements[query] = statement
	}
	return statement, err
}

// change runs a statement and reports whether it touched any row.
func (t *tx) change(query string, args ...any) (bool, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.ExecContext(t.ctx, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

func (t *tx) exec(query string, args ...any) error { return t.send(nil, query, args...) }

// must is exec for a statement that has to find its row.
func (t *tx) must(query string, args ...any) error {
	changed, err := t.change(query, args...)
	if err == nil && !changed {
		return orchestrator.ErrNotFound
	}
	return err
}

func (t *tx) query(_ context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(t.ctx, args...)
}
