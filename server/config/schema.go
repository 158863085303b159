package config

import (
	_ "embed"
	"path"
	"reflect"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Template is a commented configuration to start from. It loads as it is.
//
//go:embed template.yaml
var Template string

// Schema returns the JSON Schema of a configuration file, for editors.
func Schema() []byte {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", RequiredFromJSONSchemaTags: true, Anonymous: true, ExpandedStruct: true,
		Mapper: writtenAs,
		Namer: func(t reflect.Type) string {
			if t.Name() == "Config" {
				return path.Base(t.PkgPath())
			}
			return t.Name()
		},
	}
	schema := reflector.Reflect(&File{})
	schema.Title = "Countersign configuration"
	schema.PatternProperties = map[string]*jsonschema.Schema{`^(x-|\$schema$)`: jsonschema.TrueSchema}
	text := tool.JSON(schema)
	_ = text.Indent(jsontext.WithIndent("  ")) // it is valid JSON
	return append(text, '\n')
}

// writtenAs describes the types that a file spells differently from their Go form.
func writtenAs(t reflect.Type) *jsonschema.Schema {
	text := &jsonschema.Schema{Type: "string"}
	switch t {
	case reflect.TypeFor[time.Duration](), reflect.TypeFor[Network]():
		return text
	case reflect.TypeFor[jsontext.Value]():
		return &jsonschema.Schema{Type: "object"}
	case reflect.TypeFor[tool.Text]():
		byLanguage := &jsonschema.Schema{Type: "object", AdditionalProperties: text, PropertyNames: &jsonschema.Schema{Enum: choices(languages...)}}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{text, byLanguage}}
	case reflect.TypeFor[policy.Level]():
		return &jsonschema.Schema{Enum: choices(policy.L1, policy.L2, policy.L3)}
	case reflect.TypeFor[policy.Role]():
		return &jsonschema.Schema{Enum: choices(policy.Roles...)}
	}
	return nil
}

func choices[T any](values ...T) (all []any) {
	for _, value := range values {
		all = append(all, value)
	}
	return all
}
