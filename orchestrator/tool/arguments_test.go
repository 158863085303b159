package tool_test

import (
	"bytes"
	stdjson "encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func parse(t rapid.TB, text string) tool.Arguments {
	t.Helper()
	args, err := tool.ParseArguments([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return args
}

func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

var unusable = map[string]string{
	``:                             "not usable JSON",
	`{"a":1`:                       "not usable JSON",
	`{"a":[1,`:                     "not usable JSON",
	`{"a":1,}`:                     "not usable JSON",
	`{"a":NaN}`:                    "not usable JSON",
	`{"a":01}`:                     "not usable JSON",
	"{\"a\":\"\xff\"}":             "UTF-8",
	`{"a":"\ud800"}`:               "surrogate",
	`{"a":1}{"a":2}`:               "more follows",
	`{"a":1,"a":2}`:                "duplicate",
	`{"a":1,"\u0061":2}`:           "duplicate",
	`{"l":[{"a":1,"a":1}]}`:        "duplicate",
	`[]`:                           "not a JSON object",
	`null`:                         "not a JSON object",
	`"{}"`:                         "not a JSON object",
	`{"a":1e309}`:                  "exponent",
	`{"a":1E-309}`:                 "exponent",
	`{"a":0e99999999999999999999}`: "exponent",
	`{"a":0.` + strings.Repeat("0", 40) + `}`: "40 digits",
	nested(tool.MaxNesting + 1):               "nested",
}

func TestArgumentsThatProgramsCouldReadDifferentlyAreRefused(t *testing.T) {
	for text, want := range unusable {
		if _, err := tool.ParseArguments([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := tool.ParseArguments([]byte(`{"a":"` + strings.Repeat("x", tool.MaxArguments) + `"}`)); err == nil {
		t.Error("oversized arguments were accepted")
	}
}

func TestArgumentsKeepOrderAndDigits(t *testing.T) {
	const want = `{"z":9007199254740993,"a":[0.10,-0,1E+308,1234567890123456789012345678901234567890],"s":"订<"}`
	spaced := strings.NewReplacer(",", " ,\n", "订<", `\u8ba2\u003c`).Replace(want)
	if args := parse(t, spaced); string(args.JSON) != want || args.Values["z"] != stdjson.Number("9007199254740993") {
		t.Errorf("got %s and %v", args.JSON, args.Values)
	}
	parse(t, nested(tool.MaxNesting))
}

func TestKey(t *testing.T) {
	// Each row means one thing, and no two rows mean the same.
	rows := [][]string{
		{`{"a":1,"b":2}`, `{"b":2.0,"\u0061":10e-1}`}, {`{"a":0}`, `{"a":-0.0}`}, {`{}`},
		{`{"a":9007199254740993}`}, {`{"a":9007199254740992}`}, {`{"a":"0"}`}, {`{"A":0}`},
		{`{"a":null}`}, {`{"a":""}`}, {`{"a":[]}`}, {`{"a":{}}`}, {`{"a":"<nil>"}`}, {`{"a":true}`}, {`{"a":"true"}`},
		{`{"a":[1,2]}`}, {`{"a":[2,1]}`}, {`{"a":[12]}`}, {`{"a":["x","y"]}`}, {`{"a":["x\"1:y"]}`},
	}
	seen := map[string]int{}
	for i, row := range rows {
		for _, text := range row {
			seen[parse(t, text).Key()] = i
			if parse(t, text).Key() != parse(t, row[0]).Key() {
				t.Errorf("%s differs from %s", text, row[0])
			}
		}
	}
	if len(seen) != len(rows) {
		t.Errorf("%d meanings have the keys %v", len(rows), seen)
	}
}

func objects(depth int) *rapid.Generator[jsontext.Value] {
	return rapid.Custom(func(t *rapid.T) jsontext.Value {
		var members []tool.Member
		names := rapid.OneOf(rapid.SampledFrom([]string{"pin", "id", "a/b"}), rapid.StringN(0, 3, -1))
		for _, name := range rapid.SliceOfNDistinct(names, 0, 4, rapid.ID).Draw(t, "names") {
			members = append(members, tool.Member{Name: name, Value: values(depth).Draw(t, "value")})
		}
		return tool.Object(members)
	})
}

func values(depth int) *rapid.Generator[jsontext.Value] {
	literal := rapid.Map(literals, func(text string) jsontext.Value { return jsontext.Value(text) })
	if depth == 0 {
		return rapid.OneOf(literal, rapid.Map(rapid.String(), tool.String))
	}
	list := rapid.Map(rapid.SliceOfN(values(depth-1), 0, 3), func(items []jsontext.Value) jsontext.Value { return tool.JSON(items) })
	return rapid.OneOf(values(0), list, objects(depth-1))
}

var literals = rapid.StringMatching(`null|true|false|-?(0|[1-9][0-9]{0,21})(\.[0-9]{1,17})?([eE][+-]?[0-9]{1,2})?`)

// checkOneForm compares both forms of some arguments with what another parser reads.
func checkOneForm(t rapid.TB, text []byte, args tool.Arguments) {
	for _, form := range [][]byte{text, args.JSON} {
		var other map[string]any
		dec := stdjson.NewDecoder(bytes.NewReader(form))
		dec.UseNumber()
		if err := dec.Decode(&other); err != nil || !reflect.DeepEqual(other, args.Values) {
			t.Fatalf("%s reads as %v, not %v: %v", form, other, args.Values, err)
		}
	}
	if again := parse(t, string(args.JSON)); !bytes.Equal(again.JSON, args.JSON) {
		t.Fatalf("%s became %s", args.JSON, again.JSON)
	}
	members := tool.Members(args.JSON)
	slices.Reverse(members)
	if parse(t, string(tool.Object(members))).Key() != args.Key() {
		t.Fatalf("the key of %s depends on order", args.JSON)
	}
}

func TestArgumentsHaveOneForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := objects(3).Draw(t, "arguments")
		args := parse(t, string(text))
		if !bytes.Equal(args.JSON, text) {
			t.Fatalf("%s became %s", text, args.JSON)
		}
		checkOneForm(t, text, args)
	})
}

func FuzzAccept(f *testing.F) {
	for text := range unusable {
		f.Add([]byte(text))
	}
	f.Add([]byte(`{"a":0.10,"l":[{"a":1e308},{"A":-1e-308}],"s":"\u8ba2"}`))
	strict := compile(f, tool.Tool{Parameters: jsontext.Value(
		`{"properties":{"a":{"type":"number","multipleOf":0.01,"maximum":5},"l":{"uniqueItems":true,"items":{"$ref":"#"}}}}`)})
	f.Fuzz(func(t *testing.T, text []byte) {
		args, err := strict.Accept(text, ann)
		if err != nil {
			return
		}
		checkOneForm(t, text, args)
		if _, miscased := args.Values["A"]; miscased {
			t.Fatalf("%s was accepted", text)
		}
	})
}
