package form

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Any schema and any arguments give a form, in which their text stays text.
func FuzzFields(f *testing.F) {
	f.Add(`{"properties":{"a":{"$ref":"#"},"<script>":{"enum":["<script>",1e3],"title":"<script>"}}}`, `{"a":{"a":{}},"<script>":"<script>"}`)
	f.Add(`{"allOf":[{"$ref":"#"},{"properties":{"cents":{"type":["integer","null"],"default":"<script>"}}}]}`, `{"cents":-1e-7}`)
	f.Add(`{"properties":{"l":{"type":"array","items":{"type":"array","items":{"format":"date"}}}},"required":7}`, `{"l":[[""],null,3]}`)
	f.Fuzz(func(t *testing.T, schema, values string) {
		args, err := tool.ParseArguments([]byte(values))
		if err != nil || !jsontext.Value(schema).IsValid() {
			t.Skip()
		}
		display := tool.Display{Fields: map[string]tool.Field{"cents": {Currency: "CNY", Minor: true}}}
		var page strings.Builder
		err = Fields(Spec{Schema: jsontext.Value(schema), Display: display, Values: args.JSON}).Render(ui.With(t.Context(), ui.Viewer{Language: "en"}), &page)
		if err != nil || strings.Contains(page.String(), "<script") {
			t.Fatalf("%v: %s", err, &page)
		}
	})
}
