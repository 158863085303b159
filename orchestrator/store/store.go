// Package store keeps the logs, the accounts and the views of them, on SQLite or PostgreSQL. Each
// query is written once, for both; a dialect holds what differs.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Options says which database to open.
type Options struct {
	Dir string // holds countersign.db, unless URL is set
	URL string // a PostgreSQL database
	// Serve makes this process a node that runs sessions. A SQLite database can have only one.
	Serve bool
	Log   *slog.Logger
	// Notices has appends write notices, for ClaimNotices to hand out.
	Notices Subscriptions

	locked bool // the caller holds the lock of a SQLite database's server
}

// Store is an open database. Its methods are safe for concurrent use.
type Store struct {
	dialect dialect
	node    int32
	log     *slog.Logger
	db      *sql.DB
	reads   sync.Map // prepared statements, by query
	writer  *writer
	peers   *peers // nil but for a node on PostgreSQL
	unlock  func() error
	notices Subscriptions

	life context.Context
	end  context.CancelFunc
	jobs sync.WaitGroup

	saved    *lru.Cache[string, bool] // definitions known to be stored
	users    *lru.Cache[string, policy.User]
	holdings *lru.Cache[string, holding] // by a credential's hash
	access   accessWatch
	index    index
	keys     keyFiles
	rested   chan struct{} // wakes sealAtRest
}

var _ orchestrator.Store = (*Store)(nil)

// Open opens a database, creating or migrating it as needed.
func Open(ctx context.Context, options Options) (*Store, error) {
	s := &Store{node: rand.Int32N(1<<31-2) + 1, log: cmp.Or(options.Log, slog.Default()), unlock: func() error { return nil }}
	s.notices = options.Notices
	s.saved, _ = lru.New[string, bool](8192)
	s.users, _ = lru.New[string, policy.User](4096)
	s.holdings, _ = lru.New[string, holding](4096)
	s.index.tools, _ = lru.New[string, *tool.Tool](1024)
	s.keys, s.rested = keyFilesOf(options), make(chan struct{}, 1)
	s.life, s.end = context.WithCancel(context.Background())
	open := s.openSQLite
	if options.URL != "" {
		open = s.openPostgres
	}
	err := open(ctx, options)
	if err == nil {
		err = s.readAccess()
	}
	if err == nil {
		err = s.startWriter(ctx)
	}
	if err == nil {
		err = s.startSealing(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if options.Serve {
		s.jobs.Go(s.watchAccess)
		s.jobs.Go(s.sealAtRest)
		s.jobs.Go(s.keepSealed)
		s.jobs.Go(s.keepIndexed)
	}
	return s, nil
}

// Peers connects this node to the others. It is nil on SQLite.
func (s *Store) Peers() orchestrator.Peers {
	if s.peers == nil {
		return nil
	}
	return s.peers
}

// Ready reports whether the database takes writes now.
func (s *Store) Ready(ctx context.Context) error {
	return s.Set(ctx, "probe", fmt.Sprint(rand.Int64())) // SQLite would skip writing a value that is the same
}

// Close closes the database once the writes under way are done.
func (s *Store) Close() (err error) {
	s.sealAtClose()
	s.end()
	s.jobs.Wait()
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.unlock())
}
