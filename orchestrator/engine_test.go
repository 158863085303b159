package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// faultyStore passes appends through its fault, while it has one.
type faultyStore struct {
	*store.Store
	fault atomic.Pointer[func(*orchestrator.Append) error]
}

func (s *faultyStore) Append(a *orchestrator.Append) error {
	if fault := s.fault.Load(); fault != nil {
		return (*fault)(a)
	}
	return s.Store.Append(a)
}

var errDisk = errors.New("the disk is full")

func TestWhileTheLogCannotBeWrittenNothingRunsAndNothingIsLost(t *testing.T) {
	note, refund := &backend{takes: time.Second}, &backend{}
	atDesk(t, func(d *desk) {
		watching := d.open(0, nil)
		d.ask("note", "refund")
		card := d.nth(1, event.ApprovalRequested)
		d.disk.fault.Store(new(func(*orchestrator.Append) error { return errDisk }))
		d.refused(olga, confirm(card), orchestrator.Unavailable)
		d.refused(ann, message("Hello?"), orchestrator.Unavailable)
		time.Sleep(10 * time.Second)
		d.equal([]any{refund.count(), len(watching.got(event.Refusal)) > 0, len(watching.got(event.CallFinished))}, []any{0, true, 0})

		d.disk.fault.Store(nil)
		d.equal(d.nth(1, event.CallFinished).Status, event.OK)
		d.do(olga, confirm(card))
		d.equal(d.nth(1, event.TurnFinished).Status, event.Done)
		d.equal([]int{note.count(), refund.count(), len(d.model.Requests())}, []int{1, 1, 2})
	}, tool.Tool{Name: "note", Level: tool.L2, Run: note.run}, tool.Tool{Name: "refund", Run: refund.run})
}

func TestAnAppendThatIsStoredThoughItFailedStartsNoWrite(t *testing.T) {
	for _, lands := range []string{"at once", "just before it is tried again"} {
		t.Run(lands, func(t *testing.T) {
			note := &backend{}
			atDesk(t, func(d *desk) {
				d.model.Then(func(ctx context.Context, r model.Request, emit func(model.Part)) (model.Reply, error) {
					d.disk.fault.Store(new(func(lost *orchestrator.Append) error {
						if d.disk.fault.Store(nil); lands == "at once" {
							return errors.Join(d.store.Append(lost), errDisk)
						}
						d.disk.fault.Store(new(func(again *orchestrator.Append) error {
							d.disk.fault.Store(nil)
							return errors.Join(d.store.Append(lost), d.store.Append(again))
						}))
						return errDisk
					}))
					return calling("note")(ctx, r, emit)
				})
				d.do(ann, message("Note it"))
				d.equal(d.nth(1, event.TurnFinished).Status, event.Done)
				d.equal([]any{d.nth(1, event.CallFinished).Status, note.count()}, []any{event.Unknown, 0})
			}, tool.Tool{Name: "note", Level: tool.L2, Run: note.run})
		})
	}
}

func TestCloseRecordsRunningWritesAndTheNextStartEndsTheTurn(t *testing.T) {
	read, write := &backend{takes: 3 * time.Second}, &backend{takes: 2 * time.Second}
	tools := []tool.Definer{tool.Tool{Name: "read", Level: tool.L1, Run: read.run}, tool.Tool{Name: "write", Level: tool.L2, Run: write.run}}
	atDesk(t, func(d *desk) {
		d.ask("read", "write")
		synctest.Wait()
		d.equal(d.close(time.Second), context.DeadlineExceeded)
		d.refused(ann, message("Hello?"), orchestrator.Unavailable)
		d.must(d.close(time.Minute))
		ends := ofKind(d.log(), event.CallFinished)
		d.equal([]any{len(ends), ends[0].Tool, ends[0].Status}, []any{1, "write", event.OK})
		d.must(d.store.Close())

		d = openDesk(d.t, d.options, d.session, tools...)
		d.equal(d.nth(1, event.TurnFinished).Status, event.Done)
		d.equal([]int{read.count(), write.count()}, []int{2, 1})
	}, tools...)
}

func TestOfTwoDecisionsAtOnceOneWins(t *testing.T) {
	refund := &backend{}
	atDesk(t, func(d *desk) {
		d.ask("refund")
		card := d.nth(1, event.ApprovalRequested)
		var won atomic.Int32
		var deciders sync.WaitGroup
		for range 8 {
			deciders.Go(func() {
				if _, err := d.engine.Do(d.t.Context(), olga, d.session, confirm(card)); err == nil {
					won.Add(1)
				} else if refusal := orchestrator.AsError(err); refusal.Code != orchestrator.AlreadyDecided || refusal.By != olga.Name {
					d.t.Errorf("the loser was told %+v", refusal)
				}
			})
		}
		deciders.Wait()
		d.nth(1, event.TurnFinished)
		d.equal([]any{won.Load(), refund.count()}, []any{1, 1})
	}, tool.Tool{Name: "refund", Run: refund.run, Preview: plainPreview})
}

func TestBadCommandsAreRefusedAndLeaveNoTrace(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.refused(ann, message(" \n"), orchestrator.Invalid)
		d.refused(ann, message(strings.Repeat("x", orchestrator.MaxMessage+1)), orchestrator.TooLarge)
		d.refused(ann, orchestrator.Command{Type: "shout"}, orchestrator.Invalid)
		d.refused(ann, orchestrator.Command{Type: orchestrator.Say, Text: "Hi", ID: "\xff"}, orchestrator.Invalid)
		d.refused(ann, orchestrator.Command{Type: orchestrator.Say, Attachments: []string{"none"}}, orchestrator.Invalid)
		d.refused(olga, orchestrator.Command{Type: orchestrator.Settle, CallID: "none"}, orchestrator.Invalid)
		d.refused(olga, message("Hi"), orchestrator.NotFound)
		d.refused(policy.User{Name: ann.Name, Role: policy.RoleAuditor}, message("Hi"), orchestrator.Forbidden)
		d.equal(len(d.log()), 0)
		d.session = "none"
		time.Sleep(3 * time.Second)
		for range 60 {
			d.refused(ann, message("Hi"), orchestrator.NotFound)
		}
		d.refused(ann, message("Hi"), orchestrator.RateLimited)
	})
}

func TestAMessageCountsOnceEvenFromBeforeATrim(t *testing.T) {
	atDesk(t, func(d *desk) {
		for _, id := range []string{"a", "b", "c", "a", "b", "c"} {
			d.do(ann, orchestrator.Command{Type: orchestrator.Say, ID: id, Text: strings.Repeat(id, 12_000)})
			synctest.Wait()
			d.engine.Unload(d.session)
		}
		d.equal([]int{len(ofKind(d.log(), event.ContextTrimmed)), len(d.model.Requests())}, []int{2, 3})
	})
}

func TestSentRebuildsEachRequest(t *testing.T) {
	atDesk(t, func(d *desk) {
		file, err := d.store.AddAttachment(d.t.Context(), d.session, "list.txt", "text/plain", []byte("1042"))
		d.must(err)
		d.model.Then(calling("read", "refund"), scripted.Say("It waits."), scripted.Fail(errDisk))
		d.do(ann, orchestrator.Command{Type: orchestrator.Say, Text: "Go", Attachments: []string{file.ID}, Context: []byte(`{ "order": "\u0041" }`)})
		card := d.nth(1, event.ApprovalRequested)
		long := message(strings.Repeat("x", 12_000))
		for _, command := range []orchestrator.Command{message("Well?"), confirm(card), {Type: orchestrator.Retry}, long, long} {
			synctest.Wait()
			d.do(map[bool]policy.User{false: ann, true: olga}[command.Digest != ""], command)
		}
		synctest.Wait()
		replies, made := ofKind(d.log(), event.ReplyFinished), d.model.Requests()
		d.equal([]int{len(replies), len(made), len(ofKind(d.log(), event.ContextTrimmed))}, []int{6, 6, 1})
		for i, reply := range replies {
			sent, err := d.engine.Sent(d.t.Context(), reply, true)
			d.must(err)
			d.equal(spell(sent.Request), spell(made[i]))
		}
	}, tool.Tool{Name: "read", Level: tool.L1, Run: new(backend).run}, tool.Tool{Name: "refund", Run: new(backend).run})
}

func TestSentMasksSecrets(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.model.Then(scripted.Calls(scripted.Call("unlock", `{"pin":"s3same"}`), scripted.Call("guess", `{"try":"s3same"}`)))
		d.do(ann, orchestrator.Command{Type: orchestrator.Say, Text: "Unlock with s3same", Context: []byte(`{"field":"s3same"}`)})
		sent, err := d.engine.Sent(d.t.Context(), d.nth(2, event.ReplyFinished), false)
		d.must(err)
		if text := spell(sent.Request); strings.Contains(text, "s3same") || strings.Contains(text, "Help.") || !strings.Contains(text, tool.Masked) {
			d.t.Fatal(text)
		}
	}, tool.Tool{Name: "unlock", Level: tool.L1, Run: new(backend).run, Display: tool.Display{Fields: map[string]tool.Field{"pin": {Secret: true}}}})
}

func spell(r model.Request) string {
	text := fmt.Sprintf("%s %+v", r.System, r.Messages)
	for _, t := range r.Tools {
		text += fmt.Sprint(t.Name, t.Description, t.Offered())
	}
	return text
}

func TestAQuietServerSealsATurnAsItEnds(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.do(ann, message("Hello"))
		d.nth(1, event.TurnFinished)
		synctest.Wait()
		verified, err := d.store.Verify(d.t.Context())
		d.equal([]any{verified.Unsealed, err}, []any{0, nil})
	})
}
