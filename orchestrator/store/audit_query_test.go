package store_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

// busyDay leaves a read, an edited refund, a rejected one, a call to no tool and a refund that waits.
func (o *office) busyDay() (session string) {
	session = o.chat(clerk)
	o.ask(session, "look", `{"order":"订单-A1"}`)
	card := o.ask(session, "refund", `{"order":"B2","amount":9007199254740993,"pin":"hunter2"}`)
	o.calls(store.CallFilter{}) // so that the index has to revise it
	o.decide(card, orchestrator.Modify, `{"order":"B2","amount":3725,"pin":"••••••"}`)
	o.decide(o.ask(session, "refund", `{"order":"C3"}`), orchestrator.Reject, "重复申请")
	o.ask(session, "teleport", `{}`)
	o.ask(session, "refund", `{"order":"D4"}`)
	return session
}

func TestAuditFindsCalls(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		session := o.busyDay()
		all := o.calls(store.CallFilter{})
		for f, want := range map[store.CallFilter]string{
			{}:                                      "waiting invalid rejected ok ok",
			{Tool: "refund"}:                        "waiting rejected ok",
			{Tool: "refund", Status: event.Waiting}: "waiting",
			{Tool: "look", Status: event.Rejected}:  "",
			{Level: policy.L1}:                      "ok",
			{Person: "OLGA"}:                        "rejected ok",
			{Person: "ann", Text: "teleport"}:       "invalid",
			{Text: "9007199254740993"}:              "ok",
			{Text: "3725 olga"}:                     "ok",
			{Text: "重复"}:                            "rejected",
			{Text: "please"}:                        "",
			{Text: "hunter2"}:                       "",
			{Text: all[2].ID}:                       "rejected",
			{From: time.Now().Add(time.Second)}:     "",
			{Until: all[4].Proposal.At}:             "",
			{From: all[0].Proposal.At, Tool: "refund", Until: time.Now().Add(time.Second)}: "waiting",
		} {
			var got []string
			for _, r := range o.calls(f) {
				got = append(got, string(r.Status))
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%+v found %v, want %q", f, got, want)
			}
		}
		if shown := string(all[3].Mask().Arguments(all[3].Arguments)) + string(all[3].Mask().Answer(all[3].End.Result)); strings.Contains(shown, "hunter2") || !strings.Contains(shown, "3725") {
			t.Errorf("masked, the call reads %s", shown)
		}
		tools, days, err := o.Tallies(t.Context(), time.Now().Add(-time.Hour))
		o.must(err)
		if tools[0].Waited = 0; tools[0] != (store.ToolTally{Tool: "refund", Tally: store.Tally{Calls: 3, Held: 3, Decided: 2, Edited: 1, Rejected: 1}}) || len(days) == 0 {
			t.Errorf("tallies: %+v %+v", tools, days)
		}
		o.do(clerk, session, orchestrator.Command{Type: orchestrator.Delete})
		if kept := o.calls(store.CallFilter{}); len(kept) != 5 || kept[0].Status != event.Cancelled {
			t.Errorf("after the chat was deleted the record has %+v", kept)
		}
		if v := o.verified(); v.Calls != 5 || v.Erased == 0 {
			t.Errorf("verified %+v", v)
		}
		changes, next, err := o.Changes(t.Context(), 0, 1)
		if err != nil || next == 0 || changes[0].Text != manager.Name {
			t.Errorf("changes: %+v %d %v", changes, next, err)
		}
	})
}

func TestAuditPagesAndVerifiesWhileBusy(t *testing.T) {
	const calls = 70 // enough events for several stretches
	eachOffice(t, func(t *testing.T, o *office) {
		command := o.options
		command.Serve = false
		other := storetest.Open(t, command)
		var watching sync.WaitGroup
		done := make(chan struct{})
		for _, s := range []*store.Store{o.Store, other} {
			watching.Go(func() {
				for {
					_, listErr := s.AuditCalls(t.Context(), store.CallFilter{}, 0, 1)
					sealErr := s.Seal(t.Context())
					if _, err := s.Verify(t.Context()); err != nil || listErr != nil || sealErr != nil {
						t.Error(listErr, sealErr, err)
						return
					}
					select {
					case <-done:
						return
					case <-time.After(20 * time.Millisecond):
					}
				}
			})
		}
		session := o.chat(clerk)
		for i := range calls {
			o.ask(session, "look", fmt.Sprintf(`{"order":"%d"}`, i))
		}
		close(done)
		watching.Wait()

		var paged, exported []string
		for page := (store.CallPage{}); paged == nil || page.Next != 0; {
			var err error
			page, err = o.AuditCalls(t.Context(), store.CallFilter{Tool: "look"}, page.Next, 7)
			o.must(err)
			for _, r := range page.Calls {
				paged = append(paged, r.ID)
			}
		}
		o.must(o.EachCall(t.Context(), store.CallFilter{}, func(r store.CallRecord) error {
			exported = append(exported, r.ID)
			return nil
		}))
		if slices.Reverse(paged); len(paged) != calls || !slices.Equal(paged, exported) {
			t.Errorf("the pages have %d calls and the export %d, or their order differs", len(paged), len(exported))
		}
		o.alter(`DELETE FROM entries; DELETE FROM words; DELETE FROM tallies; UPDATE sessions SET indexed_seq = 0, stale = 1`)
		if again := o.calls(store.CallFilter{}); len(again) != calls {
			t.Errorf("indexed in one go, there are %d calls", len(again))
		}
		o.verified()
	})
}
