package openai

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// maxInlinedBytes bounds what references add to one schema; they can multiply at every level.
const maxInlinedBytes = 48 << 10

var (
	basicKeywords = []string{"type", "description", "required", "enum", "minimum", "maximum"}
	otherKeywords = []string{"title", "default", "examples", "format", "uniqueItems", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
	sizeKeywords  = []string{"minLength", "maxLength", "minItems", "maxItems"}
)

// llama.cpp compiles the tools' schemas to one grammar, which binds the model. It reads {} as "an
// object", and fails on many patterns and on sizes from 2,000.
const (
	anyValue       = `{"description":"Any JSON value."}`
	maxGrammarSize = 1000
)

// simplifier rewrites a schema in the keywords that providers take. The result only guides the
// model and may allow more than the original, against which arguments are still validated.
type simplifier struct {
	root    jsontext.Value
	bare    bool
	targets map[string]jsontext.Value
	inside  []string // the references being inlined
	room    int      // how many more bytes may be inlined
}

func simplify(schema jsontext.Value, known quirks) jsontext.Value {
	bare, given := known.has(bareSchemas), object(tool.Members(schema))
	s := simplifier{root: schema, bare: bare, targets: map[string]jsontext.Value{}, inside: []string{"#"}, room: maxInlinedBytes}
	if known.has(leanSchemas) {
		s.room = min(s.room, len(given.get("$defs"))+len(given.get("definitions"))) // what dropping them frees
	}
	root := s.schema(schema)
	flatten(&root)
	root.take("enum")
	root.set("type", jsontext.Value(`"object"`))
	// Providers want properties here. To llama.cpp, an empty list alone means that there are no arguments.
	if !bare && root.get("properties") == nil && given.get("additionalProperties") == nil {
		root.setDefault("additionalProperties", "true")
	}
	root.setDefault("properties", "{}")
	return tool.Object(root)
}

func (s *simplifier) schema(value jsontext.Value) (out object) {
	in := object(tool.Members(value))
	for _, m := range in {
		switch {
		case m.Name == "properties":
			out.set(m.Name, s.properties(m.Value))
		case m.Name == "items" && m.Value.Kind() == '{':
			out.set(m.Name, s.part(m.Value))
		case m.Value.Kind() == '[' && (m.Name == "items" || m.Name == "prefixItems"):
			out.set("items", tool.Object(object{{Name: "anyOf", Value: s.choices(m.Value)}}))
		case m.Name == "anyOf" || m.Name == "oneOf":
			out.set("anyOf", s.choices(m.Value))
		case m.Name == "const":
			out.set("enum", marshal([]jsontext.Value{m.Value}))
		case m.Name == "additionalProperties":
			// Beside named properties it says little. Without them it is all that describes a map.
			if !s.bare && string(m.Value) != "false" && len(tool.Members(in.get("properties"))) == 0 {
				out.set(m.Name, s.part(m.Value))
			}
		case slices.Contains(sizeKeywords, m.Name):
			if size, err := strconv.Atoi(string(m.Value)); !s.bare && err == nil && size <= maxGrammarSize {
				out.set(m.Name, m.Value)
			}
		case slices.Contains(basicKeywords, m.Name), !s.bare && slices.Contains(otherKeywords, m.Name):
			out.set(m.Name, m.Value)
		}
	}
	if reference := in.get("$ref"); reference != nil {
		merge(&out, s.inline(tool.Plain(reference)))
	}
	for _, part := range tool.Items(in.get("allOf")) {
		merge(&out, s.schema(part))
	}
	if pattern := in.get("pattern"); pattern != nil {
		describe(&out, "Must match "+textOf(pattern))
	}
	if in.get("const").Kind() == '"' {
		out.setDefault("type", `"string"`)
	}
	if s.bare {
		narrow(&out)
	}
	if bytes.Contains(out.get("type"), []byte(`"array"`)) {
		out.setDefault("items", anyValue)
	}
	return out
}

// part rewrites a schema that stands inside another.
func (s *simplifier) part(value jsontext.Value) jsontext.Value {
	if out := s.schema(value); len(out) > 0 {
		return tool.Object(out)
	}
	return jsontext.Value(anyValue)
}

func describe(schema *object, more string) {
	schema.set("description", tool.String(strings.TrimSpace(textOf(schema.get("description"))+" "+more)))
}

func (s *simplifier) properties(value jsontext.Value) jsontext.Value {
	properties := slices.DeleteFunc(tool.Members(value), func(p tool.Member) bool { return string(p.Value) == "false" })
	for i, p := range properties {
		properties[i].Value = s.part(p.Value)
	}
	return tool.Object(properties)
}

func (s *simplifier) choices(value jsontext.Value) jsontext.Value {
	choices := tool.Items(value)
	for i, choice := range choices {
		choices[i] = s.part(choice)
	}
	return marshal(choices)
}

// inline returns what a reference names, or just its type where it recurs or no room is left.
func (s *simplifier) inline(reference string) object {
	target, known := s.targets[reference]
	if !known {
		target = resolve(s.root, reference)
		s.targets[reference] = target
	}
	if slices.Contains(s.inside, reference) || s.room < 0 {
		return s.schema(tool.Object(slices.DeleteFunc(tool.Members(target), func(m tool.Member) bool { return m.Name != "type" })))
	}
	s.room -= len(target)
	s.inside = append(s.inside, reference)
	defer func() { s.inside = s.inside[:len(s.inside)-1] }()
	return s.schema(target)
}

func resolve(root jsontext.Value, reference string) jsontext.Value {
	address, err := url.Parse(reference)
	if err != nil || !strings.HasPrefix(reference, "#") || !jsontext.Pointer(address.Fragment).IsValid() {
		return nil
	}
	for token := range jsontext.Pointer(address.Fragment).Tokens() {
		items := tool.Items(root)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(items) {
			root = items[i]
		} else {
			root = object(tool.Members(root)).get(token)
		}
	}
	return root
}

// merge adds another schema that must also hold. Where both speak, the first is kept.
func merge(into *object, other object) {
	for _, m := range other {
		switch own := into.get(m.Name); {
		case own == nil:
			into.set(m.Name, m.Value)
		case m.Name == "properties":
			properties := object(tool.Members(own))
			for _, p := range tool.Members(m.Value) {
				property := object(tool.Members(properties.get(p.Name)))
				merge(&property, tool.Members(p.Value))
				properties.set(p.Name, tool.Object(property))
			}
			into.set(m.Name, tool.Object(properties))
		case m.Name == "required":
			into.set(m.Name, marshal(union(tool.Items(own), tool.Items(m.Value)...)))
		}
	}
}

// flatten replaces a root's choices, which providers refuse, by all of their properties and the
// requirements that they share.
func flatten(root *object) {
	var properties object
	var shared []jsontext.Value
	forms := map[string][]jsontext.Value{}
	for i, value := range tool.Items(root.take("anyOf")) {
		choice := object(tool.Members(value))
		flatten(&choice)
		for _, p := range tool.Members(choice.get("properties")) {
			if forms[p.Name] = union(forms[p.Name], p.Value); len(forms[p.Name]) > 1 {
				p.Value = tool.Object(object{{Name: "anyOf", Value: marshal(forms[p.Name])}})
			}
			properties.set(p.Name, p.Value)
		}
		required := tool.Items(choice.get("required"))
		if i == 0 {
			shared = required
		} else {
			shared = slices.DeleteFunc(shared, func(name jsontext.Value) bool { return !holds(required, name) })
		}
	}
	if len(properties) > 0 {
		merge(root, object{{Name: "properties", Value: tool.Object(properties)}})
	}
	if len(shared) > 0 {
		merge(root, object{{Name: "required", Value: marshal(shared)}})
	}
}

// narrow fits one schema to the strictest providers: one type, enums of strings, properties on objects.
func narrow(schema *object) {
	for _, name := range tool.Items(schema.get("type")) {
		if string(name) != `"null"` {
			schema.set("type", name)
			break
		}
	}
	if slices.ContainsFunc(tool.Items(schema.get("enum")), func(v jsontext.Value) bool { return v.Kind() != '"' }) {
		describe(schema, "One of "+string(schema.take("enum"))+".")
	}
	if string(schema.get("type")) == `"object"` {
		schema.setDefault("properties", "{}")
	}
}

func holds(values []jsontext.Value, value jsontext.Value) bool {
	return slices.ContainsFunc(values, func(v jsontext.Value) bool { return bytes.Equal(v, value) })
}

func union(values []jsontext.Value, more ...jsontext.Value) []jsontext.Value {
	for _, value := range more {
		if !holds(values, value) {
			values = append(values, value)
		}
	}
	return values
}
