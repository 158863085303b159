package sqltool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const sampleRows = 10

var (
	// undecided stands for a value that will differ between the trial and the real run.
	undecided = tool.String("(set when it runs)")
	// clockLike matches what may be a time to the second: a time of day, or a long count.
	clockLike = regexp.MustCompile(`\d\d:\d\d:\d\d|\d{6}`)
)

// A trial is what a statement did before it was rolled back.
type trial struct {
	affected int64
	indirect int64
	columns  []string
	sample   []change
	note     string
}

// A change is one row's cells. An inserted row has none before, and a deleted one none after.
type change struct{ before, after []jsontext.Value }

const noSample = "No sample of the rows can be shown for this statement."

// keep adds a change to the sample, which holds the lowest rows in whatever order they come.
func (t *trial) keep(c change) {
	at := len(t.sample)
	for at > 0 && slices.CompareFunc(c.before, t.sample[at-1].before, compareCells) < 0 {
		at--
	}
	t.sample = slices.Insert(t.sample, at, c)
	t.sample = t.sample[:min(len(t.sample), sampleRows)]
}

// compareCells puts shorter cells first, which orders ids by their value.
func compareCells(a, b jsontext.Value) int {
	return cmp.Or(cmp.Compare(len(a), len(b)), bytes.Compare(a, b))
}

// preview tries the statement twice and masks what differed, such as now(), random() and sequences.
// Otherwise the preview would have changed at every confirm, and people would be asked for ever.
func (s *source) preview(ctx context.Context, call tool.Call) (jsontext.Value, error) {
	parsed, err := s.statement(call.Arguments, true)
	if err != nil {
		return nil, err
	}
	limit := defaultTimeout
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	first, err := s.try(ctx, parsed, limit*2/5)
	if err != nil {
		return nil, err
	}
	if first.mayReadClock(parsed) {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
	second, err := s.try(ctx, parsed, limit*2/5)
	if err != nil {
		return nil, err
	}
	if first.affected != second.affected {
		return nil, fmt.Errorf("the statement affected %d rows in one trial and %d in the next; make it name definite rows", first.affected, second.affected)
	}
	second.mask(first)
	return second.json(), nil
}

func (s *source) try(ctx context.Context, parsed statement, limit time.Duration) (t trial, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = s.with(ctx, true, func(conn connection) (err error) {
		t, err = conn.try(ctx, parsed)
		return err
	})
	return t, err
}

// sets reports whether the row gets a new value in a column.
func (c change) sets(column int) bool {
	return c.after != nil && (c.before == nil || !bytes.Equal(c.before[column], c.after[column]))
}

func (t *trial) mayReadClock(s statement) bool {
	for _, c := range t.sample {
		for column, cell := range c.after {
			if c.sets(column) && clockLike.Match(cell) && !strings.Contains(s.sql, tool.Plain(cell)) {
				return true
			}
		}
	}
	return false
}

func (t *trial) mask(earlier trial) {
	sameRow := func(a, b change) bool {
		return len(a.after) == len(b.after) && slices.CompareFunc(a.before, b.before, compareCells) == 0
	}
	if !slices.EqualFunc(t.sample, earlier.sample, sameRow) {
		t.sample, t.note = nil, "The statement met different rows in two trials, so no sample is shown."
	}
	for column := range t.columns {
		varies := false
		for i, c := range t.sample {
			varies = varies || c.after != nil && !bytes.Equal(c.after[column], earlier.sample[i].after[column])
		}
		for i, c := range t.sample {
			if varies && (c.sets(column) || earlier.sample[i].sets(column)) {
				c.after[column] = undecided
			}
		}
	}
}

func (t *trial) json() jsontext.Value {
	var before, after []jsontext.Value
	for _, c := range t.sample {
		if c.before != nil {
			before = append(before, record(t.columns, c.before))
		}
		if c.after != nil {
			after = append(after, record(t.columns, c.after))
		}
	}
	return tool.JSON(struct {
		Affected int64            `json:"rows_affected"`
		Indirect int64            `json:"indirect_changes,omitzero"`
		Before   []jsontext.Value `json:"before"`
		After    []jsontext.Value `json:"after"`
		Note     string           `json:"note,omitzero"`
	}{t.affected, max(t.indirect, 0), before, after, t.note})
}
