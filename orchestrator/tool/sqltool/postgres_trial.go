package sqltool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// try runs a form of the statement that returns its rows. Where PostgreSQL refuses that form, as for
// an update through a view, it runs the statement as written and has only the count.
func (c *postgresConnection) try(ctx context.Context, s statement) (t trial, err error) {
	if _, err := c.conn.Prepare(ctx, "", s.text(), nil); err != nil {
		return t, err
	}
	if err := c.script(ctx, "SAVEPOINT trial"); err != nil {
		return t, err
	}
	t, err = c.counted(ctx, func(t *trial) error { return c.sampled(ctx, t, s) })
	if err == nil || c.script(ctx, "ROLLBACK TO trial") != nil {
		return t, err
	}
	return c.counted(ctx, func(t *trial) (err error) {
		t.note = noSample
		t.affected, err = c.execute(ctx, &table{}, s)
		return err
	})
}

// counted runs a trial and adds how many other rows changed with it.
func (c *postgresConnection) counted(ctx context.Context, run func(*trial) error) (t trial, err error) {
	before, err := c.changes(ctx)
	if err != nil {
		return t, err
	}
	if err := run(&t); err != nil {
		return t, err
	}
	after, err := c.changes(ctx)
	t.indirect = after - before - t.affected
	return t, err
}

func (c *postgresConnection) changes(ctx context.Context) (int64, error) {
	result := c.conn.ExecParams(ctx, `SELECT coalesce(sum(pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid) +
		pg_stat_get_xact_tuples_deleted(oid)), 0) FROM pg_class WHERE relkind = 'r'`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return 0, result.Err
	}
	return strconv.ParseInt(string(result.Rows[0][0]), 10, 64)
}

func (c *postgresConnection) sampled(ctx context.Context, t *trial, s statement) (err error) {
	verb := s.word(s.verb)
	if s.hidesTarget() {
		return errors.New("the old rows cannot be read")
	}
	t.affected, err = c.each(ctx, s.returningRows(), nil, func(cells []jsontext.Value) bool {
		switch verb {
		case "insert":
			t.keep(change{after: cells})
		case "delete":
			t.keep(change{before: cells})
		default:
			t.keep(change{before: cells[:len(cells)/2], after: cells[len(cells)/2:]})
		}
		return true
	}, &t.columns)
	if err != nil {
		return err
	}
	if verb == "update" {
		t.columns = t.columns[:len(t.columns)/2]
	}
	if verb == "insert" && s.word(s.clause("do", s.verb)+1) == "update" {
		t.note = "Rows that already exist are overwritten. Their present values are not shown."
	}
	return c.script(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
}

// returningRows rewrites a valid write to return its rows. An UPDATE is joined to its own table,
// and returns each row's old cells and then its new ones.
func (s statement) returningRows() string {
	end := s.clause("returning", s.verb)
	name, alias := s.target()
	if s.word(s.verb) != "update" {
		return fmt.Sprintf("%s RETURNING %s.*", s.span(0, end), alias)
	}
	where := min(s.clause("where", s.verb), end)
	from := min(s.clause("from", s.verb), where)
	var others, condition string
	if from < where {
		others = ", " + s.span(from+1, where)
	}
	if where < end {
		condition = " AND (" + s.span(where+1, end) + ")"
	}
	return fmt.Sprintf(`%s FROM (SELECT tableoid, ctid, countersign_source FROM %s countersign_source)
		countersign_before(countersign_table, countersign_row, countersign_old)%s
		WHERE countersign_table = %[4]s.tableoid AND countersign_row = %[4]s.ctid%s RETURNING (countersign_old).*, %[4]s.*`,
		s.span(0, from), name, others, alias, condition)
}

// hidesTarget reports whether a WITH query has the name of the table that is written.
func (s statement) hidesTarget() bool {
	name, _ := s.target()
	return slices.ContainsFunc(s.tokens[:s.verb], func(t token) bool {
		return t.depth == 0 && strings.EqualFold(strings.Trim(t.lower, `"`), strings.Trim(name, `"`))
	})
}

// target returns the table that a write names, and what the rest of the statement calls it.
func (s statement) target() (name, alias string) {
	first := s.verb + 1
	for s.word(first) == "into" || s.word(first) == "from" || s.word(first) == "only" {
		first++
	}
	last := first
	for s.word(last+1) == "." {
		last += 2
	}
	named := last
	switch next := s.word(last + 1); {
	case next == "as":
		named = last + 2
	case s.word(s.verb) != "insert" && next != "" && next != "set" && next != "using" && next != "where" && next != "returning":
		named = last + 1
	}
	return s.span(first, last+1), s.span(named, named+1)
}
