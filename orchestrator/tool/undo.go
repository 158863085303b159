package tool

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Undo names the call that reverses a finished one. Arguments maps each of its arguments to a JSON
// Pointer into {"arguments": …, "result": …} of the finished call, such as "/result/id".
type Undo struct {
	Tool      string            `json:"tool" yaml:"tool" jsonschema:"required" jsonschema_description:"The full name of the reversing tool."`
	Arguments map[string]string `json:"arguments,omitempty" yaml:"arguments" jsonschema_description:"For each of its arguments, a JSON Pointer such as /result/id or /arguments/order."`
}

// For returns the arguments of the call that reverses one with these arguments and this result.
func (u Undo) For(arguments, result jsontext.Value) (undo jsontext.Value, ok bool) {
	var members []Member
	for _, name := range slices.Sorted(maps.Keys(u.Arguments)) {
		value := Object([]Member{{"arguments", arguments}, {"result", result}})
		for token := range jsontext.Pointer(u.Arguments[name]).Tokens() {
			value = child(value, token)
		}
		if value == nil {
			return nil, false
		}
		members = append(members, Member{name, value})
	}
	return Object(members), true
}

func child(value jsontext.Value, token string) jsontext.Value {
	for _, m := range Members(value) {
		if m.Name == token {
			return m.Value
		}
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 {
		if items := Items(value); i < len(items) {
			return items[i]
		}
	}
	return nil
}
