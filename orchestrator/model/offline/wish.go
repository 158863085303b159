package offline

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// wish is one thing that a message asks for.
type wish struct {
	tool      *tool.Tool
	arguments []tool.Member
	language  string
}

func (w wish) call() model.Call {
	return model.Call{Tool: w.tool.Name, Arguments: string(tool.Object(w.arguments))}
}

// misfits reports whether a value is missing, or is one that the tool's schema refuses.
func (w wish) misfits() bool {
	_, err := w.tool.Accept(tool.Object(w.arguments), policy.User{})
	_, refused := errors.AsType[tool.Problems](err)
	return refused || slices.ContainsFunc(w.arguments, func(m tool.Member) bool { return m.Value == nil })
}

// lookup is a read that supplies one of a wish's arguments.
type lookup struct {
	argument int
	call     model.Call
	member   string
}

func (w wish) lookups(tools []*tool.Tool) (lookups []lookup) {
	for i, argument := range w.arguments {
		reader := named(tools, tool.Plain(member(argument.Value, "$tool")))
		if reader == nil || reader.Level != tool.L1 {
			continue
		}
		shared := slices.DeleteFunc(slices.Clone(w.arguments), func(m tool.Member) bool {
			return parameterOf(reader, m.Name).schema == nil || member(m.Value, "$tool") != nil
		})
		lookups = append(lookups, lookup{i, wish{tool: reader, arguments: shared}.call(), tool.Plain(member(argument.Value, "member"))})
	}
	return lookups
}

func member(object jsontext.Value, name string) jsontext.Value {
	for _, m := range tool.Members(object) {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// Longer text is not matched against phrases, and later joiners do not split it.
const (
	maxPhraseBytes = 4 << 10
	maxJoiners     = 9
)

var joiner = regexp.MustCompile(`(?i)[,，]?\s*(?:\b(?:and then|and also|and|then)\s|[;；\n]|并且|然后|同时)\s*`)

// understand finds the wishes in a message, and the parts of it that fit none.
func understand(message string, tools []*tool.Tool) (wishes []wish, unclear []string) {
	if w, ok := command(message, tools); ok {
		return []wish{w}, nil
	}
	if len(message) > maxPhraseBytes {
		return nil, nil
	}
	phrases := phrasesFor(message, tools)
	starts, ends := []int{0}, []int{}
	for _, at := range joiner.FindAllStringIndex(message, maxJoiners) {
		starts, ends = append(starts, at[1]), append(ends, at[0])
	}
	ends = append(ends, len(message))
	for first := 0; first < len(starts); {
		// A joiner may be part of a value ("Trinidad and Tobago"), so it ends a wish only if another follows.
		var found *wish
		next := first + 1
		for last := first; last < len(ends); last++ {
			if found != nil && bestMatch(phrases, message[starts[last]:ends[last]]) != nil {
				break
			}
			if w := bestMatch(phrases, message[starts[first]:ends[last]]); w != nil {
				found, next = w, last+1
			}
		}
		if part := message[starts[first]:ends[first]]; found != nil {
			wishes = append(wishes, *found)
		} else if part != "" {
			unclear = append(unclear, part)
		}
		first = next
	}
	return wishes, unclear
}

var (
	commandName = regexp.MustCompile(`^[/／]([^\s\p{Z}]+)`)
	assignment  = regexp.MustCompile(`^[\s\p{Z}]+([^\s=＝]+)[=＝]("(?:[^"\\]|\\.)*"|'[^']*'|“[^”]*”|[^\s\p{Z}"'“][^\s\p{Z}]*)`)
)

// command reads `/tool name=value`. A value that does not fit is passed on as text, for the gate to explain.
func command(message string, tools []*tool.Tool) (w wish, ok bool) {
	head := commandName.FindStringSubmatch(message)
	if head == nil {
		return w, false
	}
	if w.tool = named(tools, head[1]); w.tool == nil {
		return w, false
	}
	for rest := message[len(head[0]):]; rest != ""; {
		pair := assignment.FindStringSubmatch(rest)
		if pair == nil {
			return w, false
		}
		w.arguments = append(w.arguments, tool.Member{Name: pair[1], Value: parameterOf(w.tool, pair[1]).value(unquote(pair[2]))})
		rest = rest[len(pair[0]):]
	}
	return w, true
}

func unquote(text string) string {
	if quoted := jsontext.Value(text); quoted.Kind() == '"' && quoted.IsValid() {
		return tool.Plain(quoted)
	}
	for _, marks := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"「", "」"}} {
		inner, opened := strings.CutPrefix(text, marks[0])
		if inner, closed := strings.CutSuffix(inner, marks[1]); opened && closed && !strings.Contains(inner, marks[1]) {
			return inner
		}
	}
	return text
}
