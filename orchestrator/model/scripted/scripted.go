// Package scripted is a model for tests: it answers each request with the next step of a script.
//
//	m := scripted.New(
//		scripted.Calls(scripted.Call("refund", `{"order":"1042"}`)),
//		scripted.Say("Refunded."),
//	)
package scripted

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// Step answers one request. Write your own to inspect the request, block, or fail halfway.
type Step func(ctx context.Context, request model.Request, emit func(model.Part)) (model.Reply, error)

// Model plays steps in order, and says "Done." past the last. It is safe for concurrent use.
type Model struct {
	mu       sync.Mutex
	steps    []Step
	requests []model.Request
}

// New returns a model that plays steps.
func New(steps ...Step) *Model { return new(Model).Then(steps...) }

// Then adds steps to the end of the script.
func (m *Model) Then(steps ...Step) *Model {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps = append(m.steps, steps...)
	return m
}

// Requests returns what the model has been sent, oldest first.
func (m *Model) Requests() []model.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Stream plays the next step. Like a real provider, it refuses a history whose calls and results
// do not pair up; that uses no step.
func (m *Model) Stream(ctx context.Context, request model.Request, emit func(model.Part)) (model.Reply, error) {
	return m.next(request)(ctx, request, emit)
}

func (m *Model) next(request model.Request) Step {
	request.Messages, request.Tools = slices.Clone(request.Messages), slices.Clone(request.Tools)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	if err := checkPairs(request.Messages); err != nil {
		return Fail(err)
	}
	if len(m.steps) == 0 {
		return Say("Done.")
	}
	step := m.steps[0]
	m.steps = m.steps[1:]
	return step
}

func checkPairs(history []model.Message) error {
	open := 0
	for i, message := range history {
		switch {
		case message.Role == model.Result && open == 0:
			return &model.Error{Fault: model.Refused, Detail: fmt.Sprintf("Message %d is a result that answers no call.", i)}
		case message.Role == model.Result:
			open--
		case open > 0:
			return &model.Error{Fault: model.Refused, Detail: fmt.Sprintf("Message %d comes between a call and its result.", i)}
		default:
			open = len(message.Calls)
		}
	}
	if open > 0 {
		return &model.Error{Fault: model.Refused, Detail: "The history ends with a call that has no result."}
	}
	return nil
}

// Say streams text word by word.
func Say(text string) Step {
	return func(_ context.Context, _ model.Request, emit func(model.Part)) (model.Reply, error) {
		for word := range strings.SplitAfterSeq(text, " ") {
			if word != "" {
				emit(model.Part{Text: word})
			}
		}
		return model.Reply{}, nil
	}
}

// Call is a call for Calls. The arguments are raw text, so they may be malformed.
func Call(tool, arguments string) model.Call { return model.Call{Tool: tool, Arguments: arguments} }

// Calls replies with tool calls. Each is drafted, and all but the last are emitted whole.
func Calls(calls ...model.Call) Step {
	return func(_ context.Context, _ model.Request, emit func(model.Part)) (model.Reply, error) {
		for i, call := range calls {
			emit(model.Part{Draft: &model.Call{Tool: call.Tool, Arguments: call.Arguments}, Index: i})
			if i < len(calls)-1 {
				emit(model.Part{Call: &call, Index: i})
			}
		}
		return model.Reply{Calls: slices.Clone(calls)}, nil
	}
}

// Fail fails the request with err.
func Fail(err error) Step {
	return func(context.Context, model.Request, func(model.Part)) (model.Reply, error) {
		return model.Reply{}, err
	}
}
