// Package sqltool offers a SQLite or PostgreSQL database as three tools: schema, query and execute.
//
// Every call has a connection of its own, so none holds a lock or leaves a setting to the next.
package sqltool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	defaultMaxRows = 200
	defaultTimeout = 10 * time.Second
	connectTimeout = 5 * time.Second
	maxConnections = 8
)

// Config is one entry under "sql".
type Config struct {
	DSN     string `yaml:"dsn" jsonschema:"required" jsonschema_description:"The database: sqlite:PATH or postgres://USER:PASSWORD@HOST/NAME."`
	MaxRows int    `yaml:"max_rows" jsonschema_description:"The most rows that a query returns. The default is 200."`

	tool.SourceSettings `yaml:",inline"`

	// Dir is the folder that a relative path starts from.
	Dir string `yaml:"-"`
}

// A database is what differs between SQLite and PostgreSQL.
type database struct {
	dialect dialect
	// catalog selects the name, kind and definition of each table whose name contains $1.
	catalog string
	connect func(ctx context.Context, writes bool) (connection, error)
}

// A connection is one transaction. Closing it rolls back whatever is not committed.
type connection interface {
	query(ctx context.Context, into *table, sql string, args ...string) error
	execute(ctx context.Context, returned *table, s statement) (affected int64, err error)
	try(ctx context.Context, s statement) (trial, error)
	// commit wraps tool.ErrUnknown unless the database said that it did not commit.
	commit(ctx context.Context) error
	advice() []string
	close()
}

type source struct {
	database
	name    string
	maxRows int
	tools   []tool.Tool
	notes   []string
	slots   chan struct{}

	mu     sync.Mutex
	report func(tool.Report)
	health string // what was last reported
}

// New checks c and returns its source, whose tools are name_schema, name_query and name_execute.
// It does not touch the database.
func New(name string, c Config) (tool.Source, error) {
	if c.MaxRows < 0 {
		return nil, errors.New("max_rows is negative; give a number of rows, or remove it")
	}
	s := &source{name: name, maxRows: cmp.Or(c.MaxRows, defaultMaxRows), slots: make(chan struct{}, maxConnections)}
	scheme, rest, _ := strings.Cut(strings.TrimSpace(c.DSN), ":")
	var target string
	switch strings.ToLower(scheme) {
	case "sqlite", "sqlite3":
		target = strings.TrimPrefix(rest, "//")
		if target == "" || target == ":memory:" || strings.Contains(target, "?") {
			return nil, errors.New("dsn must name a SQLite file and no options, as in sqlite:./shop.db")
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(c.Dir, target)
		}
		s.database = sqliteAt(target)
	case "postgres", "postgresql":
		dsn := "postgres:" + rest
		var err error
		if target, err = postgresTarget(dsn); err != nil {
			return nil, err
		}
		s.database = postgresAt(dsn)
	default:
		return nil, errors.New("dsn must start with sqlite: or postgres://, as in sqlite:./shop.db")
	}
	return s, s.define(c.SourceSettings, target)
}

// Open implements tool.Source. After it, each call's attempt to connect keeps the report current.
func (s *source) Open(ctx context.Context, report func(tool.Report)) {
	s.mu.Lock()
	s.report, s.health = report, ""
	s.mu.Unlock()
	if err := s.with(ctx, false, func(connection) error { return nil }); err != nil {
		s.observe(errors.Unwrap(err), nil)
	}
}

// Close implements tool.Source.
func (s *source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.report = nil
	return nil
}

func (s *source) observe(err error, advice []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if health := fmt.Sprint(err, advice); s.report != nil && health != s.health {
		s.health = health
		s.report(tool.Report{Tools: s.tools, Err: err, Notes: append(advice, s.notes...)})
	}
}

// with lends work a connection. Any failure but a doubtful commit counts as tool.ErrNotSent.
func (s *source) with(ctx context.Context, writes bool, work func(connection) error) (err error) {
	defer func() {
		if err == nil || errors.Is(err, tool.ErrUnknown) {
			return
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			err = fmt.Errorf("the statement was too slow, or waited too long for a lock; narrow it or try again (%w)", ctx.Err())
		}
		err = unchanged{err}
	}()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn, err := s.connect(ctx, writes)
	if err != nil {
		if ctx.Err() == nil {
			s.observe(err, nil)
		}
		return err
	}
	defer conn.close()
	s.observe(nil, conn.advice())
	return work(conn)
}

// unchanged marks a failure that left the database as it was, without rewording it.
type unchanged struct{ error }

func (unchanged) Is(target error) bool { return target == tool.ErrNotSent }
func (u unchanged) Unwrap() error      { return u.error }
