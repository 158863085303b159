package openai

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxCalls    = 128
	placeholder = "{}" // some providers send it before the real arguments
)

// call is a tool call being written.
type call struct {
	position  int
	id, tool  string
	arguments []byte
	drafted   int
	emitted   string // the arguments as they were emitted whole
	extra     jsontext.Value
}

// fragment is a piece of a call. Any part of it may be missing.
type fragment struct {
	index               *int
	id, name, arguments string
	extra               jsontext.Value
}

// addFragment returns the call that the fragment went to, if it held anything.
func (a *assembly) addFragment(f fragment) (*call, *failure) {
	var c *call
	if f.index != nil {
		c = a.byIndex[*f.index]
	} else if len(a.calls) > 0 {
		c = a.calls[len(a.calls)-1]
	}
	if f.name = a.names.registered(f.name); c == nil && f.id+f.name+f.arguments == "" {
		return nil, nil
	}
	if c == nil || c.endedBy(f) {
		if len(a.calls) == maxCalls {
			return nil, tooLarge("The model made more than %d tool calls in one reply", maxCalls)
		}
		c = &call{position: len(a.calls)}
		if a.calls = append(a.calls, c); a.byIndex == nil {
			a.byIndex = map[int]*call{}
		}
		if f.index != nil {
			a.byIndex[*f.index] = c
		}
	}
	if c.id == "" || c.tool == "" {
		a.size += len(f.id) + len(f.name)
		c.id, c.tool = cmp.Or(c.id, f.id), cmp.Or(c.tool, f.name)
	}
	if !absent(f.extra) {
		a.size += len(f.extra)
		c.extra = f.extra
	}
	a.addArguments(c, []byte(f.arguments))
	return c, nil
}

// endedBy reports whether a fragment that was addressed to c starts another call.
func (c *call) endedBy(f fragment) bool {
	switch {
	case f.name == "" || c.tool == "":
		return false
	case f.id != "" && f.id != c.id:
		return c.id != "" || f.name != c.tool || string(c.arguments) != placeholder && c.complete()
	case f.id == "" && f.index == nil:
		return c.complete() || len(c.arguments) == 0 && f.name != c.tool
	}
	// The index and the id tell nothing apart. A mere repeat must not become a second call.
	differs := f.name != c.tool || string(c.arguments) != placeholder && string(c.arguments) != f.arguments
	return strings.HasPrefix(f.arguments, "{") && differs && c.complete()
}

func (a *assembly) addArguments(c *call, text []byte) {
	a.size += len(text)
	if a.drafting != c && a.drafting != nil {
		a.flush()
	}
	c.arguments = append(c.arguments, text...)
	if rest, ok := bytes.CutPrefix(c.arguments, []byte(placeholder)); ok {
		if kind := jsontext.Value(rest).Kind(); kind == '{' || kind == '"' {
			c.arguments, c.drafted = rest, 0
		}
	}
	if c.tool != "" {
		a.drafting = c
	}
}

// nextDraft holds back what may turn out to be a placeholder.
func (c *call) nextDraft() string {
	if len(c.arguments) <= len(placeholder) && strings.HasPrefix(placeholder, string(c.arguments)) {
		return ""
	}
	draft := string(c.arguments[c.drafted:])
	c.drafted = len(c.arguments)
	return draft
}

func (c *call) complete() bool {
	text := bytes.TrimSpace(c.arguments)
	return len(text) > 1 && (text[len(text)-1] == '}' || text[0] == '"') && isJSON(text)
}

// release emits, in order, the calls that the model has left behind.
func (a *assembly) release() {
	last := a.calls[len(a.calls)-1]
	for ; a.released < last.position; a.released++ {
		c := a.calls[a.released]
		// Two empty objects running may be a provider that opens every call with a placeholder.
		if c.tool == "" || !c.complete() || string(c.arguments) == placeholder && string(last.arguments) == placeholder {
			return
		}
		if a.drafting == c || len(a.unsent) > 0 {
			a.flush()
		}
		whole := c.whole(a.author)
		c.emitted = whole.Arguments
		a.send(model.Part{Call: &whole, Index: c.position})
	}
}

func (c *call) whole(author string) model.Call {
	arguments := strings.TrimSpace(string(c.arguments))
	if value := jsontext.Value(arguments); value.Kind() == '"' && isJSON(value) {
		if inner := strings.TrimSpace(tool.Plain(value)); inner == "" || inner[0] == '{' {
			arguments = inner
		}
	}
	return model.Call{ID: c.id, Tool: c.tool, Arguments: cmp.Or(arguments, "{}"), Echo: echo{ExtraContent: c.extra}.signed(author)}
}
