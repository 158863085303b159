package openai

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// echo is what a provider wants back with a message or a call.
type echo struct {
	By               string           `json:"by"`
	ReasoningContent jsontext.Value   `json:"reasoning_content,omitzero"`
	Reasoning        jsontext.Value   `json:"reasoning,omitzero"`
	ReasoningDetails jsontext.Value   `json:"reasoning_details,omitzero"`
	ExtraContent     jsontext.Value   `json:"extra_content,omitzero"`
	Items            []jsontext.Value `json:"items,omitzero"` // the Responses API's reasoning
	Phase            jsontext.Value   `json:"phase,omitzero"`
}

// signed encodes an echo that holds anything.
func (e echo) signed(author string) jsontext.Value {
	if len(e.ReasoningContent)+len(e.Reasoning)+len(e.ReasoningDetails)+len(e.ExtraContent)+len(e.Items)+len(e.Phase) == 0 {
		return nil
	}
	e.By = author
	return marshal(e)
}

// ownEcho is empty for an echo from another endpoint or model.
func (m *Model) ownEcho(kept jsontext.Value) echo {
	if len(kept) == 0 {
		return echo{}
	}
	var e echo
	if decode(kept, &e) != nil || e.By != m.author {
		return echo{}
	}
	return e
}

// details collects OpenRouter's reasoning_details, whose entries arrive in fragments.
type details struct {
	seen    bool
	entries []detail
}

type detail struct {
	fields object
	text   []byte
}

// textField names the member that is streamed, for the types of entry that have one.
func textField(entry object) string {
	switch tool.Plain(entry.get("type")) {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

// add returns the fragment's readable text.
func (d *details) add(fragment object) string {
	field := textField(fragment)
	if field == "" || len(d.entries) == 0 || !d.entries[len(d.entries)-1].continuedBy(fragment) {
		d.entries = append(d.entries, detail{fields: fragment})
	}
	if field == "" {
		return ""
	}
	entry, text := &d.entries[len(d.entries)-1], textOf(fragment.get(field))
	entry.text = append(entry.text, text...)
	for _, member := range fragment {
		if textOf(entry.fields.get(member.Name)) == "" {
			entry.fields.set(member.Name, member.Value)
		}
	}
	return text
}

// continuedBy keeps apart blocks that are numbered or signed apart: joined, their signatures would fail.
func (d detail) continuedBy(fragment object) bool {
	for _, name := range []string{"type", "index", "signature"} {
		if old, next := textOf(d.fields.get(name)), textOf(fragment.get(name)); old != "" && next != "" && old != next {
			return false
		}
	}
	return textField(d.fields) != ""
}

func (d *details) merged() jsontext.Value {
	if !d.seen {
		return nil
	}
	list := new(writer).raw("[")
	for _, entry := range d.entries {
		if len(entry.text) > 0 {
			entry.fields.set(textField(entry.fields), tool.String(string(entry.text)))
		}
		list.item("").value(tool.Object(entry.fields))
	}
	return list.raw("]").buf
}
