package openai

import (
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// responsesParameters moves Chat Completions parameters to their place in the Responses API, since
// a configuration need not say which is used.
func responsesParameters(given object) object {
	parameters := slices.Clone(given)
	for _, move := range [][3]string{{"reasoning_effort", "reasoning", "effort"}, {"verbosity", "text", "verbosity"}} {
		if value := parameters.take(move[0]); !absent(value) {
			group := object(tool.Members(parameters.get(move[1])))
			group.setDefault(move[2], string(value))
			parameters.set(move[1], tool.Object(group))
		}
	}
	for _, name := range []string{"max_completion_tokens", "max_tokens"} {
		if value := parameters.take(name); !absent(value) {
			parameters.setDefault("max_output_tokens", string(value))
		}
	}
	parameters.take("stream_options")
	parameters.setDefault("store", "false")
	parameters.setDefault("include", `["reasoning.encrypted_content"]`)
	return parameters
}

func (b *body) responsesInput(request model.Request) {
	if request.System != "" {
		b.raw(`,"instructions":`).quote(request.System)
	}
	b.raw(`,"input":[`)
	for i := range request.Messages {
		switch message := &request.Messages[i]; message.Role {
		case model.Assistant:
			b.responsesAssistant(message)
		case model.Result:
			b.item(`{"type":"function_call_output","call_id":`).quote(b.ids.forResult()).raw(`,"output":`).quote(neverEmpty(message.Text)).raw("}")
		default:
			b.userMessage(message, `{"type":"input_text","text":`, `{"type":"input_image","detail":"auto","image_url":`, "}")
		}
	}
	b.raw("]")
}

func (b *body) responsesAssistant(message *model.Message) {
	if message.Text == "" && len(message.Calls) == 0 {
		return // reasoning that nothing follows is refused
	}
	own := b.model.ownEcho(message.Echo)
	if !b.known.has(noReasoning) {
		for _, item := range own.Items {
			b.item("").value(item)
		}
	}
	if message.Text != "" {
		b.item(`{"role":"assistant","content":`).quote(message.Text).member("phase", own.Phase).raw("}")
	}
	for _, call := range message.Calls {
		b.item(`{"type":"function_call","call_id":`).quote(b.ids.forCall(call.ID)).raw(",")
		b.function(call)
		b.raw("}")
	}
}
