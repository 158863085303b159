package openai

import (
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const maxReplyBytes = 8 << 20

// assembly builds one reply from the events of either API.
type assembly struct {
	emit    func(model.Part)
	emitted bool
	names   names
	author  string

	unsent      []byte // text or reasoning, merged until the next flush
	isReasoning bool
	think       thinkFilter
	shape       shape

	calls    []*call
	byIndex  map[int]*call
	released int   // how many calls were emitted whole
	drafting *call // has arguments that no draft has shown yet

	echo             echo
	reasoningContent []byte // non-nil once the provider has sent the field, even empty
	reasoning        []byte
	details          details

	usage     model.Usage
	size      int
	started   bool // an event has arrived
	finished  bool // a finish reason has
	done      bool // the stream's end has
	truncated bool
}

// skim handles an event if it only adds text, in the same way as the one before it.
func (a *assembly) skim(event []byte) bool { return a.size <= maxReplyBytes && a.shape.read(event) }

// take handles any event.
func (a *assembly) take(event []byte, read func([]byte) *failure) *failure {
	switch {
	case a.done || len(event) == 0 || event[0] == ':' || string(event) == "null":
		return nil
	case string(event) == endOfStream:
		a.done = true
		return nil
	}
	a.started = true
	calls := len(a.calls)
	if failed := read(event); failed != nil {
		return failed
	}
	if a.size > maxReplyBytes {
		return tooLarge("The reply was larger than %d MiB", maxReplyBytes>>20)
	}
	if len(a.calls) > calls && !a.truncated {
		a.release()
	}
	return nil
}

func unreadable(err error) *failure {
	return &failure{fault: model.Incomplete, what: "The reply could not be read", said: err.Error(), transient: true}
}

func (a *assembly) addText(text []byte) {
	a.size += len(text)
	a.think.write(text, a.queue)
}

func (a *assembly) addReasoning(text []byte) {
	a.size += len(text)
	a.queue(text, true)
}

func (a *assembly) queue(text []byte, isReasoning bool) {
	if len(text) == 0 {
		return
	}
	if a.isReasoning != isReasoning || a.drafting != nil {
		a.flush()
	}
	a.unsent, a.isReasoning = append(a.unsent, text...), isReasoning
}

// flush emits what has been merged so far.
func (a *assembly) flush() {
	switch {
	case len(a.unsent) > 0 && a.isReasoning:
		a.send(model.Part{Reasoning: string(a.unsent)})
	case len(a.unsent) > 0:
		a.send(model.Part{Text: string(a.unsent)})
	}
	a.unsent = a.unsent[:0]
	if c := a.drafting; c != nil {
		a.drafting = nil
		a.send(model.Part{Draft: &model.Call{Tool: c.tool, Arguments: c.nextDraft()}, Index: c.position})
	}
}

func (a *assembly) send(part model.Part) {
	a.emitted = true
	a.emit(part)
}

// stop records a finish reason. It does not end the stream: some providers send one on every chunk.
func (a *assembly) stop(reason string) *failure {
	switch strings.ToLower(reason) {
	case "":
		return nil
	case "stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos":
	case "length", "max_tokens", "max_output_tokens":
		a.truncated = true
	default:
		return &failure{fault: model.Incomplete, what: "The provider cut the reply short, giving as its reason", said: reason}
	}
	a.finished = true
	return nil
}

// finish says whether the reply, now ended, is whole.
func (a *assembly) finish() *failure {
	a.think.flush(a.queue)
	switch {
	case !a.started && !a.done:
		return &failure{fault: model.Unreachable, what: "The server answered, but not with a model's reply", transient: true}
	case !a.finished && !a.done:
		return &failure{fault: model.Incomplete, what: "The reply ended before the model had finished", transient: true}
	case a.truncated && len(a.calls) > 0:
		return &failure{fault: model.Incomplete, what: "The model reached its output limit while writing a tool call"}
	}
	for _, c := range a.calls[:a.released] {
		if c.whole(a.author).Arguments != c.emitted {
			return &failure{fault: model.Incomplete, what: "The model added to a tool call that it had already finished"}
		}
	}
	return nil
}

func (a *assembly) result(retries []model.Retry) model.Reply {
	if a.reasoningContent != nil {
		a.echo.ReasoningContent = tool.String(string(a.reasoningContent))
	}
	// Beside details, reasoning is only their readable copy.
	if a.echo.ReasoningDetails = a.details.merged(); len(a.reasoning) > 0 && len(a.details.entries) == 0 {
		a.echo.Reasoning = tool.String(string(a.reasoning))
	}
	reply := model.Reply{Echo: a.echo.signed(a.author), Usage: a.usage, Retries: retries, Truncated: a.truncated}
	for _, c := range a.calls {
		reply.Calls = append(reply.Calls, c.whole(a.author))
	}
	return reply
}
