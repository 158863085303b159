package store

import (
	"context"
	"time"
)

// Tally counts calls.
type Tally struct {
	Calls    int64
	Held     int64 // those that had a card
	Decided  int64 // those of Held that people ran or rejected
	Edited   int64 // those of Decided
	Rejected int64 // those of Decided
	Waited   int64 // the milliseconds that Decided waited, in all
}

func (n *Tally) fields() []any {
	return []any{&n.Calls, &n.Held, &n.Decided, &n.Edited, &n.Rejected, &n.Waited}
}

// Add adds another tally, so many times.
func (n *Tally) Add(other Tally, times int64) {
	n.Calls += times * other.Calls
	n.Held += times * other.Held
	n.Decided += times * other.Decided
	n.Edited += times * other.Edited
	n.Rejected += times * other.Rejected
	n.Waited += times * other.Waited
}

// MeanWait is how long a decided call waited.
func (n Tally) MeanWait() time.Duration {
	return time.Duration(n.Waited/max(n.Decided, 1)) * time.Millisecond
}

type tallyKey struct {
	day  int64
	tool string
}

// tallies holds changes to the table of that name.
type tallies map[tallyKey]Tally

func (sums tallies) add(e entry, times int64) {
	if e.kind != kindCall {
		return
	}
	key := tallyKey{dayOf(e.at()), e.tool}
	sum := sums[key]
	e.tally.Calls = 1
	sum.Add(e.tally, times)
	sums[key] = sum
}

func (t *tx) addTallies(sums tallies) error {
	for key, n := range sums {
		err := t.exec(`INSERT INTO tallies (day, tool, calls, held, decided, edited, rejected, waited) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT (day, tool) DO UPDATE SET calls = tallies.calls + excluded.calls, held = tallies.held + excluded.held,
			decided = tallies.decided + excluded.decided, edited = tallies.edited + excluded.edited,
			rejected = tallies.rejected + excluded.rejected, waited = tallies.waited + excluded.waited`,
			key.day, key.tool, n.Calls, n.Held, n.Decided, n.Edited, n.Rejected, n.Waited)
		if err != nil {
			return err
		}
	}
	return nil
}

// ToolTally counts one tool's calls. Calls to tools that do not exist are under the empty name.
type ToolTally struct {
	Tool string
	Tally
}

// DayTally counts the calls proposed on one day, in UTC.
type DayTally struct {
	Day time.Time
	Tally
}

const tallySums = `CAST(sum(calls) AS BIGINT), CAST(sum(held) AS BIGINT), CAST(sum(decided) AS BIGINT),
	CAST(sum(edited) AS BIGINT), CAST(sum(rejected) AS BIGINT), CAST(sum(waited) AS BIGINT) FROM tallies WHERE day >= ? AND calls > 0`

// Tallies counts the calls since a day by tool, the most often held first, and by day, in order.
func (s *Store) Tallies(ctx context.Context, since time.Time) (tools []ToolTally, days []DayTally, err error) {
	if err = s.catchUp(ctx, ""); err != nil {
		return nil, nil, err
	}
	tools, err = list(ctx, s, func(t *ToolTally) []any { return append([]any{&t.Tool}, t.fields()...) },
		`SELECT tool, `+tallySums+` GROUP BY tool ORDER BY 3 DESC, 2 DESC, tool`, dayOf(since))
	if err != nil {
		return nil, nil, err
	}
	days, err = list(ctx, s, func(d *DayTally) []any { return append([]any{instant{&d.Day}}, d.fields()...) },
		`SELECT day * 86400000, `+tallySums+` GROUP BY day ORDER BY day`, dayOf(since))
	return tools, days, err
}

// CalledTools lists the tools that have calls on the record.
func (s *Store) CalledTools(ctx context.Context) ([]string, error) {
	return column[string](ctx, s, `SELECT DISTINCT tool FROM tallies WHERE calls > 0 AND tool <> '' ORDER BY tool`)
}
