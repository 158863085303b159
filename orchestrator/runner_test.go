package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func calling(tools ...string) scripted.Step {
	calls := make([]model.Call, len(tools))
	for i, name := range tools {
		calls[i] = scripted.Call(name, "{}")
	}
	return scripted.Calls(calls...)
}

func TestAFailingToolHarmsNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		run         func(context.Context) error
		read, write event.Status
		cause       event.Cause
	}{
		"fails":             {func(context.Context) error { return errors.New("no such order") }, event.Errored, event.Errored, ""},
		"loses its answer":  {func(context.Context) error { return tool.ErrUnknown }, event.Errored, event.Unknown, ""},
		"panics":            {func(context.Context) error { panic("password") }, event.Errored, event.Unknown, event.Panicked},
		"times out":         {func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }, event.Errored, event.Unknown, event.TimedOut},
		"never connects":    {func(ctx context.Context) error { <-ctx.Done(); return tool.ErrNotSent }, event.Errored, event.Errored, event.TimedOut},
		"ignores its limit": {func(context.Context) error { time.Sleep(3 * time.Second); return nil }, event.Errored, event.Unknown, event.TimedOut},
		"only just ends":    {func(ctx context.Context) error { <-ctx.Done(); return nil }, event.OK, event.OK, ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(ctx context.Context, _ tool.Call) (jsontext.Value, error) { return []byte("not JSON"), c.run(ctx) }
			atDesk(t, func(d *desk) {
				d.ask("read", "write")
				d.equal(d.nth(1, event.TurnFinished).Status, event.Done)
				time.Sleep(3 * time.Second)
				ends := ofKind(d.log(), event.CallFinished)
				d.equal(len(ends), 2)
				for _, end := range ends {
					d.equal(end.Status, map[string]event.Status{"read": c.read, "write": c.write}[end.Tool])
					d.equal(end.Cause, c.cause)
					d.equal(strings.Contains(string(end.Result), "password"), false)
				}
			}, tool.Tool{Name: "read", Level: tool.L1, Timeout: time.Second, Run: run}, tool.Tool{Name: "write", Level: tool.L2, Timeout: time.Second, Run: run})
		})
	}
}

func TestAPanickingModelFailsItsTurn(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.model.Then(func(context.Context, model.Request, func(model.Part)) (model.Reply, error) { panic("bug") })
		d.do(ann, message("Hello"))
		d.equal(d.nth(1, event.TurnFinished).Status, event.Failed)
	})
}

func TestAProvidersMalformedFieldsDoNoHarm(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.model.Then(func(context.Context, model.Request, func(model.Part)) (model.Reply, error) {
			return model.Reply{Echo: []byte(`{"a":1,"a":2}`), Calls: []model.Call{{Tool: "\xff\x00", Echo: []byte(`{`)}}}, nil
		})
		d.do(ann, message("Hello"))
		d.equal([]any{d.nth(1, event.TurnFinished).Status, d.nth(1, event.CallFinished).Status}, []any{event.Done, event.Invalid})
	})
}

func TestStopCancelsReadsAndLetsWritesFinish(t *testing.T) {
	cancelled, write := false, &backend{takes: 5 * time.Second}
	atDesk(t, func(d *desk) {
		d.ask("read", "write")
		synctest.Wait()
		d.do(ann, orchestrator.Command{Type: orchestrator.Stop})
		d.equal(d.nth(2, event.CallFinished).Status, event.OK)
		synctest.Wait()
		d.equal([]any{cancelled, len(d.model.Requests())}, []any{true, 1})
	}, tool.Tool{Name: "write", Level: tool.L2, Run: write.run}, tool.Tool{Name: "read", Level: tool.L1, Run: func(ctx context.Context, _ tool.Call) (jsontext.Value, error) {
		<-ctx.Done()
		cancelled = true
		return nil, ctx.Err()
	}})
}

func TestAQuestionStopsTheClockAndTakesOnlyItsOwnAnswer(t *testing.T) {
	atDesk(t, func(d *desk) {
		answer := orchestrator.Command{Type: orchestrator.Answer, CallID: d.byHand("form"), Arguments: []byte(`{"late":true}`)}
		time.Sleep(1500 * time.Millisecond)
		d.do(ann, answer)
		d.nth(2, event.InputRequested)
		time.Sleep(10 * time.Second)
		answer.Arguments = []byte(`{"size":2}`)
		d.do(ann, answer)
		d.equal(d.nth(1, event.CallFinished).Result, `{"size":2}`)
	}, tool.Tool{Name: "form", Level: tool.L2, Timeout: 2 * time.Second, Run: func(ctx context.Context, call tool.Call) (jsontext.Value, error) {
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_, _ = call.Ask(brief, "Quick?", []byte(`{}`))
		time.Sleep(time.Second)
		return call.Ask(ctx, "Which size?", []byte(`{}`))
	}})
}

func TestReadsAreCachedPerUserUntilAWrite(t *testing.T) {
	atDesk(t, func(d *desk) {
		calls := 0
		run := func(name string) string {
			d.byHand(name)
			calls++
			end := d.nth(calls, event.CallFinished)
			return fmt.Sprint(end.Result, " ", end.Cached)
		}
		d.equal([]string{run("read"), run("read")}, []string{"1 false", "1 true"})
		run("write")
		d.equal([]string{run("read"), run("read")}, []string{"2 false", "2 true"})
		time.Sleep(5 * time.Second)
		d.equal(run("read"), "3 false")
		d.session, _ = d.engine.Create(d.t.Context(), olga)
		d.do(olga, orchestrator.Command{Type: orchestrator.Call, Tool: "read"})
		d.equal(d.nth(1, event.CallFinished).Result, "4")
	}, tool.Tool{Name: "read", Level: tool.L1, Cache: 5 * time.Second, Run: new(backend).run}, tool.Tool{Name: "write", Level: tool.L2, Run: new(backend).run})
}

func plainPreview(context.Context, tool.Call) (jsontext.Value, error) {
	return []byte(`"as asked"`), nil
}

func TestAQuickReadIsNotKeptWaitingByASlowOne(t *testing.T) {
	quick, slow := &backend{takes: time.Second}, &backend{takes: 9 * time.Second}
	atDesk(t, func(d *desk) {
		d.ask("slow", "quick")
		first, second := d.nth(1, event.CallFinished), d.nth(2, event.CallFinished)
		d.equal([]any{first.Tool, second.At.Sub(first.At).Round(10 * time.Millisecond)}, "[quick 8s]")
	}, tool.Tool{Name: "quick", Level: tool.L1, Run: quick.run}, tool.Tool{Name: "slow", Level: tool.L1, Run: slow.run})
}
