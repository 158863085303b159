package tool

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// branches lists the schemas that a value may have to fit besides s.
func branches(s *jsonschema.Schema) []*jsonschema.Schema {
	all := slices.Concat(s.AllOf, s.AnyOf, s.OneOf)
	for _, branch := range [...]*jsonschema.Schema{s.Ref, s.RecursiveRef, s.If, s.Then, s.Else} {
		if branch != nil {
			all = append(all, branch)
		}
	}
	for _, dependent := range s.DependentSchemas {
		all = append(all, dependent)
	}
	for _, dependency := range s.Dependencies {
		if dependent, ok := dependency.(*jsonschema.Schema); ok {
			all = append(all, dependent)
		}
	}
	if s.DynamicRef != nil {
		all = append(all, s.DynamicRef.Ref)
	}
	return all
}

// eachMemberSchema visits the schemas that s has for one member of an object.
func eachMemberSchema(s *jsonschema.Schema, name string, visit func(*jsonschema.Schema)) {
	property, described := s.Properties[name]
	if described {
		visit(property)
	}
	for pattern, property := range s.PatternProperties {
		if pattern.MatchString(name) {
			described = true
			visit(property)
		}
	}
	if rest, ok := s.AdditionalProperties.(*jsonschema.Schema); ok && !described {
		visit(rest)
	}
}

// itemSchema is the schema that s has for one item of a list, or nil.
func itemSchema(s *jsonschema.Schema, i int) *jsonschema.Schema {
	tuple, rest := s.PrefixItems, s.Items2020
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		rest = items
	case []*jsonschema.Schema:
		tuple = items
		rest, _ = s.AdditionalItems.(*jsonschema.Schema)
	}
	if i < len(tuple) {
		return tuple[i]
	}
	return rest
}
