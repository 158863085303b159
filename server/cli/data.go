package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
)

// installed reports whether the data folder is in use, so that opening the database creates nothing.
// An empty PostgreSQL database gives its signing key to the first folder that opens it.
func (e *env) installed(options server.Options) bool {
	name := store.FileName
	if options.Config.Database != "" {
		name = store.KeyFile
	}
	_, err := os.Stat(filepath.Join(e.dataDir, name))
	return !errors.Is(err, os.ErrNotExist)
}

// open opens the database for the length of the command, and creates it if there is none.
func (e *env) open(options server.Options) (*store.Store, error) {
	s, err := options.OpenStore(e.ctx)
	if err == nil {
		e.closers = append(e.closers, s.Close)
	}
	return s, err
}

// store opens the database only if there is one: a mistyped folder must not pass for an installation
// with no tokens and an intact record.
func (e *env) store() (*store.Store, server.Options, error) {
	options, err := e.configured()
	if err != nil {
		return nil, options, err
	}
	if options.Config.Database == "" && !e.installed(options) {
		return nil, options, fmt.Errorf("there is no database in %s; name the server's folder with --data, or begin one with countersign user add", e.dataDir)
	}
	s, err := e.open(options)
	return s, options, err
}

// reachPostgres connects, and changes nothing.
func reachPostgres(ctx context.Context, url string) error {
	settings, err := pgconn.ParseConfig(url)
	if err != nil { // its text may quote the password
		return errors.New("this is not a usable PostgreSQL URL; write postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded")
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	connection, err := pgconn.ConnectConfig(ctx, settings)
	if err != nil {
		return fmt.Errorf("PostgreSQL cannot be reached; check this URL: %w", err)
	}
	return connection.Close(ctx)
}
