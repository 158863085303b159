package openai

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// foreignSignature is what Google documents for calls that Gemini did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func chatParameters(given object) object {
	parameters := slices.Clone(given)
	parameters.setDefault("stream_options", `{"include_usage":true}`)
	return parameters
}

func (b *body) chatMessages(request model.Request) {
	// A model that has sent reasoning_content once wants it on every message of its own role.
	if slices.ContainsFunc(request.Messages, func(m model.Message) bool { return b.model.ownEcho(m.Echo).ReasoningContent != nil }) {
		b.known |= alwaysReasoning
	}
	b.raw(`,"messages":[`)
	if request.System != "" {
		b.item(`{"role":"system","content":`).quote(request.System).raw("}")
	}
	var previous model.Role
	for i := range request.Messages {
		message := &request.Messages[i]
		switch message.Role {
		case model.Assistant:
			if message.Text == "" && len(message.Calls) == 0 {
				continue
			}
			b.chatAssistant(message)
		case model.Result:
			b.item(`{"role":"tool","tool_call_id":`).quote(b.ids.forResult()).raw(`,"content":`).quote(neverEmpty(message.Text)).raw("}")
		default:
			if previous == model.Result && b.known.has(bridgeResults) {
				b.chatAssistant(&model.Message{Text: "Noted."})
			}
			b.userMessage(message, `{"type":"text","text":`, `{"type":"image_url","image_url":{"url":`, "}}")
		}
		previous = message.Role
	}
	b.raw("]")
}

func (b *body) chatAssistant(message *model.Message) {
	own := b.model.ownEcho(message.Echo)
	b.item(`{"role":"assistant","content":`).quote(message.Text).member("extra_content", own.ExtraContent)
	if !b.known.has(noReasoning) {
		b.member("reasoning_content", b.reasoningContent(own.ReasoningContent))
		b.member("reasoning", own.Reasoning).member("reasoning_details", own.ReasoningDetails)
	}
	if len(message.Calls) > 0 {
		b.raw(`,"tool_calls":[`)
		for i, call := range message.Calls {
			b.item(`{"id":`).quote(b.ids.forCall(call.ID)).raw(`,"type":"function","function":{`)
			b.function(call)
			extra := b.model.ownEcho(call.Echo).ExtraContent
			if extra == nil && i == 0 && b.known.has(signForeignCalls) {
				extra = jsontext.Value(foreignSignature)
			}
			b.raw("}").member("extra_content", extra).raw("}")
		}
		b.raw("]")
	}
	b.raw("}")
}

func (b *body) reasoningContent(own jsontext.Value) jsontext.Value {
	switch {
	case len(own) > len(`""`) || !b.known.has(alwaysReasoning):
		return own
	case b.known.has(spaceForReasoning):
		return jsontext.Value(`" "`)
	}
	return jsontext.Value(`""`)
}
