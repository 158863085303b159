package tool_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var guarded = tool.Display{Fields: map[string]tool.Field{"pin": {Secret: true}, "cards.number": {Secret: true}, "id": {Locked: true}}}

func TestMask(t *testing.T) {
	const m = `"` + tool.Masked + `"`
	for value, want := range map[string]string{
		`{"pin":1234,"n":0.10}`:                          `{"pin":` + m + `,"n":0.10}`,
		`[{"a":{"pin":{"b":1}}}]`:                        `[{"a":{"pin":` + m + `}}]`,
		`{"number":1,"cards":[{"number":2}]}`:            `{"number":1,"cards":[{"number":` + m + `}]}`,
		`{"before":null,"after":{"cards":{"number":2}}}`: `{"before":null,"after":{"cards":{"number":` + m + `}}}`,
		`{"giftcards":{"number":2}}`:                     `{"giftcards":{"number":2}}`,
		`"pin"`:                                          `"pin"`,
	} {
		if got := guarded.Mask(jsontext.Value(value)); string(got) != want {
			t.Errorf("%s: got %s, want %s", value, got, want)
		}
	}
	secrets := guarded.Secrets(jsontext.Value(`{"pin":"a\"b","cards":[{"number":42}],"id":7}`))
	if slices.Sort(secrets); !slices.Equal(secrets, []string{"42", `a"b`}) {
		t.Errorf("secrets: %q", secrets)
	}
}

func TestRevise(t *testing.T) {
	const m = `"` + tool.Masked + `"`
	old := jsontext.Value(`{"id":9007199254740993,"pin":"1234","n":5}`)
	for edit, want := range map[string]string{
		`{"n":0.10,"pin":` + m + `,"id":9007199254740993}`:              `{"n":0.10,"pin":"1234","id":9007199254740993}`,
		`{"id":9007199254740992,"pin":` + m + `}`:                       "/id",
		`{"pin":` + m + `}`:                                             "/id",
		`{"id":9007199254740993,"pin":"1234"}`:                          "/pin", // a right guess must fare like a wrong one
		`{"id":9007199254740993,"pin":"9999"}`:                          "/pin",
		`{"id":9007199254740993,"pin":` + m + `,"x":{"pin":` + m + `}}`: "/x/pin",
	} {
		revised, err := guarded.Revise(old, jsontext.Value(edit))
		got := string(revised)
		if problems, ok := errors.AsType[tool.Problems](err); ok && len(problems) == 1 && problems[0].Keyword == "locked" {
			got = problems[0].Pointer
		}
		if got != want {
			t.Errorf("%s: got %s, %v; want %s", edit, got, err, want)
		}
	}
}

func TestAnUntouchedFormChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := objects(3).Draw(t, "arguments")
		shown := guarded.Mask(old)
		if slices.ContainsFunc(guarded.Secrets(shown), func(secret string) bool { return secret != tool.Masked }) {
			t.Fatalf("%s shows a secret", shown)
		}
		if revised, err := guarded.Revise(old, shown); err != nil || !bytes.Equal(revised, old) {
			t.Fatalf("%s came back as %s, %v", old, revised, err)
		}
	})
}

func TestUndoArguments(t *testing.T) {
	undo := tool.Undo{Arguments: map[string]string{"id": "/result/rows/1/a~1b", "n": "/arguments/n"}}
	arguments := jsontext.Value(`{"n":0.10}`)
	if got, ok := undo.For(arguments, jsontext.Value(`{"rows":[0,{"a/b":9007199254740993}]}`)); !ok || string(got) != `{"id":9007199254740993,"n":0.10}` {
		t.Errorf("got %s", got)
	}
	if got, ok := undo.For(arguments, jsontext.Value(`{"rows":[0]}`)); ok {
		t.Errorf("a result without the id gave %s", got)
	}
}

func TestBody(t *testing.T) {
	for answer, want := range map[string]string{
		"{ \"n\": 0.10 }\n": `{"n":0.10}`, "plain <b>": `"plain <b>"`, "": `""`, "\xff": `"�"`, `{"a":1,"a":2}`: `"{\"a\":1,\"a\":2}"`,
	} {
		if got := tool.Body([]byte(answer)); string(got) != want {
			t.Errorf("%q: got %s, want %s", answer, got, want)
		}
	}
	if got := tool.Body(bytes.Repeat([]byte("订"), tool.MaxResult/3+1)); !got.IsValid() || len(got) > tool.MaxResult || tool.Members(got)[0].Name != "cut" {
		t.Errorf("an oversized answer gave %d bytes", len(got))
	}
}
