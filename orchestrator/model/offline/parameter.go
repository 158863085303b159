package offline

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// parameter is what a tool says about one of its arguments.
type parameter struct {
	name    string
	schema  jsontext.Value // nil if the tool does not declare it
	kind    string         // the schema's type
	field   tool.Field
	choices map[string]jsontext.Value // by each lower-case way to say one
}

func parameterOf(t *tool.Tool, name string) parameter {
	p := parameter{
		name: name, schema: member(member(t.Offered(), "properties"), name),
		field: t.Display.Field(name, name), choices: map[string]jsontext.Value{},
	}
	kinds := member(p.schema, "type")
	p.kind = tool.Plain(kinds)
	for _, kind := range tool.Items(kinds) {
		if tool.Plain(kind) != "null" {
			p.kind = tool.Plain(kind)
		}
	}
	for _, choice := range tool.Items(member(p.schema, "enum")) {
		for _, wording := range append(slices.Collect(maps.Values(p.field.Choices[tool.Plain(choice)])), tool.Plain(choice)) {
			p.choices[strings.ToLower(narrow(wording))] = choice
		}
	}
	return p
}

func (p parameter) numeric() bool  { return p.kind == "integer" || p.kind == "number" }
func (p parameter) freeText() bool { return !p.numeric() && len(p.choices) == 0 }

const (
	digits     = `-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?`
	signBefore = `(?:\p{Sc}|cny|rmb)?\s*`
	signAfter  = `(?:\s*(?:\p{Sc}|yuan|cny|rmb|元|块钱|块))?`
)

var number = regexp.MustCompile(`(?i)^#?` + signBefore + `(` + digits + `)` + signAfter + `$`)

func (p parameter) pattern() string {
	switch {
	case len(p.choices) > 0:
		wordings := slices.Sorted(maps.Keys(p.choices))
		for i, wording := range wordings {
			wordings[i] = regexp.QuoteMeta(wording)
		}
		return strings.Join(wordings, "|")
	case p.kind == "number" || p.numeric() && p.field.Currency != "" && !p.field.Minor:
		return signBefore + digits + signAfter
	case p.numeric():
		return digits // "¥50" is no order number, and not 50 in minor units
	}
	return `[^\s\p{Z},:].*?`
}

// value converts text by the schema's type. A number's digits are copied, never parsed.
func (p parameter) value(text string) jsontext.Value {
	plain := narrow(text)
	if choice, ok := p.choices[strings.ToLower(plain)]; ok {
		return choice
	}
	literal := text
	if found := number.FindStringSubmatch(plain); found != nil && p.numeric() && !p.field.Minor {
		literal = strings.ReplaceAll(found[1], ",", "")
	} else if p.kind == "boolean" {
		literal = strings.ToLower(plain)
	}
	if value := jsontext.Value(literal); p.kind != "string" && value.IsValid() {
		return value
	}
	return tool.String(text)
}
