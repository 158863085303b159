package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"github.com/pressly/goose/v3"
)

// dialect is what differs between the databases.
type dialect struct {
	goose    goose.Dialect
	types    *strings.Replacer // for the type names in migrations
	numbered bool              // placeholders are $1, $2 rather than ?
	begin    string
	// alive is a condition that holds while the other node in the column "node" is alive.
	alive string
	// putTerms stores an entry's terms, and hasTerms is the condition that it has some.
	putTerms, hasTerms string
	tuneTerms          string // if set, comes before terms are stored
	snapshot           string // begins a transaction that reads one state throughout
	// prepare readies a connection for the writer.
	prepare func(context.Context, *sql.Conn) error
	// beforeCommit, if set, runs at the end of each of the writer's transactions.
	beforeCommit func()
}

// spell writes a query's placeholders the database's way. No query has a ? in a literal.
func (d dialect) spell(query string) string {
	if !d.numbered {
		return query
	}
	if known, ok := spelled.Load(query); ok {
		return known.(string)
	}
	parts := strings.Split(query, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	text := strings.Join(parts, "")
	spelled.Store(query, text)
	return text
}

var spelled sync.Map

//go:embed migrations/*.sql
var migrations embed.FS

// ErrTooNew is the error for a database that a later version has migrated.
var ErrTooNew = errors.New("the database is from a newer Countersign")

// Format is the latest format of the database, to which Open brings any earlier one.
func Format() int64 {
	names, _ := migrations.ReadDir("migrations")
	return int64(len(names))
}

func checkFormat(found int64) error {
	if found > Format() {
		return fmt.Errorf("%w: its format is %d and this binary knows up to %d; upgrade the binary or restore an earlier backup", ErrTooNew, found, Format())
	}
	return nil
}

// migrate brings the database to the latest format. The caller keeps other migrations out,
// and alone fails if an older version still serves the database.
func (s *Store) migrate(ctx context.Context, alone func(context.Context) error) error {
	names, _ := fs.Glob(migrations, "migrations/*.sql")
	var steps []*goose.Migration
	for i, name := range names {
		script, _ := migrations.ReadFile(name)
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, s.dialect.types.Replace(string(script)))
			return err
		}}, nil))
	}
	provider, err := goose.NewProvider(s.dialect.goose, s.db, nil, goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	found, err := provider.GetDBVersion(ctx)
	if err := checkFormat(found); err != nil {
		return err
	}
	if err == nil && found > 0 && found < Format() {
		if err := alone(ctx); err != nil {
			return fmt.Errorf("the database must be brought from format %d to %d, but %w", found, Format(), err)
		}
	}
	if err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("the database could not be prepared: %w", err)
	}
	return nil
}
