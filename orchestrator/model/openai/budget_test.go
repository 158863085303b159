package openai

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestInlinedReferencesKeepToolsWithinTheirBudget(t *testing.T) {
	var levels []string
	for i := range 12 {
		levels = append(levels, fmt.Sprintf(`"n%d":{"type":"object","properties":{"a":{"$ref":"#/$defs/n%d"},"b":{"$ref":"#/$defs/n%[2]d"}}}`, i, (i+1)%12))
	}
	schema := fmt.Appendf(nil, `{"properties":{"tree":{"$ref":"#/$defs/n0"}},"$defs":{%s}}`, strings.Join(levels, ","))
	var tools []*tool.Tool
	for i := range maxToolBytes / (len(schema) + 100) {
		compiled, err := tool.Compile(tool.Tool{Name: fmt.Sprint("t", i), Parameters: schema, Run: func(context.Context, tool.Call) (jsontext.Value, error) { return nil, nil }})
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, compiled)
	}
	var kept offers
	if forms, size := kept.all(tools, names{}, 0); size > maxToolBytes*11/10 || !strings.Contains(string(forms[0]), `"a":{"type":"object","properties"`) {
		t.Errorf("%d bytes, starting with %s", size, forms[0])
	}
	if _, size := kept.all(tools[:1], names{}, 0); size < 10*len(schema) {
		t.Errorf("a tool with room to spare was cut to %d bytes", size)
	}
}
