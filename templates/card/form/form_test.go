package form

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestControls(t *testing.T) {
	for _, tt := range []struct {
		schema, value string
		want          control
	}{
		{`{"type":"string"}`, `"a"`, textBox},
		{`{"type":"string"}`, `"a\nb"`, textArea},
		{`{"type":"string","format":"date"}`, `"2027-01-31"`, dateBox},
		{`{"type":"string","format":"date"}`, `"soon"`, textBox},
		{`{"type":["integer","null"]}`, `null`, numberBox},
		{`{"anyOf":[{"$ref":"#/$defs/a~1b"},{"type":"null"}]}`, `true`, toggle},
		{`{"enum":[1,2]}`, `2`, choice},
		{`{"enum":[1,2]}`, `2.0`, numberBox},
		{`{"oneOf":[{"const":"a","title":"A"},{"const":"b"}]}`, `"b"`, choice},
		{`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`, `{}`, group},
		{`{"type":"array","items":{"type":"string"}}`, `[]`, list},
		{`{"type":"array","items":{"type":"number"}}`, `[` + strings.Repeat("1,", maxItems) + `1]`, rawJSON},
		{`{"type":"object"}`, `{"a":1}`, rawJSON},
		{`{"anyOf":[{"type":"string"},{"type":"number"}]}`, `1`, rawJSON},
		{`{"$ref":"#/properties/x"}`, `1`, rawJSON},
		{`true`, `"a"`, textBox},
	} {
		root := build(Spec{
			Schema: jsontext.Value(`{"$defs":{"a/b":{"type":"boolean"}},"properties":{"x":` + tt.schema + `}}`),
			Values: jsontext.Value(`{"x":` + tt.value + `}`),
		}, "en")
		if got := root.children[0].control; got != tt.want {
			t.Errorf("%s holding %.20s: got %s, want %s", tt.schema, tt.value, got, tt.want)
		}
	}
}

func TestFixedFieldsAndOrder(t *testing.T) {
	spec := Spec{
		Schema:  jsontext.Value(`{"properties":{"note":{"type":"string"},"id":{"type":"string"},"pin":{"type":"string"},"user":{},"cents":{"type":"integer"}}}`),
		Display: tool.Display{Fields: map[string]tool.Field{"id": {Locked: true}, "pin": {Secret: true}, "cents": {Currency: "CNY", Minor: true}}},
		Bound:   map[string]string{"user": "user.name"},
		Values:  jsontext.Value(`{"cents":2505,"user":"mei","extra":1,"id":"7"}`),
	}
	describe := func() (all string) {
		for _, f := range build(spec, "en").children {
			all += f.name + ":" + string(f.control) + "=" + f.text + " "
		}
		return all
	}
	if got := describe(); got != "cents:number=25.05 user:fixed=mei extra:number=1 id:fixed=7 note:text= " {
		t.Errorf("an edit has %s", got)
	}
	if spec.Values = nil; !strings.Contains(describe(), "id:text= pin:text=") {
		t.Errorf("a new call has %s", describe())
	}
}

func TestARecursiveSchemaEnds(t *testing.T) {
	const branch = `{"$ref":"#"}`
	var out strings.Builder
	err := Fields(Spec{Schema: jsontext.Value(`{"properties":{"a":` + branch + `,"b":` + branch + `,"c":` + branch + `,"d":{"type":"array","items":` + branch + `}}}`)}).Render(t.Context(), &out)
	if fields := strings.Count(out.String(), "data-control"); err != nil || fields > 2*maxFields {
		t.Errorf("%d fields, %v", fields, err)
	}
}

func TestHelpIsInTheViewersLanguage(t *testing.T) {
	root := build(Spec{
		Schema:  jsontext.Value(`{"properties":{"a":{"description":"For the model."},"b":{"description":"For all."}}}`),
		Display: tool.Display{Fields: map[string]tool.Field{"a": {Help: tool.Text{"en": "In yuan.", "zh": "单位为元。"}}}},
		Values:  jsontext.Value(`{"a":"1","b":"2"}`),
	}, "zh")
	if a, b := root.children[0].help, root.children[1].help; a != "单位为元。" || b != "For all." {
		t.Errorf("got %q and %q", a, b)
	}
}
