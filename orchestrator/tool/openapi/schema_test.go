package openapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/openapi"
)

// posting makes the tool of an operation whose body is the schema Body.
func posting(t *testing.T, schemas string) *tool.Tool {
	t.Helper()
	text := `openapi: 3.0.3
paths: {/a: {post: {requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Body'}}}}}}}
components:
 schemas:` + strings.ReplaceAll(schemas, "'@", "'#/components/schemas/")
	tools, health := open(t, openapi.Config{Spec: write(t, text), BaseURL: "http://127.0.0.1"})
	if tools.Get("x_post_a") == nil {
		t.Fatalf("got %+v", health)
	}
	return tools.Get("x_post_a")
}

// inBothForms gives a body some properties, once by themselves and once beside a circle of
// references, which keeps any from being written out.
func inBothForms(t *testing.T, properties, schemas string, test func(*testing.T, *tool.Tool)) {
	for name, more := range map[string]string{"written out": "", "shared": ", circle: {$ref: '@Ping'}"} {
		t.Run(name, func(t *testing.T) {
			test(t, posting(t, `
  Ping: {properties: {pong: {$ref: '@Pong'}}}
  Pong: {properties: {ping: {$ref: '@Ping'}}}
  Body: {properties: {`+properties+more+"}}"+schemas))
		})
	}
}

func accepts(t *testing.T, made *tool.Tool, want map[string]bool) {
	t.Helper()
	for arguments, accepted := range want {
		if _, err := made.Accept([]byte(arguments), policy.User{}); (err == nil) != accepted {
			t.Errorf("%s: got %v from %s", arguments, err, made.Parameters)
		}
	}
}

func TestAParentMayListItsChildren(t *testing.T) {
	inBothForms(t, "pet: {$ref: '@Pet'}, cat: {$ref: '@Cat'}", `
  Pet: {required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind}, oneOf: [{$ref: '@Cat'}, {$ref: '@Dog'}]}
  Cat: {allOf: [{$ref: '@Pet'}, {required: [lives], properties: {lives: {type: integer}}}]}
  Dog: {allOf: [{$ref: '@Pet'}, {required: [barks], properties: {barks: {type: boolean}}}]}`, func(t *testing.T, made *tool.Tool) {
		accepts(t, made, map[string]bool{
			`{"pet":{"kind":"Cat","lives":9}}`: true, `{"pet":{"kind":"Dog","barks":true}}`: true, `{"cat":{"kind":"Cat","lives":9}}`: true,
			`{"pet":{"kind":"Cat"}}`: false, `{"pet":{"lives":9}}`: false, `{"cat":{"kind":"Dog","barks":true}}`: false,
		})
	})
}

func TestANullableReferenceTakesNull(t *testing.T) {
	inBothForms(t, "first: {$ref: '@Link'}", `
  Link: {type: object, properties: {next: {nullable: true, allOf: [{$ref: '@Link'}]}}}`, func(t *testing.T, made *tool.Tool) {
		accepts(t, made, map[string]bool{`{"first":{"next":{"next":null}}}`: true, `{"first":{"next":1}}`: false, `{"first":null}`: false})
	})
}

func TestPasswordsAreSecretAtAnyDepth(t *testing.T) {
	inBothForms(t, "users: {items: {$ref: '@User'}}, pin: {$ref: '@Password'}", `
  Password: {type: string, format: password}
  User: {properties: {name: {type: string}, login: {properties: {word: {$ref: '@Password'}}}}}`, func(t *testing.T, made *tool.Tool) {
		got := made.Display.Mask([]byte(`{"pin":"1","users":[{"name":"ann","word":"shown","login":{"word":"2"}}]}`))
		if want := fmt.Sprintf(`{"pin":%q,"users":[{"name":"ann","word":"shown","login":{"word":%[1]q}}]}`, tool.Masked); string(got) != want {
			t.Errorf("got %s", got)
		}
	})
}

func TestDefinitionsKeepTheirNamesApart(t *testing.T) {
	inBothForms(t, "a: {$ref: '@订单'}, b: {$ref: '@客户'}", `
  订单: {items: {type: integer}}
  客户: {items: {type: string}}`, func(t *testing.T, made *tool.Tool) {
		accepts(t, made, map[string]bool{`{"a":[1],"b":["x"]}`: true, `{"a":["x"]}`: false, `{"b":[1]}`: false})
	})
}

func TestASmallSchemaIsWrittenOut(t *testing.T) {
	made := posting(t, `
  Body: {properties: {from: {$ref: '@Place'}, to: {$ref: '@Place'}}}
  Place: {properties: {city: {$ref: '@City'}}}
  City: {type: string}`)
	if strings.Contains(string(made.Parameters), "$") {
		t.Errorf("got %s", made.Parameters)
	}
}

// Allocations stand in for time, which a busy machine would blur.
func TestASchemaIsConvertedOnceForAllOperations(t *testing.T) {
	allocations := func(operations int) float64 {
		source, _ := openapi.New("x", openapi.Config{Spec: write(t, denseDocument(operations, 200)), BaseURL: "http://127.0.0.1"})
		return testing.AllocsPerRun(1, func() {
			source.Open(t.Context(), func(r tool.Report) {
				if len(r.Tools) != operations {
					t.Fatal(r.Notes)
				}
			})
		})
	}
	if few, many := allocations(5), allocations(50); many > 2*few {
		t.Errorf("5 operations on the same schemas took %v allocations, and 50 took %v", few, many)
	}
}
