package orchestrator_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// dictated is a reply that says what it is sent, until the channel is closed.
func dictated(words chan string) scripted.Step {
	return func(ctx context.Context, _ model.Request, emit func(model.Part)) (model.Reply, error) {
		for {
			select {
			case word, more := <-words:
				if !more {
					return model.Reply{}, nil
				}
				emit(model.Part{Text: word})
				emit(model.Part{Reasoning: "Hmm."})
			case <-ctx.Done():
				return model.Reply{}, ctx.Err()
			}
		}
	}
}

func TestDeltasJoinUpWheneverATabJoins(t *testing.T) {
	for _, ending := range []event.Status{event.Done, event.Stopped} {
		t.Run(string(ending), func(t *testing.T) {
			atDesk(t, func(d *desk) {
				words, tabs := make(chan string), []*tab{d.open(-1, nil)}
				d.model.Then(dictated(words))
				d.do(ann, message("Count"))
				for i := range 100 {
					words <- "数 "
					if time.Sleep(time.Millisecond); i%30 == 10 {
						tabs = append(tabs, d.open(0, nil))
						synctest.Wait()
						d.equal(tabs[len(tabs)-1].text(), strings.Repeat("数 ", i+1))
					}
				}
				if ending == event.Stopped {
					d.do(ann, orchestrator.Command{Type: orchestrator.Stop})
				}
				close(words)
				d.equal(d.nth(1, event.TurnFinished).Status, ending)
				synctest.Wait()
				d.equal(d.nth(2, event.Message).Text, strings.Repeat("数 ", 100))
				for _, b := range tabs {
					d.equal([]any{b.text(), b.seqs(), len(b.got(event.ReasoningDelta))}, []any{strings.Repeat("数 ", 100), []int{1, 2, 3, 4}, 0})
					d.equal(len(b.got(event.TextDelta)) < 15, true)
				}
			})
		})
	}
}

func TestASlowTabIsDroppedWithoutDelayingOthersAndResumes(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.do(ann, message("Hello"))
		synctest.Wait()
		gate := make(chan struct{})
		slow, quick := d.open(0, gate), d.open(0, nil)
		synctest.Wait()
		d.byHand("chatter")
		d.nth(1, event.CallFinished)
		synctest.Wait()
		d.equal([]any{slow.dropped, quick.dropped, len(quick.seqs())}, []any{orchestrator.ErrSlow, nil, 7})
		close(gate)
		again := d.open(4, nil)
		synctest.Wait()
		d.equal(again.seqs(), []int{5, 6, 7})
	}, tool.Func[struct{}, bool]{Name: "chatter", Level: tool.L1, Run: func(_ context.Context, call tool.Call, _ struct{}) (bool, error) {
		for range 10_000 {
			call.Progress("Working")
			time.Sleep(time.Microsecond)
		}
		return true, nil
	}})
}

func offer(name string, level policy.Level) orchestrator.Command {
	return orchestrator.Command{Type: orchestrator.Offer, ID: "offer", Tools: []orchestrator.PageFunction{{Name: name, Level: level}}}
}

func result(callID, value string) orchestrator.Command {
	return orchestrator.Command{Type: orchestrator.Return, CallID: callID, Result: []byte(value)}
}

func TestAPageFunctionRunsInTheTabThatAskedAndOnlyItMayAnswer(t *testing.T) {
	atDesk(t, func(d *desk) {
		asking, other := d.open(0, nil), d.open(0, nil)
		asking.Handle(ann, offer("theme", tool.L3))
		time.Sleep(time.Second)
		other.Handle(ann, offer("theme", tool.L3))
		other.Handle(ann, offer("refund", tool.L1))
		time.Sleep(time.Second)
		d.model.Then(calling("theme"))
		asking.Handle(ann, message("Dark, please"))
		card := d.nth(1, event.ApprovalRequested)
		d.equal(len(asking.got(event.Invoke)), 0)
		d.do(olga, confirm(card))
		synctest.Wait()
		other.Handle(ann, result(card.CallID, `"forged"`))
		asking.Handle(ann, result(card.CallID, `"dark"`))
		d.equal(d.nth(1, event.CallFinished).Result, `"dark"`)
		synctest.Wait()
		refusals := other.got(event.Refusal)
		d.equal([]any{len(asking.got(event.Invoke)), len(other.got(event.Invoke)), refusals[0].Code, refusals[1].Code}, []any{1, 0, orchestrator.Invalid, orchestrator.NotFound})
	}, tool.Tool{Name: "refund", Run: new(backend).run})
}

func TestAPageFunctionEndsWithItsTab(t *testing.T) {
	for level, want := range map[policy.Level]event.Status{tool.L1: event.Errored, tool.L2: event.Unknown} {
		t.Run(string(level), func(t *testing.T) {
			atDesk(t, func(d *desk) {
				before := d.open(0, nil)
				before.Handle(ann, offer("theme", level))
				d.ask("theme")
				synctest.Wait()
				reloaded := d.open(0, nil)
				reloaded.Handle(ann, offer("theme", level))
				before.Close()
				d.nth(1, event.TurnFinished)
				d.equal([]any{d.nth(1, event.CallFinished).Status, len(before.got(event.Invoke)), len(reloaded.got(event.Invoke))}, []any{want, 1, 0})
			})
		})
	}
}

func TestAPageFunctionsSchemaHasNoDynamicReferences(t *testing.T) {
	atDesk(t, func(d *desk) {
		for key, refused := range map[string]bool{"$ref": false, "$dynamicRef": true, `\u0024dynamicRef`: true} {
			schema := `{"type":"object","properties":{"a":{"` + key + `" : "#"}}}`
			_, err := d.engine.PageTools([]orchestrator.PageFunction{{Name: "tree", Level: tool.L1, Parameters: []byte(schema)}})
			d.equal([]any{key, err != nil}, []any{key, refused})
		}
	})
}
