package chat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Export is a chat as its owner reads it, with secret values masked and without the model's reasoning.
type Export struct {
	ID    string         `json:"id"`
	Title string         `json:"title"`
	Items []exportedItem `json:"items"`
}

type exportedItem struct {
	Type        string             `json:"type,omitzero"` // user, assistant or call
	At          time.Time          `json:"at,omitzero"`
	Text        string             `json:"text,omitzero"`
	Attachments []event.Attachment `json:"attachments,omitempty"`
	CallID      string             `json:"call_id,omitzero"`
	Tool        string             `json:"tool,omitzero"`
	Level       policy.Level       `json:"level,omitzero"`
	Status      event.Status       `json:"status,omitzero"`
	DecidedBy   []string           `json:"decided_by,omitempty"`
	Reason      string             `json:"reason,omitzero"`
	Proposed    jsontext.Value     `json:"proposed,omitzero"` // only if a person changed the arguments
	Arguments   jsontext.Value     `json:"arguments,omitzero"`
	Result      jsontext.Value     `json:"result,omitzero"`
}

// NewExport gathers a transcript's messages and calls.
func NewExport(ctx context.Context, s Session, t *Transcript) (Export, error) {
	export := Export{ID: s.ID, Title: s.Title}
	for _, it := range t.Items() {
		switch {
		case it.Message != nil:
			export.Items = append(export.Items, exportedItem{Type: "user", At: it.Message.At, Text: it.Message.Text, Attachments: it.Message.Attachments})
		case it.Reply != nil && it.Reply.Text != "":
			export.Items = append(export.Items, exportedItem{Type: "assistant", At: it.Reply.At, Text: it.Reply.Text})
		case it.Call != nil:
			v, err := s.view(ctx, t, it.Call)
			if err != nil {
				return export, err
			}
			export.Items = append(export.Items, exportCall(v))
		}
	}
	return export, nil
}

func exportCall(v card.View) exportedItem {
	c, display := v.Call, cmp.Or(v.Tool, &tool.Tool{}).Display
	it := exportedItem{
		Type: "call", At: c.Proposal.At, CallID: c.ID, Tool: c.Tool, Level: c.Level, Status: c.Status,
		DecidedBy: c.Deciders(), Result: v.Result(),
	}
	if c.Status != event.Invalid || !display.HasSecrets() { // in arguments that do not fit, a secret may be anywhere
		it.Arguments = display.Mask(c.Arguments)
	}
	if c.Editor() != "" {
		it.Proposed = display.Mask(c.Proposal.Arguments)
	}
	if c.End != nil {
		it.Reason = v.Mask().Text(c.End.Reason)
	}
	return it
}

// JSON is the export for programs.
func (e Export) JSON() []byte { return indented(e) }

func indented(value any) []byte {
	text, _ := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) // it was read from JSON
	return text
}

// Markdown is the export for people.
func (e Export) Markdown(ctx context.Context) []byte {
	text := fmt.Appendf(nil, "# %s\n", e.Title)
	for _, it := range e.Items {
		switch it.Type {
		case "user":
			text = fmt.Appendf(text, "\n## %s\n\n%s\n", ui.T(ctx, "chat.you"), it.Text)
			for _, a := range it.Attachments {
				text = fmt.Appendf(text, "\n%s\n", ui.T(ctx, "chat.attached", "Name", a.Name))
			}
		case "assistant":
			text = fmt.Appendf(text, "\n## %s\n\n%s\n", ui.T(ctx, "chat.assistant"), it.Text)
		default:
			facts := append([]string{strings.Join(strings.Fields(it.Tool), " "), string(it.Level), ui.T(ctx, "ui.status."+string(it.Status))}, it.DecidedBy...)
			// No line of indented JSON begins with a backtick, so nothing in it can close the fence.
			values := indented(exportedItem{Proposed: it.Proposed, Arguments: it.Arguments, Reason: it.Reason, Result: it.Result})
			text = fmt.Appendf(text, "\n### %s\n\n```json\n%s\n```\n", strings.Join(facts, " · "), values)
		}
	}
	return text
}
