package orchestrator

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Store keeps the logs. Whatever does not exist is ErrNotFound.
type Store interface {
	CreateSession(ctx context.Context, id, owner string) error
	Session(ctx context.Context, id string) (Session, error)
	// Events returns a session's next events, in order. It may return fewer than there are, but none only at the end.
	Events(ctx context.Context, session string, after int64) ([]*event.Event, error)
	// Append returns once the events are durable, or ErrConflict if the log has moved on.
	Append(*Append) error
	// Due lists some sessions that have a deadline behind them, or work in flight and no live node.
	Due(ctx context.Context, now time.Time, most int) ([]string, error)

	HasClientID(ctx context.Context, session, id string) (bool, error)
	Definition(ctx context.Context, hash string) ([]byte, error)
	Attachment(ctx context.Context, session, id string) (event.Attachment, []byte, error)
	User(ctx context.Context, name string) (policy.User, error)
	// WaitingCount counts a user's waiting calls, stopping at most.
	WaitingCount(ctx context.Context, user string, most int) (int, error)
	TokensUsed(ctx context.Context, user string, day time.Time) (int, error)
}

// ErrConflict says that someone else has appended to a log.
var ErrConflict = errors.New("the log has moved on")

// Session is the head of a log.
type Session struct {
	ID      string
	Owner   string
	Title   string
	Active  time.Time // when its owner last spoke
	Seq     int64
	Hash    []byte // the end of its hash chain
	Floor   int64  // its state can be folded from this seq
	Deleted bool
	Working bool   // it had work in flight at its last append
	Node    string // the other live node that is doing that work, if there is one
}

// Append is everything that one step stores, all or nothing.
type Append struct {
	Head   Session // the head once the events are stored; Title, Active and Node are not set
	After  int64   // the seq that the log must end at
	Owned  bool    // this node is already on record as working on the session
	Events []*event.Event
	Hashes [][]byte // the chain after each event
	// Queued holds each touched call that has been held or has ended unknown, as it now stands.
	Queued      []*event.Call
	Definitions []Definition // that the events name; most are stored already
	Tokens      int          // to count against the owner's day
	Announce    []byte       // for every other node, if there are Peers
}

// Definition is a tool's definition or a model request's offer, stored once under its hash.
type Definition struct {
	Hash string
	Body []byte
}

// Peers connects the nodes that share a Store.
type Peers interface {
	// Node names this node.
	Node() string
	// Listen passes on other nodes' messages, in order. A nil message says that some may have been missed.
	Listen(func(message []byte))
	// Broadcast tells every other node, if it can. It does not block.
	Broadcast(message []byte)
	// Send tells one node, and does not lose the message while that node lives.
	Send(ctx context.Context, node string, message []byte) error
	Alive(ctx context.Context, node string) (bool, error)
	// SavePage records a connection's page functions; none removes the record.
	SavePage(ctx context.Context, session string, page PageRecord) error
	// Pages lists a session's connections with page functions on other live nodes.
	Pages(ctx context.Context, session string) ([]PageRecord, error)
}

// PageRecord is a connection that runs page functions.
type PageRecord struct {
	ID        string
	Node      string
	Used      time.Time // when it last sent a message or its functions
	Functions []byte    // a JSON list of PageFunction
}

// Lease is the least time for which a node that has just appended is still taken to be alive.
const Lease = 6 * time.Second
