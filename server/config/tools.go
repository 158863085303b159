package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/httptool"
)

func (l *loader) tools(f *File) (tools []tool.Definer) {
	names, levels := map[string]string{}, map[string]tool.Settings{}
	for i, c := range f.HTTPTools {
		path, faults := index("tools", i), len(l.faults)
		l.claim(names, c.Name, join(path, "name"))
		l.checkSettings(path, c.Settings)
		l.checkParameters(join(path, "parameters"), c.Parameters)
		t, err := httptool.New(c)
		if err == nil && len(l.faults) == faults {
			t, err = l.compile(path, t)
		}
		l.fail(path, err)
		tools, levels[c.Name] = append(tools, t), c.Settings
	}
	for i, p := range f.Prefetch {
		if len(p.Arguments) == 0 {
			f.Prefetch[i].Arguments = jsontext.Value("{}")
		} else if p.Arguments.Kind() != '{' {
			l.fail(join(index("prefetch", i), "arguments"), errNotMap)
		}
		if settings, known := levels[p.Tool]; known && settings.Level != tool.L1 {
			l.fail(join(index("prefetch", i), "tool"), fmt.Errorf("%s is not L1, and only a read may run unasked; remove it here", p.Tool))
		}
	}
	return tools
}

func (l *loader) checkSettings(path string, s tool.Settings) {
	for name, from := range s.Bind {
		if !slices.Contains([]string{"user.name", "user.email", "user.role"}, from) {
			l.fail(join(path, "bind."+name), errors.New("an argument cannot be bound to this; use user.name, user.email or user.role"))
		}
	}
	for name, field := range s.Fields {
		if _, err := currency.ParseISO(field.Currency); err != nil && field.Currency != "" {
			l.fail(join(path, "fields."+name+".currency"), errors.New("this is not an ISO 4217 code; use one such as CNY or USD"))
		}
		field.Currency = strings.ToUpper(field.Currency)
		s.Fields[name] = field
	}
	if s.Undo == nil {
		return
	}
	for name, pointer := range s.Undo.Arguments {
		if at := jsontext.Pointer(pointer); !jsontext.Pointer("/result").Contains(at) && !jsontext.Pointer("/arguments").Contains(at) {
			l.fail(join(path, "undo.arguments."+name), errors.New("this must point into the finished call; write /result/NAME or /arguments/NAME"))
		}
	}
}

func (l *loader) checkParameters(path string, schema jsontext.Value) {
	if len(schema) == 0 {
		return
	}
	if schema.Kind() != '{' || slices.ContainsFunc(tool.Members(schema), func(m tool.Member) bool {
		return m.Name == "type" && tool.Plain(m.Value) != "object"
	}) {
		l.fail(path, errors.New("this must be the JSON Schema of an object; write {type: object, properties: {…}}"))
		return
	}
	l.checkKeywords(path, schema, true)
}

// compile returns the tool with its schema compiled, so that the registry need not do that again.
// It reports a fault in the schema itself, at its line.
func (l *loader) compile(path string, t tool.Tool) (tool.Tool, error) {
	set, err := tool.NewSet("", t)
	if err == nil {
		return *set.All()[0], nil
	}
	invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err)
	if !ok {
		return t, err
	}
	cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err)
	if !ok {
		return t, err
	}
	for len(cause.Causes) > 0 {
		cause = cause.Causes[0]
	}
	path = join(path, "parameters")
	for _, token := range cause.InstanceLocation {
		if i, err := strconv.Atoi(token); err == nil && l.lines[index(path, i)] > 0 {
			path = index(path, i)
		} else {
			path = join(path, token)
		}
	}
	l.fail(path, fmt.Errorf("this is not usable JSON Schema (%s); correct it", cause.ErrorKind.LocalizedString(message.NewPrinter(language.English))))
	return t, nil
}

var (
	holdsSchemas = strings.Fields("items prefixItems additionalProperties unevaluatedProperties propertyNames contains not if then else allOf anyOf oneOf")
	holdsNamed   = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
	keywords     = slices.Concat(holdsSchemas, holdsNamed, strings.Fields(`type enum const format pattern required dependentRequired dependencies
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems additionalItems unevaluatedItems
		minContains maxContains minProperties maxProperties title description default example examples deprecated readOnly writeOnly
		contentMediaType contentEncoding contentSchema $schema $id $ref $anchor $comment $dynamicRef $dynamicAnchor`))
)

// checkKeywords finds what JSON Schema would ignore, leaving a limit unenforced: a mistyped keyword,
// or a parameter that is not under properties. Other unknown keywords are someone's annotations.
func (l *loader) checkKeywords(path string, schema jsontext.Value, root bool) {
	for i, item := range tool.Items(schema) {
		l.checkKeywords(index(path, i), item, false)
	}
	for _, m := range tool.Members(schema) {
		at := join(path, m.Name)
		near := func(keyword string) bool {
			return levenshtein.ComputeDistance(strings.ToLower(m.Name), strings.ToLower(keyword)) <= min(2, len(keyword)/2) ||
				(m.Name == "min" || m.Name == "max") && keyword == m.Name+"imum"
		}
		switch {
		case m.Name == "$ref" && !strings.HasPrefix(tool.Plain(m.Value), "#"):
			l.fail(at, errors.New("a reference cannot leave the schema; write it out, or share it with a YAML anchor"))
		case slices.Contains(holdsSchemas, m.Name):
			l.checkKeywords(at, m.Value, false)
		case slices.Contains(holdsNamed, m.Name):
			for _, named := range tool.Members(m.Value) {
				l.checkKeywords(join(at, named.Name), named.Value, false)
			}
		case slices.Contains(keywords, m.Name) || strings.HasPrefix(m.Name, "x-"):
		case root && m.Value.Kind() == '{' && !slices.ContainsFunc(keywords, near), root && slices.Contains([]string{"string", "number", "integer", "boolean"}, tool.Plain(m.Value)):
			l.fail(at, errors.New("this is not a JSON Schema keyword; a parameter goes under properties, as in properties: {name: {type: string}}"))
		case slices.ContainsFunc(keywords, near):
			l.fail(at, fmt.Errorf("this is not a JSON Schema keyword; did you mean %q? If it is an annotation, start it with x-", keywords[slices.IndexFunc(keywords, near)]))
		}
	}
}
