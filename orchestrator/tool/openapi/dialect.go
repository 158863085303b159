package openapi

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/internal/document"
)

// typeNames holds JSON Schema's own types, and what generators write in their place.
var typeNames = map[string]string{
	"string": "string", "number": "number", "integer": "integer", "boolean": "boolean", "array": "array", "object": "object", "null": "null",
	"file": "string", "int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean",
}

// unquoted lists the keywords that take a number or a boolean.
var unquoted = strings.Fields(`multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
	minItems maxItems uniqueItems minProperties maxProperties`)

// modernize rewrites what OpenAPI, or a careless generator, spells differently from JSON Schema 2020-12.
func (c *converter) modernize(schema *node) {
	modernizeType(schema)
	if ref := schema.Get("$ref"); ref != nil && nullable(schema) && schema.Get("anyOf") == nil {
		set(schema, "anyOf", array(object("$ref", ref), object("type", text("null"))))
		set(schema, "$ref", nil)
	}
	for i, m := range schema.Members {
		if m.Value.Is(document.String) && slices.Contains(unquoted, m.Key) {
			schema.Members[i].Value = document.Scalar(m.Value.Text, m.Line)
		}
	}
	for _, pair := range [][2]string{{"minimum", "exclusiveMinimum"}, {"maximum", "exclusiveMaximum"}} {
		limit, exclusive := pair[0], pair[1]
		if flag := schema.Get(exclusive); flag.Is(document.Bool) && flag.True() {
			set(schema, exclusive, schema.Get(limit))
			set(schema, limit, nil)
		} else if flag.Is(document.Bool) {
			set(schema, exclusive, nil)
		}
	}
	// A discriminator picks the alternative, so a value may well fit several.
	if schema.Get("discriminator") != nil && schema.Get("anyOf") == nil {
		set(schema, "anyOf", schema.Get("oneOf"))
		set(schema, "oneOf", nil)
	}
	if pattern := schema.Get("pattern").String(); pattern != "" {
		if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
			c.advise("the pattern %q is left for the server to check, since Go's regular expressions cannot", pattern)
			set(schema, "pattern", nil)
		}
	}
	schema.Members = slices.DeleteFunc(schema.Members, func(m document.Member) bool {
		empty := m.Value.Is(document.List) && len(m.Value.Items) == 0 && m.Key != "default" && m.Key != "const"
		return empty || slices.Contains([]string{"readOnly", "nullable", "x-nullable", "discriminator"}, m.Key)
	})
	for _, key := range []string{"title", "description", "pattern", "format"} {
		if value := schema.Get(key); value != nil && !value.Is(document.String) {
			set(schema, key, text(value.String()))
		}
	}
}

func nullable(schema *node) bool {
	return schema.Get("nullable").True() || schema.Get("x-nullable").True()
}

func modernizeType(schema *node) {
	if schema.Get("type") == nil && schema.Get("enum") == nil {
		return
	}
	var types []*node
	for _, name := range append(schema.Get("type").Strings(), schema.Get("type").String()) {
		if name == "file" {
			set(schema, "format", text("binary"))
		}
		if known := typeNames[strings.ToLower(name)]; known != "" {
			types = append(types, text(known))
		}
	}
	choices := slices.Clone(schema.Get("enum").List())
	for i, choice := range choices {
		// YAML reads an unquoted 1 or true among strings as something else.
		if len(types) == 1 && types[0].Text == "string" && (choice.Is(document.Number) || choice.Is(document.Bool)) {
			choices[i] = text(choice.Text)
		}
	}
	null := func(n *node) bool { return n.Is(document.Null) }
	if nullable(schema) {
		if len(types) == 1 && types[0].Text != "null" {
			types = append(types, text("null"))
		}
		if len(choices) > 0 && !slices.ContainsFunc(choices, null) {
			choices = append(choices, &node{})
		}
	}
	set(schema, "enum", array(choices...))
	if len(types) == 1 {
		set(schema, "type", types[0])
	} else {
		set(schema, "type", array(types...))
	}
}
