package tool_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestACheckThatWouldNeverEndIsRefused(t *testing.T) {
	doubling := func(level string) string {
		schema := `{"$ref":"#/$defs/s0","$defs":{"s40":{"required":["absent"]}`
		for i := range 40 {
			schema += fmt.Sprintf(`,"s%d":`, i) + strings.ReplaceAll(level, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/s%d"}`, i+1))
		}
		return schema + "}}"
	}
	const tree = `{"oneOf":[{"required":["x"],"properties":{"a":{"$ref":"#"}}},{"properties":{"a":{"$ref":"#"}}}]}`
	deep := strings.Repeat(`{"a":`, 31) + "{}" + strings.Repeat("}", 31)
	for schema, arguments := range map[string]string{
		doubling(`{"anyOf":[NEXT,NEXT]}`): `{}`, doubling(`{"not":NEXT,"if":NEXT}`): `{}`, tree: deep,
	} {
		_, err := compile(t, tool.Tool{Parameters: jsontext.Value(schema)}).Accept([]byte(arguments), ann)
		if err == nil || !strings.Contains(err.Error(), "too long to check") {
			t.Errorf("%.80s: got %v", schema, err)
		}
	}
	if _, err := compile(t, tool.Tool{Parameters: jsontext.Value(tree)}).Accept([]byte(`{"a":{"a":{"a":{"a":{}}}}}`), ann); err != nil {
		t.Errorf("a shallow tree: %v", err)
	}
}

func TestTheLargestArgumentsCanBeChecked(t *testing.T) {
	var kinds []string
	for i := range 20 {
		kinds = append(kinds, fmt.Sprintf(`{"properties":{"kind":{"const":%d},"n":{"type":"integer"}}}`, i))
	}
	const item = `{"kind":1,"n":1},`
	schema := `{"properties":{"rows":{"items":{"anyOf":[` + strings.Join(kinds, ",") + `]}}}}`
	arguments := `{"rows":[` + strings.Repeat(item, tool.MaxArguments/len(item)-2) + `{}]}`
	if _, err := compile(t, tool.Tool{Parameters: jsontext.Value(schema)}).Accept([]byte(arguments), ann); err != nil {
		t.Error(err)
	}
}
