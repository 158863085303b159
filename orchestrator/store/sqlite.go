package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

// FileName is the SQLite database's name in the data folder.
const FileName = "countersign.db"

// ErrInUse is the error for a second server on one SQLite database.
var ErrInUse = errors.New("another Countersign is serving this data folder")

var sqliteDialect = dialect{
	goose: goose.DialectSQLite3,
	types: strings.NewReplacer("COLLATED", "TEXT", "SERIAL_KEY", "INTEGER PRIMARY KEY", "-- sqlite:", ""),
	begin: "BEGIN IMMEDIATE",
	alive: "1 = 0",

	putTerms: "INSERT OR REPLACE INTO words (rowid, terms) VALUES (?, ?)",
	hasTerms: "words MATCH ?",
	// Merging segments by twelves rather than fours rewrites each term about half as often.
	tuneTerms: "INSERT INTO words (words, rank) VALUES ('automerge', 12)",
	snapshot:  "BEGIN",
	prepare: func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, fmt.Sprintf("PRAGMA wal_autocheckpoint = %d", walPages))
		return err
	},
}

func (s *Store) openSQLite(ctx context.Context, options Options) error {
	s.dialect = sqliteDialect
	path, err := filepath.Abs(filepath.Join(options.Dir, FileName))
	if err == nil {
		err = createPrivately(path)
	}
	if err != nil {
		return fmt.Errorf("the data folder cannot be used; choose another with --data: %w", err)
	}
	if options.Serve {
		unlock, err := lockSQLite(path)
		if err != nil {
			return fmt.Errorf("%w, choose another with --data, or use PostgreSQL for several nodes", err)
		}
		s.unlock, s.dialect.beforeCommit = unlock, (&walPadding{path: path + "-wal"}).keepAhead
	}
	// synchronous(FULL) syncs the log at every commit; fullfsync makes that reach the disk on macOS.
	settings := url.Values{"_pragma": {
		"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)",
		"secure_delete(FAST)", "temp_store(MEMORY)", "cache_size(-1500)", "journal_size_limit(67108864)",
	}}
	if s.db, err = sql.Open("sqlite", sqliteURL(path, settings.Encode())); err != nil {
		return err
	}
	s.db.SetMaxOpenConns(6)
	s.db.SetMaxIdleConns(6)
	migrating := flock.New(path + ".migrate")
	if _, err := migrating.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	alone := func(context.Context) error {
		if options.Serve || options.locked {
			return nil
		}
		unlock, err := lockSQLite(path)
		if err != nil {
			return err
		}
		return unlock()
	}
	return errors.Join(s.migrate(ctx, alone), migrating.Unlock())
}

// createPrivately makes the file before SQLite does, which then gives its other files the same mode.
// An existing file is never opened here: closing it would drop SQLite's locks in this process.
func createPrivately(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}
