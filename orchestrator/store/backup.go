package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Backup copies the SQLite database in dir, as it stands at one moment, to a new file, while it is
// served or not. The copy is marked as a backup, so Recover acts on it however it gets into place.
func Backup(ctx context.Context, dir, file string) error {
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists already; name a new file", file)
	}
	copied, err := snapshot(ctx, filepath.Join(dir, FileName), filepath.Dir(file))
	if err != nil {
		return err
	}
	defer os.Remove(copied)
	return os.Rename(copied, file)
}

// Restore makes a backup the database, which must not be served, and Recovers it. With no file, the
// backup is taken to be in place already, as it must be on PostgreSQL.
func Restore(ctx context.Context, options Options, file string) (r Recovery, err error) {
	if options.Serve = false; options.URL == "" {
		path := filepath.Join(options.Dir, FileName)
		if _, err := os.Stat(cmp.Or(file, path)); err != nil {
			return r, fmt.Errorf("there is no backup to restore; check the path: %w", err)
		}
		if err := os.MkdirAll(options.Dir, 0o700); err != nil {
			return r, err
		}
		unlock, held := lockSQLite(path)
		if held != nil {
			return r, held
		}
		defer func() { err = errors.Join(err, unlock()) }()
		options.locked = true
	}
	var kept string
	if file != "" {
		if kept, err = replaceDatabase(ctx, options.Dir, file); err != nil {
			return Recovery{Kept: kept}, err
		}
	}
	s, err := Open(ctx, options)
	if err == nil {
		r, err = s.acceptBackup(ctx)
		err = errors.Join(err, s.Close())
	}
	r.Kept = kept
	return r, err
}

// replaceDatabase keeps a database that was in dir, under the name that it returns.
func replaceDatabase(ctx context.Context, dir, file string) (kept string, err error) {
	path := filepath.Join(dir, FileName)
	copied, err := snapshot(ctx, file, dir)
	if err != nil {
		return "", err
	}
	defer os.Remove(copied)
	aside := filepath.Join(dir, "replaced-"+time.Now().UTC().Format("20060102-150405.000")+".db")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Rename(path+suffix, aside+suffix); err == nil {
			kept = aside
		} else if !errors.Is(err, fs.ErrNotExist) {
			return kept, err
		}
	}
	return kept, os.Rename(copied, path)
}

// lockSQLite takes the lock that a server holds.
func lockSQLite(path string) (unlock func() error, err error) {
	lock := flock.New(path + ".lock")
	if held, err := lock.TryLock(); !held {
		return nil, errors.Join(fmt.Errorf("%w (%s); stop it", ErrInUse, filepath.Dir(path)), err)
	}
	return lock.Unlock, nil
}

// snapshot makes a checked, marked and synced copy of a database in a folder, and returns its path.
func snapshot(ctx context.Context, source, dir string) (path string, err error) {
	if _, err := os.Stat(source); err != nil {
		return "", fmt.Errorf("there is no database to copy; check the path: %w", err)
	}
	file, err := os.CreateTemp(dir, "unfinished-*.db")
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(file.Name())
		}
	}()
	if path, err = filepath.Abs(file.Name()); errors.Join(err, file.Close()) != nil {
		return "", fmt.Errorf("%s cannot be written; choose another folder", dir)
	}
	err = withSQLite(source, "mode=ro&_pragma=busy_timeout(10000)", func(db *sql.DB) error {
		var format int64
		if err := db.QueryRowContext(ctx, `SELECT max(version_id) FROM goose_db_version, settings WHERE name = 'access_epoch'`).Scan(&format); err != nil {
			return fmt.Errorf("%s is not a whole Countersign database; name one that countersign backup made: %w", source, err)
		}
		if err := checkFormat(format); err != nil {
			return err
		}
		if _, err := db.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
			return fmt.Errorf("%s could not be copied; check it, and the room in %s: %w", source, dir, err)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return path, withSQLite(path, "_pragma=synchronous(FULL)&_pragma=fullfsync(1)", func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, markRestored, time.Now().UTC().Format(time.RFC3339))
		return err
	})
}

// withSQLite opens a file without migrating it.
func withSQLite(path, settings string, use func(*sql.DB) error) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", sqliteURL(path, settings))
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}

func sqliteURL(path, settings string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}).String()
}
