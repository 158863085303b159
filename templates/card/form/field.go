// Package form draws a form from a JSON Schema. Each field carries its value's JSON as it came, which
// the browser sends back unless the person has changed that field.
package form

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/value"
)

// Spec says what a form edits.
type Spec struct {
	Schema  jsontext.Value
	Display tool.Display
	// Values, with secrets masked, makes the form an edit, in which locked, secret and bound fields
	// are fixed. Without them it starts blank.
	Values jsontext.Value
	Bound  map[string]string
}

// control is how a field is edited.
type control string

const (
	textBox   control = "text"
	textArea  control = "lines"
	numberBox control = "number"
	dateBox   control = "date"
	toggle    control = "switch"
	choice    control = "choice"
	group     control = "object"
	list      control = "list"
	rawJSON   control = "json"
	fixed     control = "fixed"
)

// Beyond these a value is edited as JSON, which keeps large values and recursive schemas cheap.
const (
	maxFields     = 500
	maxItems      = 50
	maxBlankDepth = 4
)

type field struct {
	shape
	control  control
	name     string
	path     string
	label    string
	display  tool.Field
	raw      jsontext.Value // nil if absent
	text     string         // what the control starts with
	optional bool
	item     bool // of a list
	money    *tool.Money
	children []*field
	blank    *field // a list's new item
}

type builder struct {
	Spec
	resolver
	language string
	fields   int
}

func build(spec Spec, language string) *field {
	b := builder{Spec: spec, language: language, resolver: resolver{root: spec.Schema, targets: map[string]jsontext.Value{}}}
	root := &field{raw: spec.Values, shape: b.shapeOf([]jsontext.Value{spec.Schema}), control: group}
	members := len(tool.Members(root.raw))
	freeForm := len(root.properties)+members == 0 && (root.union || child(spec.Schema, "properties") == nil && child(spec.Schema, "additionalProperties").Kind() != 'f')
	if freeForm || members > maxFields {
		root.control, root.text = rawJSON, cmp.Or(value.Indent(root.raw), "{}")
	} else {
		b.addMembers(root, 0)
	}
	return root
}

// fill chooses a field's control. Depth counts the levels above it that have no value yet.
func (b *builder) fill(f *field, schemas []jsontext.Value, depth int) *field {
	b.fields++
	f.shape = b.shapeOf(schemas)
	f.nullable = f.nullable || f.raw.Kind() == 'n'
	if !f.item {
		f.label = cmp.Or(f.display.Label.In(b.language), f.title, f.name)
	}
	f.help = cmp.Or(f.display.Help.In(b.language), f.help)
	if f.filled() {
		f.text = tool.Plain(f.raw)
	} else {
		depth++
	}
	f.control = f.suitedControl()
	tooLarge := b.fields > maxFields || depth > maxBlankDepth || len(tool.Items(f.raw)) > maxItems || len(tool.Members(f.raw)) > maxItems
	switch {
	case b.Values != nil && (f.display.Locked || f.display.Secret || b.Bound[f.path] != ""):
		f.control = fixed
	case f.control == rawJSON || tooLarge && (f.control == group || f.control == list):
		if f.control = rawJSON; f.filled() {
			f.text = value.Indent(f.raw)
		}
	case f.control == group:
		b.addMembers(f, depth)
	case f.control == list:
		for _, item := range tool.Items(f.raw) {
			f.children = append(f.children, b.fill(f.newItem(item), f.items, depth))
		}
		f.blank = b.fill(f.newItem(nil), f.items, depth)
	case f.control == numberBox || f.control == textBox:
		f.editAsMoney()
	}
	return f
}

func (f *field) newItem(raw jsontext.Value) *field {
	return &field{path: f.path, display: f.display, label: f.label, raw: raw, item: true}
}

// addMembers lists the members that are there, in their order, and then those that could be.
func (b *builder) addMembers(f *field, depth int) {
	members := tool.Members(f.raw)
	for _, p := range f.properties {
		if !slices.ContainsFunc(members, func(m tool.Member) bool { return m.Name == p.name }) {
			members = append(members, tool.Member{Name: p.name})
		}
	}
	for _, m := range members {
		path := value.Path(f.path, m.Name)
		member := &field{name: m.Name, path: path, raw: m.Value, display: b.Display.Field(path, m.Name), optional: !slices.Contains(f.required, m.Name)}
		var schemas []jsontext.Value
		if p := f.property(m.Name); p != nil {
			schemas = p.schemas
		}
		if b.fill(member, schemas, depth); member.control != fixed || member.raw != nil {
			f.children = append(f.children, member)
		}
	}
}

func (f *field) filled() bool { return f.raw != nil && f.raw.Kind() != 'n' }

var typeOfKind = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "boolean", 'f': "boolean", '{': "object", '[': "array"}

func (f *field) suitedControl() control {
	has := typeOfKind[f.raw.Kind()]
	wants := has
	switch {
	case len(f.options) > 0 && (has == "" || slices.ContainsFunc(f.options, f.holds)):
		return choice
	case len(f.properties) > 0 && (has == "object" || has == "" && len(f.types) < 2):
		return group
	case f.union || len(f.types) > 1:
		return rawJSON
	case len(f.types) == 1:
		wants = strings.Replace(f.types[0], "integer", "number", 1)
	}
	switch {
	case has != "" && has != wants:
		return rawJSON
	case wants == "string":
		return f.textControl()
	case wants == "number":
		return numberBox
	case wants == "boolean":
		return toggle
	case wants == "array" && len(f.items) > 0:
		return list
	}
	return rawJSON
}

func (f *field) holds(o option) bool { return bytes.Equal(o.raw, f.raw) }

func (f *field) textControl() control {
	const line = 80
	day, err := time.Parse(time.DateOnly, f.text)
	switch {
	case f.display.Secret:
		return textBox
	case f.format == "date" && (!f.filled() || err == nil && day.Year() > 0):
		return dateBox
	case f.display.Multiline || f.long || len(f.text) > line || strings.ContainsAny(f.text, "\r\n"):
		return textArea
	}
	return textBox
}

func (f *field) editAsMoney() {
	money, ok := f.display.Money()
	if major, isAmount := money.Major(f.text); ok && (isAmount || !f.filled()) {
		f.money, f.text = &money, major
	}
}

// state is "value", "null" or "absent". A required field that is blank waits for its value.
func (f *field) state() string {
	switch {
	case f.raw == nil && f.optional:
		return "absent"
	case f.raw.Kind() == 'n':
		return "null"
	}
	return "value"
}
