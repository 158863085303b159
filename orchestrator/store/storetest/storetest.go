// Package storetest gives tests fresh databases: SQLite always, and PostgreSQL when the variable
// POSTGRES holds the URL of a server on which they may create some.
package storetest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-dev/countersign/orchestrator/store"
)

// Each runs a subtest on an open, empty store of each kind.
func Each(t *testing.T, test func(t *testing.T, s *store.Store)) {
	t.Helper()
	EachDatabase(t, func(t *testing.T, options store.Options) { test(t, Open(t, options)) })
}

// EachDatabase is Each for a test that opens the database itself, or more than once.
func EachDatabase(t *testing.T, test func(t *testing.T, options store.Options)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// SQLite names a new SQLite database, for a server.
func SQLite(t testing.TB) store.Options {
	return store.Options{Dir: t.TempDir(), Serve: true, Log: slog.New(slog.DiscardHandler)}
}

// Postgres creates a database that lasts as long as the test, or skips the test if there is no server.
func Postgres(t testing.TB) store.Options {
	t.Helper()
	server := os.Getenv("POSTGRES")
	if server == "" {
		t.Skip("set POSTGRES to a server's URL to run this on PostgreSQL")
	}
	location, err := url.Parse(server)
	if err != nil {
		t.Fatal("POSTGRES is not a URL; write it as postgres://user@host:5432")
	}
	name := "test_" + strings.ToLower(rand.Text())
	administer(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { administer(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	options := SQLite(t)
	location.Path = "/" + name
	options.URL = location.String()
	return options
}

func administer(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatal(err)
	}
}

// Open opens a store that is closed when the test ends.
func Open(t testing.TB, options store.Options) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}
