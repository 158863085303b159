package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func noError(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func printsAs(t fataler, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %v\nwant %v", got, want)
	}
}

// scribe writes a log as a session would.
type scribe struct {
	store *store.Store
	head  orchestrator.Session
	calls map[string]*event.Call
}

func newScribe(t *testing.T, s *store.Store, id, owner string) *scribe {
	t.Helper()
	noError(t, s.CreateSession(t.Context(), id, owner))
	return &scribe{s, orchestrator.Session{ID: id, Owner: owner}, map[string]*event.Call{}}
}

func (w *scribe) prepare(events ...event.Event) *orchestrator.Append {
	a := &orchestrator.Append{Head: w.head, After: w.head.Seq}
	for _, e := range events {
		a.Head.Seq++
		e.Session, e.Seq, e.At = w.head.ID, a.Head.Seq, time.Now().UTC().Truncate(time.Millisecond)
		e.Seal()
		a.Head.Hash = e.Link(a.Head.Hash, e.ContentHash())
		a.Events, a.Hashes = append(a.Events, &e), append(a.Hashes, a.Head.Hash)
		if e.Type == event.CallProposed {
			w.calls[e.CallID] = &event.Call{}
		}
		if c := w.calls[e.CallID]; c != nil {
			if c.Apply(&e); !slices.Contains(a.Queued, c) {
				a.Queued = append(a.Queued, c)
			}
		}
	}
	return a
}

func (w *scribe) write(events ...event.Event) error {
	a := w.prepare(events...)
	err := w.store.Append(a)
	if err == nil {
		w.head = a.Head
	}
	return err
}

func userSays(text string) event.Event {
	return event.Event{Type: event.Message, Role: model.User, Text: text}
}

func heldCall(id string, hold policy.Hold, expires time.Time, confirms ...string) []event.Event {
	return []event.Event{
		{Type: event.CallProposed, CallID: id, Tool: "refund", Level: policy.L3, Arguments: []byte(`{}`)},
		{Type: event.ApprovalRequested, CallID: id, Hold: &hold, ExpiresAt: expires, Confirms: confirms, Arguments: []byte(`{}`)},
	}
}

// connectDirectly opens the database behind the store's back.
func connectDirectly(t *testing.T, options store.Options) *sql.DB {
	t.Helper()
	driver, source := "pgx", options.URL
	if source == "" {
		driver, source = "sqlite", filepath.Join(options.Dir, store.FileName)+"?_pragma=busy_timeout(10000)"
	}
	db, err := sql.Open(driver, source)
	noError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestEventsReadBackAsTheyWereSealed(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		w := newScribe(t, s, "a", "ann")
		said := userSays(" 订单\x00 9007199254740993\n'); --")
		said.ClientID, said.Context = "first", []byte(`{"id":9007199254740993,"paid":0.10}`)
		a := w.prepare(append([]event.Event{said, {Type: event.ReplyFinished, Private: &event.Private{Reasoning: "Hmm."}}}, slices.Repeat([]event.Event{userSays("More")}, 600)...)...)
		a.Tokens, a.Definitions = 7, []orchestrator.Definition{{Hash: "h", Body: []byte("{}")}, {Hash: "h", Body: []byte("{}")}}
		noError(t, s.Append(a))
		for seq := int64(0); seq < a.Head.Seq; {
			events, err := s.Events(t.Context(), "a", seq)
			noError(t, err)
			printsAs(t, len(events) > 0, true)
			for _, e := range events {
				printsAs(t, e.ContentHash(), a.Events[seq].ContentHash())
				seq++
			}
		}
		head, err := s.Session(t.Context(), "a")
		noError(t, err)
		printsAs(t, []any{head.Seq, head.Hash, head.Title}, []any{602, a.Head.Hash, "订单 9007199254740993 '); --"})
		printsAs(t, fmt.Sprint(s.HasClientID(t.Context(), "a", "first")), "true <nil>")
		printsAs(t, fmt.Sprint(s.TokensUsed(t.Context(), "ann", a.Events[0].At)), "7 <nil>")
		printsAs(t, fmt.Sprint(s.TokensUsed(t.Context(), "ann", time.Now().Add(24*time.Hour))), "0 <nil>")
		for _, id := range []string{"b", "a\x00", "\xff", store.Administration} {
			_, err := s.Session(t.Context(), id)
			printsAs(t, err, orchestrator.ErrNotFound)
		}
	})
}

// Rivals' appends share transactions with bystanders', and with changes that fail.
func TestOfRivalAppendsOneIsStoredAndNobodyElseSuffers(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		stores := []*store.Store{storetest.Open(t, options)}
		options.Serve = options.URL != ""
		stores = append(stores, storetest.Open(t, options))
		noError(t, stores[0].AddUser(t.Context(), "", policy.User{Name: "ann"}))
		outcomes := make([][4]error, 24)
		var writers sync.WaitGroup
		for i := range outcomes {
			w := newScribe(t, stores[0], fmt.Sprint("s", i), "ann")
			for rival := range outcomes[i] {
				a := w.prepare(userSays(fmt.Sprint(rival)), userSays(fmt.Sprint(rival)))
				writers.Go(func() { outcomes[i][rival] = stores[rival%2].Append(a) })
			}
			writers.Go(func() {
				if err := stores[0].AddUser(t.Context(), "", policy.User{Name: "ANN"}); orchestrator.AsError(err).Code != orchestrator.Conflict {
					t.Errorf("a second account of that name: %v", err)
				}
			})
		}
		writers.Wait()
		for i, errs := range outcomes {
			events, err := stores[0].Events(t.Context(), fmt.Sprint("s", i), 0)
			noError(t, err)
			printsAs(t, len(events), 2)
			for rival, err := range errs {
				if won := events[0].Text == fmt.Sprint(rival) && events[1].Text == events[0].Text; won && err != nil || !won && !errors.Is(err, orchestrator.ErrConflict) {
					t.Errorf("session %d holds rival %s's events, and rival %d was told: %v", i, events[0].Text, rival, err)
				}
			}
		}
		changes, err := stores[0].Events(t.Context(), store.Administration, 0)
		printsAs(t, []any{len(changes), err}, []any{1, nil})
	})
}

func TestAFailedAppendLeavesNothingAndTheNextOneWorks(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s, db := storetest.Open(t, options), connectDirectly(t, options)
		w := newScribe(t, s, "a", "ann")
		a := w.prepare(userSays("Hello"))
		a.Tokens, a.Definitions = 1, []orchestrator.Definition{{Hash: "h", Body: []byte("{}")}}
		_, err := db.Exec("ALTER TABLE token_use RENAME TO away")
		noError(t, err)
		if err := s.Append(a); err == nil || errors.Is(err, orchestrator.ErrConflict) {
			t.Fatalf("the append's last statement cannot have worked: %v", err)
		}
		printsAs(t, fmt.Sprint(s.Events(t.Context(), "a", 0)), "[] <nil>")
		_, err = db.Exec("ALTER TABLE away RENAME TO token_use")
		noError(t, errors.Join(err, s.Append(a)))
		body, err := s.Definition(t.Context(), "h")
		printsAs(t, []any{string(body), err}, []any{"{}", nil})
	})
}

func TestDueListsPassedDeadlinesAndWorkThatALiveNodeIsNotDoing(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		s, deadline := storetest.Open(t, options), time.Now().Add(time.Hour)
		noError(t, newScribe(t, s, "waiting", "ann").write(heldCall("waiting-1", policy.Hold{}, deadline)...))
		working := newScribe(t, s, "working", "ann")
		working.head.Working = true
		noError(t, working.write(userSays("Hello")))
		printsAs(t, fmt.Sprint(s.Due(t.Context(), deadline.Add(-time.Millisecond), 9)), "[] <nil>")
		printsAs(t, fmt.Sprint(s.Due(t.Context(), deadline, 9)), "[waiting] <nil>")
		noError(t, s.Close())

		s = storetest.Open(t, options)
		var due []string
		for began := time.Now(); len(due) == 0 && time.Since(began) < 20*time.Second; time.Sleep(10 * time.Millisecond) {
			due, _ = s.Due(t.Context(), time.Now(), 9) // PostgreSQL takes a moment to see that a node has gone
		}
		printsAs(t, due, "[working]")
	})
}
