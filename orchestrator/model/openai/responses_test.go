package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"sealed"}`
	messageItem   = `{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]}`
	callItem      = `{"type":"function_call","id":"fc_1","call_id":"call_1","name":"find","arguments":"{\"a\":1}"}`
)

func event(kind, fields string) string {
	return fmt.Sprintf("event: response.%s\ndata: {\"type\":\"response.%[1]s\",%s}\n\n", kind, fields)
}

var (
	responsesStart = event("created", `"response":{"status":"in_progress","error":null}`) +
		event("reasoning_summary_text.delta", `"delta":"Hm."`) +
		event("output_item.done", `"item":`+reasoningItem) +
		event("output_text.delta", `"output_index":1,"delta":"Looking."`) +
		event("output_item.done", `"output_index":1,"item":`+messageItem) +
		event("output_item.added", `"output_index":2,"item":{"type":"function_call","call_id":"call_1","name":"find","arguments":""}`) +
		event("function_call_arguments.delta", `"output_index":2,"delta":"{\"a\":1}"`) +
		event("output_item.done", `"output_index":2,"item":`+callItem) +
		event("output_item.done", `"output_index":3,"item":{"type":"function_call","call_id":"call_2","name":"find","arguments":"{}"}`)
	responsesStream = responsesStart +
		event("completed", `"response":{"status":"completed","usage":{"input_tokens":9,"output_tokens":5,"output_tokens_details":{"reasoning_tokens":2}}}`)
)

func TestResponses(t *testing.T) {
	serving(t, "round trip", send(200, responsesStream), func(t *testing.T, p *provider) {
		m := newModel(t, Config{Model: "gpt-6-astra", Parameters: map[string]any{"reasoning_effort": "low", "max_tokens": 9}})
		o := ask(m, foreign(t))
		if got := fmt.Sprintln(o.err, p.last.URL, o.reasoning, o.text, listed(o.Calls), len(o.early)); got != "<nil> /v1/responses Hm. Looking. find{\"a\":1} find{} 1\n" {
			t.Error(got)
		}
		if o.Usage != (model.Usage{Input: 9, Output: 5, Reasoning: 2}) {
			t.Error(o.Usage)
		}
		contains(t, encoded(m, o.after(foreign(t))), `"store":false`, `"include":["reasoning.encrypted_content"]`, `"reasoning":{"effort":"low"}`,
			`"max_output_tokens":9`, `"instructions":"Be brief."`, `"strict":false,"name":"find"`, `"image_url":"data:image/png;base64,cG5n"`, "!stream_options",
			reasoningItem+`,{"role":"assistant","content":"Looking.","phase":"commentary"},{"type":"function_call","call_id":"call_1"`,
			`{"type":"function_call_output","call_id":"call_2","output":"ok"}]`)
	})
	refusal := send(400, errorBody("Encrypted content is not supported with this model."))
	serving(t, "a model that does not reason", inTurn(refusal, send(200, responsesStream)), func(t *testing.T, p *provider) {
		contains(t, ask(newModel(t, Config{API: "responses"}), hello).text+p.bodies[1], "Looking.", "!include")
	})
	serving(t, "a chosen API is kept", send(400, errorBody("Use the Responses API.")), func(t *testing.T, p *provider) {
		if o := ask(newModel(t, Config{API: "chat", Model: "gpt-6-astra"}), hello); o.fault() != model.Refused || len(p.bodies) != 1 {
			t.Error(o.err, p.bodies)
		}
	})
}

func TestResponsesEndings(t *testing.T) {
	for want, stream := range map[string]string{
		"ended before":               responsesStart,
		"output limit":               responsesStart + event("incomplete", `"response":{"incomplete_details":{"reason":"max_output_tokens"}}`),
		"content_filter":             responsesStart + event("incomplete", `"response":{"incomplete_details":{"reason":"content_filter"}}`),
		"Bad thing":                  responsesStart + event("failed", `"response":{"error":{"message":"Bad thing"}}`),
		"Worse thing":                "event: error\ndata: {\"type\":\"error\",\"message\":\"Worse thing\"}\n\n",
		`<nil> Looking. find{"a":1}`: `{"object":"response","status":"completed","output":[` + messageItem + "," + callItem + `]}`,
	} {
		o := assemble(newModel(t, Config{API: "responses"}), strings.NewReader(stream))
		contains(t, fmt.Sprintln(o.err, o.text, listed(o.Calls)), want)
	}
}
