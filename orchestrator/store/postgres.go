package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/countersign-dev/countersign/orchestrator"
)

// A node is alive while its writer's connection holds the advisory lock (nodeLocks, node). The
// server ends a connection that has been silent for silenceLimit, so a frozen node loses its lock and
// its means of appending together.
const (
	nodeLocks     = "1129534023"
	migrationLock = "1129534024, 0"
	upkeepLock    = "1129534024, 4"
	heartbeat     = time.Second
	silenceLimit  = orchestrator.Lease + 2*heartbeat
)

var silenceSettings = fmt.Sprintf("SET idle_session_timeout = %d", silenceLimit.Milliseconds())

func (s *Store) openPostgres(ctx context.Context, options Options) error {
	config, err := pgx.ParseConfig(options.URL)
	if err != nil {
		return errors.New("database is not a usable PostgreSQL URL; write it as postgres://user:password@host:5432/name")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	config.RuntimeParams["application_name"] = "countersign"
	config.RuntimeParams["synchronous_commit"] = "on"
	config.RuntimeParams["idle_in_transaction_session_timeout"] = fmt.Sprint(silenceLimit.Milliseconds())
	s.dialect = dialect{
		goose: goose.DialectPostgres, numbered: true, begin: "BEGIN",
		types: strings.NewReplacer("COLLATED", `TEXT COLLATE "C"`, "BLOB", "BYTEA", "SERIAL_KEY", "BIGSERIAL PRIMARY KEY", "-- postgres:", ""),

		putTerms: "INSERT INTO words (rowid, terms) VALUES (?, string_to_array(?, ' ')) ON CONFLICT (rowid) DO UPDATE SET terms = excluded.terms",
		hasTerms: "terms @> string_to_array(?, ' ')",
		snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
		// Just after the database restarts, every node is still reconnecting.
		alive: "(pg_postmaster_start_time() > now() - interval '5 seconds' OR NOT pg_try_advisory_xact_lock_shared(" + nodeLocks + ", node))",
		prepare: func(ctx context.Context, conn *sql.Conn) error {
			if !options.Serve {
				return nil
			}
			_, err := conn.ExecContext(ctx, fmt.Sprintf("%s; SELECT pg_advisory_lock(%s, %d)", silenceSettings, nodeLocks, s.node))
			return err
		},
	}
	s.db = stdlib.OpenDB(*config)
	s.db.SetMaxOpenConns(12)
	s.db.SetMaxIdleConns(12)
	migrating, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("PostgreSQL cannot be reached; check database in the configuration: %w", err)
	}
	defer migrating.Close(ctx)
	if _, err := migrating.Exec(ctx, "SELECT pg_advisory_lock("+migrationLock+")"); err != nil {
		return err
	}
	if options.Serve {
		s.peers = &peers{store: s, config: config}
	}
	return s.migrate(ctx, s.checkAlone)
}
