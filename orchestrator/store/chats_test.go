package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func TestPagingSkipsNoChatThatSharesAMillisecond(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		now := time.Now().UTC().Truncate(time.Millisecond)
		for i, age := range []time.Duration{0, 1, 1, 1, 1, 1, 1, 2, 3, 4, 4, 4} {
			a := newScribe(t, s, fmt.Sprint("c", i), "ann").prepare(userSays("hello"))
			a.Events[0].At = now.Add(-age * time.Second)
			noError(t, s.Append(a))
		}
		var sizes []int
		for before, more := (time.Time{}), true; more; {
			chats, further, err := s.ChatPage(t.Context(), "ann", before, 2)
			noError(t, err)
			sizes, before, more = append(sizes, len(chats)), chats[len(chats)-1].Active, further
		}
		printsAs(t, sizes, "[7 2 3]")
	})
}
