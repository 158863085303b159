package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/internal/spawn"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	// overstay is how long a tool has to say how it fared once its time is up.
	overstay       = 500 * time.Millisecond
	questionExpiry = 10 * time.Minute
	maxPreview     = 1 << 20
	maxErrorText   = 8 << 10
)

var (
	errAborted  = errors.New("the call was cancelled")
	errPanicked = errors.New("the tool failed unexpectedly; the server's log has the details")
)

// runner is one use of a tool's Run or Preview. Whatever the tool does, it reports once and in time.
type runner struct {
	engine *Engine
	tool   *tool.Tool
	writes bool
	ctx    context.Context
	cancel context.CancelCauseFunc
	clock  *time.Timer

	asking  sync.Mutex
	answers chan jsontext.Value
}

func (e *Engine) newRunner(t *tool.Tool, writes bool) *runner {
	r, parent := &runner{engine: e, tool: t, writes: writes, answers: make(chan jsontext.Value, 1)}, e.life
	if writes {
		parent = context.Background() // a write that has been sent is seen to its end
	}
	r.ctx, r.cancel = context.WithCancelCause(parent)
	return r
}

func (r *runner) call(handler tool.Handler, call tool.Call, report func(jsontext.Value, error)) {
	var once sync.Once
	finish := func(result jsontext.Value, err error) {
		once.Do(func() {
			if cause := context.Cause(r.ctx); err != nil && cause != nil && !errors.Is(err, cause) {
				err = cutShort{cause, err}
			}
			report(result, err)
		})
	}
	r.clock = time.AfterFunc(r.tool.Timeout, func() { r.cancel(timeout(r.tool.Timeout)) })
	stopWatching := context.AfterFunc(r.ctx, func() {
		time.AfterFunc(overstay, func() { finish(nil, context.Cause(r.ctx)) })
	})
	var result jsontext.Value
	err := errPanicked
	defer func() {
		if p := recover(); p != nil {
			r.engine.config.Log.Error("a tool panicked", "tool", r.tool.Name, "call", call.ID, "panic", p, "stack", string(debug.Stack()))
		}
		r.clock.Stop()
		stopWatching()
		finish(result, err)
		r.cancel(nil)
	}()
	if result, err = handler(r.ctx, call); err == nil {
		result = tool.Body(result)
	}
}

// cutShort is a tool's error once its context has ended. The cause says more than "context canceled".
type cutShort struct{ cause, err error }

func (c cutShort) Unwrap() []error { return []error{c.cause, c.err} }

func (c cutShort) Error() string {
	return strings.TrimSuffix(c.cause.Error()+": "+c.err.Error(), ": "+context.Canceled.Error())
}

type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("the tool timed out after %v", time.Duration(t))
}
func (timeout) Is(target error) bool { return target == context.DeadlineExceeded }

func (s *session) startRun(eff run, committed time.Time) {
	if c := s.state.calls[eff.call.ID]; c == nil || !c.Open() {
		return // cancelled in the step that started it
	}
	e, call := s.engine, eff.call
	r := e.newRunner(eff.tool, call.Level != policy.L1)
	if s.running == nil {
		s.running = map[string]*runner{}
	}
	s.running[call.ID] = r
	call.Progress = func(text string) {
		e.publishLive(s.id, &event.Event{Type: event.CallProgress, CallID: call.ID, Text: cut(text, 500)})
	}
	call.Ask = func(ctx context.Context, question string, schema jsontext.Value) (jsontext.Value, error) {
		return r.ask(ctx, call, question, schema)
	}
	handler, cached := e.results.through(eff.tool, call)
	if r.writes {
		e.sessions.hold()
	} else {
		s.reading.Add(1)
	}
	spawn.Go(func() {
		time.Sleep(eff.delay)
		if r.writes && e.cluster != nil && time.Since(committed) > Lease {
			handler = stalled
		}
		r.call(handler, call, func(result jsontext.Value, err error) {
			if r.writes {
				defer e.sessions.release()
			} else if e.life.Err() != nil {
				return // whoever resumes the session reads again
			}
			outcome := r.outcome(result, err)
			outcome.callID, outcome.cached = call.ID, cached
			if !r.writes && s.reading.Add(-1) > 0 {
				e.sessions.postFirstOfSeveral(s, outcome)
			} else {
				_ = e.sessions.post(s.id, outcome)
			}
		})
	})
}

// stalled stands in for a write whose node was frozen for so long that another may have taken over.
func stalled(context.Context, tool.Call) (jsontext.Value, error) {
	return nil, fmt.Errorf("the server stalled before the call: %w", tool.ErrNotSent)
}

// outcome errs towards unknown: a write counts as failed only if its tool said so while it had time.
func (r *runner) outcome(result jsontext.Value, err error) ran {
	if err == nil {
		return ran{tool: r.tool, status: event.OK, result: result}
	}
	out := ran{tool: r.tool, status: event.Errored, result: failureResult(err)}
	switch {
	case errors.Is(err, errAborted):
		out.status, out.cause = event.Cancelled, event.ReplyFailed
	case errors.Is(err, context.DeadlineExceeded):
		out.cause = event.TimedOut
	case errors.Is(err, errPanicked):
		out.cause = event.Panicked
	}
	if r.writes && (errors.Is(err, tool.ErrUnknown) || out.cause != "" && !errors.Is(err, tool.ErrNotSent)) {
		out.status = event.Unknown
	}
	return out
}

func failureResult(err error) jsontext.Value {
	members := []tool.Member{{Name: "error", Value: tool.String(cut(err.Error(), maxErrorText))}}
	if failure, ok := errors.AsType[*tool.Failure](err); ok && len(failure.Body) > 0 {
		members = append(members, tool.Member{Name: "body", Value: tool.Body(failure.Body)})
	}
	return tool.Object(members)
}

// ask stops the tool's clock while a person thinks.
func (r *runner) ask(ctx context.Context, call tool.Call, question string, schema jsontext.Value) (jsontext.Value, error) {
	schema = tool.Body(schema)
	if _, err := tool.CompileSchema(schema); err != nil || len(schema) > tool.MaxArguments {
		return nil, errors.New("the question's schema is unusable or too large")
	}
	r.asking.Lock()
	defer r.asking.Unlock()
	r.clock.Stop()
	defer r.clock.Reset(r.tool.Timeout)
	r.forgetAnswer()
	_ = r.engine.sessions.post(call.Session, asked{call.ID, cut(question, maxReason), schema})
	select {
	case answer := <-r.answers:
		if answer != nil {
			return answer, nil
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.engine.life.Done():
	case <-time.After(questionExpiry):
	}
	return nil, tool.ErrDeclined
}

// forgetAnswer drops an answer that came too late for the last question, lest it be taken for the next.
func (r *runner) forgetAnswer() {
	select {
	case <-r.answers:
	default:
	}
}

func (r *runner) respond(answer jsontext.Value) {
	select {
	case r.answers <- answer:
	default:
	}
}

func (e *Engine) startPreview(session string, eff takePreview) {
	eff.call.Preview = nil
	go e.newRunner(eff.tool, false).call(eff.tool.Preview, eff.call, func(result jsontext.Value, err error) {
		if len(result) > maxPreview {
			err = fmt.Errorf("the preview is %d bytes long and the limit is %d; make it a summary", len(result), maxPreview)
		}
		taken := &previewed{callID: eff.call.ID, tool: eff.tool, result: result, err: err}
		switch o := eff.resume; {
		case o != nil:
			o.previewed, o.deferred = taken, false
			e.submit(session, o)
		case e.life.Err() == nil:
			_ = e.sessions.post(session, taken)
		}
	})
}
