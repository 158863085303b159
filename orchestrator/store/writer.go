package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
)

// writer commits everyone's writes in shared transactions, so that one sync serves many sessions.
type writer struct {
	store *Store
	jobs  chan *job
	wake  chan struct{} // there are broadcasts to send
	tx    *tx           // nil while there is no connection
}

type job struct {
	// session marks an append, which needs no savepoint: an error from it fails the whole transaction.
	session string
	// fence, if set, comes before any append of the batch runs, and says whether this one may.
	fence  func(t *tx, passed func(bool)) error
	run    func(*tx) error
	linger time.Duration // how long its caller waits once it is durable
	err    error
	done   chan struct{}
}

const maxBatch = 256

var errClosed = errors.New("the database is closed")

func (s *Store) startWriter(ctx context.Context) error {
	w := &writer{store: s, jobs: make(chan *job, maxBatch), wake: make(chan struct{}, 1)}
	if err := w.connect(ctx); err != nil {
		return err
	}
	s.writer = w
	s.jobs.Go(w.loop)
	return nil
}

// write runs a change, all or nothing, and returns once it is durable. It holds up every append, so
// it must be short.
func (s *Store) write(ctx context.Context, run func(*tx) error) error {
	return s.submit(ctx, &job{run: run})
}

func (s *Store) submit(ctx context.Context, j *job) error {
	j.done = make(chan struct{})
	select {
	case s.writer.jobs <- j:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.life.Done():
		return errClosed
	}
	select {
	case <-j.done:
		time.Sleep(j.linger)
		return j.err
	case <-s.life.Done():
		return errClosed
	}
}

func (w *writer) loop() {
	defer w.disconnect()
	var beat <-chan time.Time
	if w.store.peers != nil {
		beat = time.Tick(heartbeat)
	}
	for batch := make([]*job, 0, maxBatch); ; batch = batch[:0] {
		select {
		case <-w.store.life.Done():
			return
		case <-beat:
		case <-w.wake:
		case j := <-w.jobs:
			batch = append(batch, j)
		}
		runtime.Gosched() // lets the sessions that are ready join this commit
		for len(batch) < maxBatch && len(w.jobs) > 0 {
			batch = append(batch, <-w.jobs)
		}
		// Nodes lock sessions' rows in one order.
		slices.SortStableFunc(batch, func(a, b *job) int { return cmp.Compare(a.session, b.session) })
		err := w.commit(batch)
		if err != nil {
			w.disconnect()
		}
		for _, j := range batch {
			j.err = cmp.Or(err, j.err)
			close(j.done)
		}
		clear(batch)
	}
}

// commitTimeout ends a wait on a database that has gone silent.
const commitTimeout = 20 * time.Second

func (w *writer) commit(batch []*job) error {
	ctx := context.Background()
	if w.store.dialect.numbered {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commitTimeout)
		defer cancel()
	}
	if w.tx == nil {
		if err := w.connect(ctx); err != nil {
			return err
		}
	}
	t := w.tx
	t.ctx, t.committed, t.announcements = ctx, nil, nil
	if err := t.runAll(batch); err != nil {
		return err
	}
	if w.store.peers != nil {
		if err := w.store.peers.notify(t); err != nil {
			return err
		}
	}
	if t.dialect.beforeCommit != nil {
		t.dialect.beforeCommit()
	}
	if err := t.exec("COMMIT"); err != nil {
		return err
	}
	if err := t.flush(); err != nil {
		return err
	}
	for _, then := range t.committed {
		then()
	}
	return nil
}

// runAll begins the transaction and does a batch, in which the appends come last.
func (t *tx) runAll(batch []*job) error {
	t.pipelined = t.dialect.numbered
	if err := t.exec(t.dialect.begin); err != nil {
		return err
	}
	for t.pipelined = false; len(batch) > 0 && batch[0].session == ""; batch = batch[1:] {
		if err := t.run(batch[0]); err != nil {
			return err
		}
	}
	t.pipelined = t.dialect.numbered
	for _, j := range batch {
		if j.fence == nil {
			continue
		}
		if err := j.fence(t, j.passed); err != nil {
			return err
		}
	}
	err := t.flush()
	for _, j := range batch {
		if err == nil && j.err == nil {
			err = j.run(t)
		}
	}
	return err
}

func (j *job) passed(fence bool) {
	if !fence {
		j.err = orchestrator.ErrConflict
	}
}

func (w *writer) connect(ctx context.Context) error {
	conn, err := w.store.db.Conn(ctx)
	if err != nil {
		return err
	}
	w.tx = &tx{conn: conn, dialect: w.store.dialect, statements: map[string]*sql.Stmt{}}
	if err = w.store.dialect.prepare(ctx, conn); err != nil {
		w.disconnect()
	}
	return err
}

// disconnect discards the connection, which rolls back whatever it had begun.
func (w *writer) disconnect() {
	if w.tx == nil {
		return
	}
	for _, statement := range w.tx.statements {
		_ = statement.Close()
	}
	_ = w.tx.conn.Raw(func(any) error { return driver.ErrBadConn })
	w.tx = nil
}
