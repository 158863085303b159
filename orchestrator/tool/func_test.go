package tool_test

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"math"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func mirror[T any]() tool.Func[T, T] {
	return tool.Func[T, T]{Run: func(_ context.Context, _ tool.Call, in T) (T, error) { return in, nil }}
}

type line struct {
	ID    int64          `json:"id" jsonschema:"minimum=1"`
	Count int8           `json:"count,omitzero"`
	Price stdjson.Number `json:"price,omitempty"`
	Tags  []string       `json:"tags,omitempty"`
	Extra map[string]any `json:"extra,omitempty"`
}

type tree struct {
	Name     string `json:"name"`
	Children []tree `json:"children,omitempty"`
}

type chain[T any] struct {
	Value T         `json:"value"`
	Next  *chain[T] `json:"next,omitempty"`
}

type forest = struct {
	Trees map[string]tree `json:"trees"`
}

func TestFuncSchemas(t *testing.T) {
	for _, tt := range []struct {
		definer         tool.Definer
		arguments, want string
	}{
		{mirror[line](), `{"id":9007199254740993,"price":0.10}`, ""},
		{mirror[line](), `{"id":1,"extra":{"id":12345678901234567890,"l":[0.10]}}`, ""},
		{mirror[line](), `{"other":1}`, "/id required; /other additionalProperties"},
		{mirror[line](), `{"id":0}`, "/id minimum 1"},
		{mirror[line](), `{"id":1,"count":300}`, "/count"},
		{mirror[line](), `{"id":12345678901234567890}`, "/id"},
		{mirror[struct{}](), `{}`, ""},
		{mirror[tree](), `{"name":"a","children":[{"name":"b"}]}`, ""},
		{mirror[tree](), `{"name":"a","children":[{"name":"b","children":[{}]}]}`, "/children/0/children/0/name required"},
		{mirror[forest](), `{"trees":{"x":{"name":"a","children":[{"Name":"b"}]}}}`, "/trees/x/children/0/Name"},
		{mirror[chain[int]](), `{"value":1,"next":{"value":"2"}}`, "/next/value type integer"},
		{mirror[chain[line]](), `{"value":{"id":1},"next":{"value":{}}}`, "/next/value/id required"},
	} {
		in := compile(t, tt.definer)
		if got := faults(t, in, tt.arguments); got != tt.want {
			t.Errorf("%s: got %q, want %q", tt.arguments, got, tt.want)
		}
		if tt.want != "" {
			continue
		}
		if got, err := in.Run(t.Context(), tool.Call{Arguments: parse(t, tt.arguments)}); err != nil || string(got) != tt.arguments {
			t.Errorf("%s reached the function as %s, %v", tt.arguments, got, err)
		}
	}
}

func TestFuncRefusesArgumentsThatHaveNoSchema(t *testing.T) {
	for _, definer := range []tool.Definer{mirror[string](), mirror[*line](), mirror[struct{ Done chan int }]()} {
		if _, err := definer.Define(); err == nil {
			t.Errorf("%T was accepted", definer)
		}
	}
}

func TestFuncResults(t *testing.T) {
	call := tool.Call{Arguments: parse(t, `{}`)}
	returning := func(out any) tool.Handler {
		return compile(t, tool.Func[struct{}, any]{Run: func(context.Context, tool.Call, struct{}) (any, error) { return out, nil }}).Run
	}
	if got, err := returning(map[string][]int{"<a>": nil})(t.Context(), call); string(got) != `{"<a>":[]}` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := returning(math.NaN())(t.Context(), call); !errors.Is(err, tool.ErrUnknown) {
		t.Errorf("a write whose result is lost must be unknown, got %v", err)
	}
}
