package openapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
)

// BenchmarkLoadDenseDocument loads 700 operations whose schemas all lead to each other.
func BenchmarkLoadDenseDocument(b *testing.B) {
	const operations, kinds = 700, 60
	var paths, schemas []string
	for i := range operations {
		paths = append(paths, fmt.Sprintf(`"/p%d":{"post":{"parameters":[{"name":"q%[1]d","in":"query"}],
			"requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/S%d"}}}}}}`, i, i%kinds))
	}
	for i := range kinds {
		var properties []string
		for j := range 4 {
			properties = append(properties, fmt.Sprintf(`"text%d":{"type":"string","description":"Some text."},"link%[1]d":{"$ref":"#/components/schemas/S%d"}`, j, (i*7+j+1)%kinds))
		}
		schemas = append(schemas, fmt.Sprintf(`"S%d":{"type":"object","properties":{%s}}`, i, strings.Join(properties, ",")))
	}
	file := filepath.Join(b.TempDir(), "dense.json")
	text := fmt.Appendf(nil, `{"openapi":"3.0.3","paths":{%s},"components":{"schemas":{%s}}}`, strings.Join(paths, ","), strings.Join(schemas, ","))
	if err := os.WriteFile(file, text, 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		source, _ := openapi.New("dense", openapi.Config{Spec: file, BaseURL: "http://127.0.0.1:9002"})
		var registry tool.Registry
		if registry.Open(b.Context(), "dense", source); len(registry.Tools().All()) != operations {
			b.Fatal(registry.Health()[0].Notes)
		}
	}
}
