package tool

import "strings"

// Text is wording by language ("en", "zh"). The empty key is for any other language.
type Text map[string]string

// In returns the wording for a language, or the nearest that there is.
func (t Text) In(language string) string {
	for _, key := range []string{language, "", "en", "zh"} {
		if text := t[key]; text != "" {
			return text
		}
	}
	return ""
}

// Display is how a tool's calls read to people.
type Display struct {
	// Summary titles a call by its effect. {name} stands for an argument, in its field's format.
	Summary Text `json:"summary,omitempty"`
	// Fields describes values in arguments, previews and results. A key is a dotted path of member
	// names, list positions left out ("items.price"). It matches at any depth, so also inside a Change.
	Fields map[string]Field `json:"fields,omitempty"`
	Chart  *Chart           `json:"chart,omitzero"`
}

// Field is how one value reads.
type Field struct {
	Label Text `json:"label,omitempty" yaml:"label" jsonschema_description:"What people call the value."`
	Help  Text `json:"help,omitempty" yaml:"help" jsonschema_description:"A hint under the value in a form. The default is its description in the schema."`
	// Choices words the values of an enumeration.
	Choices map[string]Text `json:"choices,omitempty" yaml:"choices" jsonschema_description:"Wording for the values of an enumeration."`
	// Currency, an ISO 4217 code, makes the value money. With Minor, 2500 reads 25.00.
	Currency  string `json:"currency,omitzero" yaml:"currency" jsonschema_description:"An ISO 4217 code, such as CNY, which makes the value money."`
	Minor     bool   `json:"minor,omitzero" yaml:"minor" jsonschema_description:"The amount is in minor units: 2500 reads 25.00."`
	Multiline bool   `json:"multiline,omitzero" yaml:"multiline" jsonschema_description:"Edit the value in a multi-line box."`
	// Locked refuses an approver's edit of the value.
	Locked bool `json:"locked,omitzero" yaml:"locked" jsonschema_description:"Approvers cannot edit the value."`
	// Secret masks the value wherever people see it. A secret value is locked too.
	Secret bool `json:"secret,omitzero" yaml:"secret" jsonschema_description:"Mask the value wherever people see it."`
}

// Field returns the description of the value at path, whose last member is name.
func (d Display) Field(path, name string) Field {
	for path != "" {
		if f, ok := d.Fields[path]; ok {
			return f
		}
		_, path, _ = strings.Cut(path, ".")
	}
	return d.Fields[name]
}

// Chart asks for a result that is a list of records to be drawn as well as listed.
type Chart struct {
	Kind string   `json:"kind" yaml:"kind" jsonschema:"required,enum=bar,enum=line" jsonschema_description:"bar or line."`
	Rows string   `json:"rows,omitzero" yaml:"rows" jsonschema_description:"The member that holds the list, unless the result is the list."`
	X    string   `json:"x" yaml:"x" jsonschema:"required" jsonschema_description:"The member along the horizontal axis."`
	Y    []string `json:"y" yaml:"y" jsonschema:"required" jsonschema_description:"The members to plot."`
}
