package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
)

func TestRetention(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		ctx := t.Context()
		attach := func(session string) string {
			a, err := o.AddAttachment(ctx, session, "note.txt", "text/plain", []byte("old file"))
			o.must(err)
			return a.ID
		}
		ended, goesOn, held := o.chat(clerk), o.chat(clerk, "ancient words"), o.chat(clerk, "ancient words")
		sent, unsent, sentLater := attach(ended), attach(goesOn), attach(goesOn)
		o.do(clerk, ended, orchestrator.Command{Type: orchestrator.Say, Text: "ancient words", Attachments: []string{sent}})
		o.decide(o.ask(ended, "refund", `{"order":"ancient"}`), orchestrator.Confirm, "")
		o.ask(goesOn, "look", `{"order":"ancient"}`)
		card := o.ask(held, "refund", `{"order":"waits"}`)
		time.Sleep(2 * time.Millisecond)
		cutOff := time.Now()
		o.do(clerk, goesOn, orchestrator.Command{Type: orchestrator.Say, Text: "recent words", Attachments: []string{sentLater}})

		for range 2 {
			o.must(o.EraseBefore(ctx, cutOff, o.engine.Unload))
		}
		if v := o.verified(); v.Erased == 0 {
			t.Errorf("verified %+v", v)
		}
		o.wantChats("ancient")
		if chats, err := o.Chats(ctx, clerk.Name, time.Time{}, 10); len(chats) != 2 || chats[0].Title != "recent words" || chats[1].Title != "please refund" {
			t.Errorf("the chats are %+v, %v", chats, err)
		}
		if calls := o.calls(store.CallFilter{}); len(calls) != 1 || calls[0].ID != card.CallID {
			t.Errorf("the record has %+v", calls)
		}
		for id, session := range map[string]string{sent: ended, unsent: goesOn, sentLater: goesOn} {
			if _, _, err := o.Attachment(ctx, session, id); errors.Is(err, orchestrator.ErrNotFound) == (id == sentLater) {
				t.Errorf("attachment %s: %v", id, err)
			}
		}
		if changes, _, err := o.Changes(ctx, 0, 10); len(changes) != 3 || changes[0].Cause != "retention.run" {
			t.Errorf("changes: %+v %v", changes, err)
		}

		o.decide(card, orchestrator.Confirm, "")
		o.do(clerk, goesOn, orchestrator.Command{Type: orchestrator.Say, Text: "and now?"})
		requests := o.model.Requests()
		if history := fmt.Sprintf("%+v", requests[len(requests)-1].Messages); strings.Contains(history, "ancient") || !strings.Contains(history, "recent") {
			t.Errorf("the model got %s", history)
		}
		if calls := o.calls(store.CallFilter{}); calls[0].Status != event.OK {
			t.Errorf("the call that waited is %s", calls[0].Status)
		}
		o.verified()

		newer := o.chat(clerk, "newer than any run")
		o.alter(o.erasure(newer, 1) + `UPDATE sessions SET erased_seq = 1 WHERE id = '` + newer + `'`)
		o.wantBroken("it has been erased")
	})
}
