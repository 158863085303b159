package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func TestAWindowHoldsWholeTurnsAndWhatBearsOnThem(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		w, end := newScribe(t, s, "a", "ann"), event.Event{Type: event.TurnFinished}
		seqs := func(upTo int64, turns int) (seqs []int64) {
			window, err := s.Window(t.Context(), w.head, upTo, turns)
			noError(t, err)
			for _, e := range window.Events {
				seqs = append(seqs, e.Seq)
			}
			return seqs
		}
		printsAs(t, seqs(99, 1), "[]")
		noError(t, errors.Join(
			w.write(userSays("1"), end, userSays("3")), w.write(heldCall("a-1", policy.Hold{}, time.Now().Add(time.Hour))...),
			w.write(end, userSays("7"), end),
		))
		printsAs(t, seqs(99, 1), "[3 4 5 6 7 8]") // back to the call that waits

		edit := userSays("10")
		edit.Replaces = 7
		noError(t, w.write(event.Event{Type: event.CallFinished, CallID: "a-1", Status: event.Rejected}, edit, end, userSays("12")))
		printsAs(t, seqs(99, 1), "[12]")
		printsAs(t, seqs(99, 2), "[9 10 11 12]")
		printsAs(t, seqs(8, 1), "[7 8 10]")
		printsAs(t, seqs(6, 1), "[3 4 5 6 9]")
		printsAs(t, seqs(2, 5), "[1 2]")
	})
}

func TestDeletingAChatErasesItsWordsAndKeepsItsCalls(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		w, other := newScribe(t, s, "a", "ann"), newScribe(t, s, "ab", "ann")
		file, err := s.AddAttachment(t.Context(), "a", "a.txt", "text/plain", []byte("private"))
		noError(t, errors.Join(err, w.write(userSays("private"), event.Event{Type: event.ReplyFinished, Private: &event.Private{Reasoning: "private"}}),
			w.write(heldCall("a-1", policy.Hold{}, time.Now().Add(time.Hour))...), other.write(userSays("Other"))))
		chats := func() map[string]bool {
			list, err := s.Chats(t.Context(), "ann", time.Time{}, 9)
			noError(t, err)
			waiting := map[string]bool{}
			for _, c := range list {
				waiting[c.Title] = c.Waiting
			}
			return waiting
		}
		printsAs(t, chats(), "map[Other:false private:true]")
		_, _, err = s.Attachment(t.Context(), "ab", file.ID)
		printsAs(t, err, orchestrator.ErrNotFound)

		noError(t, w.write(event.Event{Type: event.CallFinished, CallID: "a-1", Status: event.Cancelled}, event.Event{Type: event.SessionDeleted}))
		printsAs(t, chats(), "map[Other:false]")
		events, err := s.Events(t.Context(), "a", 0)
		printsAs(t, []any{len(events), err}, []any{6, nil})
		for _, e := range events {
			printsAs(t, strings.Contains(fmt.Sprintf("%s%s", e.JSON(), e.Hidden()), "private"), false)
		}
		_, _, err = s.Attachment(t.Context(), "a", file.ID)
		printsAs(t, []any{err, s.Rename(t.Context(), "a", "Back")}, []any{orchestrator.ErrNotFound, orchestrator.ErrNotFound})
		call, requester, err := s.Call(t.Context(), "a-1")
		noError(t, err)
		printsAs(t, []any{call.Status, requester}, []any{event.Cancelled, "ann"})
	})
}
