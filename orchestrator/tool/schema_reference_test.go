package tool_test

import (
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestSchemasReferOnlyToThemselves(t *testing.T) {
	for _, reference := range []string{"other.json", "file:///schema.json", "https://example.invalid/schema.json"} {
		if _, err := tool.CompileSchema([]byte(`{"properties":{"a":{"$ref":"` + reference + `"}}}`)); err == nil {
			t.Errorf("a reference to %s compiled", reference)
		}
	}
}
