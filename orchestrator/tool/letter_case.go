package tool

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// miscased finds keys that differ from a declared one only by case. A backend that ignores case
// would act on a value that the schema and the rules never saw.
func miscased(problems Problems, schemas []*jsonschema.Schema, value any, at jsontext.Pointer) Problems {
	switch v := value.(type) {
	case map[string]any:
		schemas = withBranches(schemas)
		for name, member := range v {
			inner, declared := memberSchemas(schemas, name)
			if declared != name && declared != "" {
				problems = append(problems, Problem{Pointer: string(at.AppendToken(name)), Message: fmt.Sprintf("must be spelled %q", declared)})
			} else if holdsMembers(member) {
				problems = miscased(problems, inner, member, at.AppendToken(name))
			}
		}
	case []any:
		schemas = withBranches(schemas)
		for i, item := range v {
			if holdsMembers(item) {
				problems = miscased(problems, itemSchemas(schemas, i), item, at.AppendToken(strconv.Itoa(i)))
			}
		}
	}
	return problems
}

func holdsMembers(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// withBranches adds every schema that may apply to the same value.
func withBranches(roots []*jsonschema.Schema) (all []*jsonschema.Schema) {
	var add func(...*jsonschema.Schema)
	add = func(schemas ...*jsonschema.Schema) {
		for _, s := range schemas {
			if s == nil || slices.Contains(all, s) {
				continue
			}
			all = append(all, s)
			add(branches(s)...)
		}
	}
	add(roots...)
	return all
}

// memberSchemas returns the schemas of a member, and its name as declared, if it is in any case.
func memberSchemas(schemas []*jsonschema.Schema, name string) (inner []*jsonschema.Schema, declared string) {
	for _, s := range schemas {
		eachMemberSchema(s, name, func(member *jsonschema.Schema) { inner = append(inner, member) })
		if s.Properties[name] != nil {
			declared = name
			continue
		}
		for other := range s.Properties {
			if declared == "" && strings.EqualFold(other, name) {
				declared = other
			}
		}
		for _, other := range s.Required {
			if other == name || declared == "" && strings.EqualFold(other, name) {
				declared = other
			}
		}
	}
	return inner, declared
}

func itemSchemas(schemas []*jsonschema.Schema, i int) (inner []*jsonschema.Schema) {
	for _, s := range schemas {
		inner = append(inner, itemSchema(s, i))
	}
	return inner
}
