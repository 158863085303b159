// Package orchestrator runs chats in which a model calls tools, and stands as the one gate before
// every tool: nothing runs unregistered, invalid or unapproved, and a write runs at most once.
//
// A session is an append-only log of events. Its state is a fold of that log (state.go), and a step
// turns what the session hears into new events and effects without doing any work (step.go). The
// session's goroutine appends the events, publishes them, and only then acts (session.go).
package orchestrator

import (
	"context"
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Engine runs sessions. Its methods are safe for concurrent use.
type Engine struct {
	config Config
	// life ends when the engine begins to close, taking model requests and reads with it.
	life     context.Context
	end      context.CancelFunc
	sessions *sessions
	hub      hub
	cluster  *cluster // nil for a single node
	results  *resultCache

	definitions *lru.Cache[string, *tool.Tool]
	pageSets    *lru.Cache[string, *tool.Set]
	limiters    sync.Map // by user name
}

// New starts an engine, which resumes whatever was in flight when the last one stopped.
func New(config Config) (*Engine, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	e := &Engine{
		config: config, results: newResultCache(),
		definitions: newCache[string, *tool.Tool](1024), pageSets: newCache[string, *tool.Set](256),
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.sessions = newSessions(e)
	if config.Peers != nil {
		e.cluster = &cluster{engine: e, peers: config.Peers}
		config.Peers.Listen(e.cluster.receive)
	}
	e.sessions.hold()
	go e.sweep()
	return e, nil
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// Close takes no more commands and waits, as long as ctx allows, for running writes to be recorded.
// Turns that it cuts short are resumed by another node, or at the next start.
func (e *Engine) Close(ctx context.Context) error {
	e.end()
	return e.sessions.wait(ctx)
}

// Models lists the models, the default first.
func (e *Engine) Models() []Model { return e.config.Models }

// Tools lists the server's tools that u may use.
func (e *Engine) Tools(u policy.User) []*tool.Tool {
	return toolbox{user: u, server: e.config.Tools.Tools()}.all()
}

// Definition returns the tool that a call's fingerprint names: the tool itself while it is
// registered and unchanged, else its kept definition.
func (e *Engine) Definition(ctx context.Context, fingerprint string) (*tool.Tool, error) {
	t, known := e.definitions.Get(fingerprint)
	if !known {
		body, err := e.config.Store.Definition(ctx, fingerprint)
		if err == nil {
			t, err = tool.Recall(body)
		}
		if err != nil {
			return nil, err
		}
		e.definitions.Add(fingerprint, t)
	}
	if live := e.config.Tools.Tools().Get(t.Name); live != nil && live.Fingerprint() == fingerprint {
		return live, nil
	}
	return t, nil
}

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// newID begins with the time, so that sessions in use lie together in the store's indexes.
func newID() string {
	var id [18]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli()))
	_, _ = rand.Read(id[8:])
	return idEncoding.EncodeToString(id[2:17])
}

// Create makes an empty session.
func (e *Engine) Create(ctx context.Context, owner policy.User) (id string, err error) {
	if !owner.Acts() {
		return "", errReadOnly
	}
	if err := e.throttle("session:" + owner.Name); err != nil {
		return "", err
	}
	id = newID()
	return id, e.config.Store.CreateSession(ctx, id, owner.Name)
}

// Session returns a session to its owner.
func (e *Engine) Session(ctx context.Context, u policy.User, id string) (Session, error) {
	head, err := e.config.Store.Session(ctx, id)
	if err == nil && (head.Owner != u.Name || head.Deleted) {
		return Session{}, ErrNotFound
	}
	return head, err
}

// Do carries out a command in u's name, and returns its ack once it is stored. A refusal is an *Error.
func (e *Engine) Do(ctx context.Context, u policy.User, session string, command Command) (*event.Event, error) {
	type answer struct {
		ack *event.Event
		err error
	}
	answered := make(chan answer, 1)
	e.submit(session, &order{Command: command, by: u, done: func(ack *event.Event, err error) { answered <- answer{ack, err} }})
	select {
	case a := <-answered:
		return a.ack, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *Engine) submit(session string, o *order) {
	err := o.check()
	if err == nil && o.startsWork() && o.hops == 0 {
		if err = e.throttle(o.by.Name); err != nil && e.taken(session, o) {
			o.done(&o.ack, nil)
			return
		}
	}
	if err == nil && o.Type == Preview && o.previewed == nil && o.hops == 0 && !e.allow("preview:"+o.by.Name, previewsPerMinute) {
		err = Refuse(RateLimited, "", "This account may preview %d edits a minute. Wait a moment.", previewsPerMinute)
	}
	if err == nil && e.life.Err() != nil {
		err = errClosing
	}
	if err == nil {
		err = e.sessions.post(session, o)
	}
	if err != nil {
		o.done(nil, err)
	}
}

// taken reports whether an order is a repeat of one that is stored. Refusing it would say that it was lost.
func (e *Engine) taken(session string, o *order) bool {
	if o.ID == "" {
		return false
	}
	if _, err := e.Session(e.life, o.by, session); err != nil {
		return false
	}
	seen, _ := e.config.Store.HasClientID(e.life, session, o.ID)
	return seen
}

var errClosing = Refuse(Unavailable, "", "The server is restarting. Try again in a moment.")

// previewsPerMinute is above what typing in a form causes. Each may be a write to the log.
const previewsPerMinute = 300

func (e *Engine) throttle(key string) error {
	if perMinute := e.config.Limits.MessagesPerMinute; !e.allow(key, perMinute) {
		return Refuse(RateLimited, "", "This account may send %d messages a minute. Wait a moment.", perMinute)
	}
	return nil
}

func (e *Engine) allow(key string, perMinute int) bool {
	limiter, ok := e.limiters.Load(key)
	if !ok {
		limiter, _ = e.limiters.LoadOrStore(key, rate.NewLimiter(rate.Limit(perMinute)/60, perMinute))
	}
	return limiter.(*rate.Limiter).Allow()
}

// Review holds the waiting calls of some sessions to the rules now in force, so that they reach the
// right inboxes. A decision always meets the current rules, reviewed or not.
func (e *Engine) Review(sessions []string) error { return e.wake(sessions, true) }

func (e *Engine) wake(sessions []string, review bool) (err error) {
	answers := make(chan error, len(sessions))
	for _, id := range sessions {
		_ = e.sessions.post(id, woken{review, func(err error) { answers <- err }}) // only orders are refused
	}
	for range sessions {
		err = errors.Join(err, <-answers)
	}
	return err
}

const sweepEvery = 500 * time.Millisecond

// sweep loads the sessions that must act with nobody connected, and unloads idle ones.
func (e *Engine) sweep() {
	defer e.sessions.release()
	const batch = 64
	for failing := false; ; {
		e.sessions.unloadLight()
		due, err := e.config.Store.Due(e.life, time.Now(), batch)
		if err == nil {
			err = e.wake(due, false)
		}
		if err != nil && !failing && e.life.Err() == nil {
			e.config.Log.Error("deadlines and interrupted turns are waiting for the database", "error", err)
		}
		pause := sweepEvery
		if failing = err != nil; !failing && len(due) == batch {
			pause = time.Millisecond
		}
		select {
		case <-e.life.Done():
			return
		case <-time.After(pause):
		}
	}
}
