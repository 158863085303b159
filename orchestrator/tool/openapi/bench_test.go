package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
)

// denseDocument has schemas that all lead to each other.
func denseDocument(operations, kinds int) string {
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
	return fmt.Sprintf(`{"openapi":"3.0.3","paths":{%s},"components":{"schemas":{%s}}}`, strings.Join(paths, ","), strings.Join(schemas, ","))
}

func BenchmarkLoadDenseDocument(b *testing.B) {
	for _, operations := range []int{700, 7000} {
		b.Run(fmt.Sprint(operations), func(b *testing.B) {
			c := openapi.Config{Spec: write(b, denseDocument(operations, 60)), BaseURL: "http://127.0.0.1"}
			for b.Loop() {
				if tools, health := open(b, c); len(tools.All()) != operations {
					b.Fatal(health.Err, health.Notes)
				}
			}
		})
	}
}
