package event

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Mask shows a call's values as people may see them: on a card, in the trace and in exports.
type Mask struct {
	call     *Call
	displays []tool.Display // those with secret fields
}

// Mask takes the display of each definition that the call has had.
func (c *Call) Mask(displays ...tool.Display) Mask {
	return Mask{c, slices.DeleteFunc(displays, func(d tool.Display) bool { return !d.HasSecrets() })}
}

// Whole reports whether everything is masked: in arguments that do not fit, a secret could be anywhere.
func (m Mask) Whole() bool { return m.call.Status == Invalid && len(m.displays) > 0 }

// Arguments masks secret fields only, so that every other argument shows exactly as it runs.
func (m Mask) Arguments(value jsontext.Value) jsontext.Value {
	if m.Whole() && len(value) > 0 {
		return tool.String(tool.Masked)
	}
	for _, d := range m.displays {
		value = d.Mask(value)
	}
	return value
}

// Answer masks a preview or a result, which may also quote a secret argument.
func (m Mask) Answer(value jsontext.Value) jsontext.Value {
	return tool.NewConcealer(m.Secrets()).JSON(m.Arguments(value))
}

// Text masks the call's secrets in something that its tool said.
func (m Mask) Text(text string) string { return tool.NewConcealer(m.Secrets()).Replace(text) }

// Secrets lists the call's secret values, for finding them again in messages.
func (m Mask) Secrets() (secrets []string) {
	c := m.call
	for _, d := range m.displays {
		secrets = slices.Concat(secrets, d.Secrets(c.Proposal.Arguments), d.Secrets(c.Arguments), d.Secrets(c.Preview()))
		if c.End != nil {
			secrets = append(secrets, d.Secrets(c.End.Result)...)
		}
		if c.Proposal.Arguments.Kind() == jsontext.KindString { // it was not JSON
			secrets = append(secrets, tool.Plain(c.Proposal.Arguments))
		}
	}
	return secrets
}
