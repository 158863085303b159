package form

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// shape is what a schema says about how to edit a value. Whether a value fits is the gate's business.
type shape struct {
	types       []string // without "null"
	nullable    bool
	union       bool // there are alternatives that no one control covers
	title, help string
	format      string
	long        bool // may hold more than a line's worth
	standard    jsontext.Value
	options     []option
	properties  []property
	required    []string
	items       []jsontext.Value
}

type option struct {
	raw   jsontext.Value
	title string
}

// property is a member with every schema that describes it.
type property struct {
	name    string
	schemas []jsontext.Value
}

// resolver flattens the schemas of one document.
type resolver struct {
	root    jsontext.Value
	targets map[string]jsontext.Value
	steps   int // left for the current shape, so that references that loop or fan out end
}

func (r *resolver) shapeOf(schemas []jsontext.Value) (s shape) {
	r.steps = 500
	for _, schema := range schemas {
		r.merge(&s, schema)
	}
	return s
}

func (r *resolver) merge(s *shape, schema jsontext.Value) {
	if r.steps--; r.steps < 0 {
		s.union = true
		return
	}
	members := tool.Members(schema)
	// What is referred to goes first, so that the keywords beside the reference win.
	for _, m := range members {
		switch m.Name {
		case "$ref":
			r.merge(s, r.target(tool.Plain(m.Value)))
		case "allOf":
			for _, part := range tool.Items(m.Value) {
				r.merge(s, part)
			}
		case "anyOf", "oneOf":
			r.mergeAlternatives(s, tool.Items(m.Value))
		}
	}
	for _, m := range members {
		s.take(m.Name, m.Value)
	}
}

// mergeAlternatives understands "this or null" and a list of constants.
func (r *resolver) mergeAlternatives(s *shape, alternatives []jsontext.Value) {
	var others []jsontext.Value
	var options []option
	constants := true
	for _, alternative := range alternatives {
		var a shape
		r.merge(&a, alternative)
		s.nullable = s.nullable || a.nullable
		if a.nullable && len(a.types)+len(a.options)+len(a.properties) == 0 && !a.union {
			continue
		}
		if len(a.options) == 1 {
			a.options[0].title = a.title
		}
		others, options, constants = append(others, alternative), append(options, a.options...), constants && len(a.options) > 0
	}
	switch {
	case len(others) == 1:
		r.merge(s, others[0])
	case constants:
		s.options = options
	default:
		s.union = true
	}
}

func (r *resolver) target(ref string) jsontext.Value {
	target, known := r.targets[ref]
	if pointer, err := url.PathUnescape(ref); !known && err == nil && (ref == "#" || strings.HasPrefix(ref, "#/")) {
		target = r.root
		for token := range jsontext.Pointer(pointer[1:]).Tokens() {
			target = child(target, token)
		}
		r.targets[ref] = target
	}
	return target
}

func child(parent jsontext.Value, token string) jsontext.Value {
	for _, m := range tool.Members(parent) {
		if m.Name == token {
			return m.Value
		}
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 {
		if items := tool.Items(parent); i < len(items) {
			return items[i]
		}
	}
	return nil
}

func (s *shape) take(keyword string, v jsontext.Value) {
	switch keyword {
	case "type":
		names := texts(v)
		s.nullable = s.nullable || slices.Contains(names, "null")
		s.types = slices.DeleteFunc(names, func(name string) bool { return name == "null" })
	case "title":
		s.title = tool.Plain(v)
	case "description":
		s.help = tool.Plain(v)
	case "format":
		s.format = tool.Plain(v)
	case "maxLength":
		s.long = len(v) > len("999")
	case "default":
		s.standard = v
	case "const":
		s.offer([]jsontext.Value{v})
	case "enum":
		s.offer(tool.Items(v))
	case "required":
		s.required = append(s.required, texts(v)...)
	case "items":
		s.items, s.union = append(s.items, v), s.union || v.Kind() == '['
	case "prefixItems":
		s.union = true
	case "properties":
		for _, m := range tool.Members(v) {
			if p := s.property(m.Name); p != nil {
				p.schemas = append(p.schemas, m.Value)
			} else {
				s.properties = append(s.properties, property{m.Name, []jsontext.Value{m.Value}})
			}
		}
	}
}

func (s *shape) offer(values []jsontext.Value) {
	s.options = nil
	for _, v := range values {
		if v.Kind() == 'n' {
			s.nullable = true
		} else {
			s.options = append(s.options, option{raw: v})
		}
	}
}

func (s *shape) property(name string) *property {
	if i := slices.IndexFunc(s.properties, func(p property) bool { return p.name == name }); i >= 0 {
		return &s.properties[i]
	}
	return nil
}

// texts reads a string or a list of them.
func texts(v jsontext.Value) (all []string) {
	if v.Kind() == '"' {
		return []string{tool.Plain(v)}
	}
	for _, item := range tool.Items(v) {
		all = append(all, tool.Plain(item))
	}
	return all
}
