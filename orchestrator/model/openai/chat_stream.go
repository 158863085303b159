package openai

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// chatChunk is a streamed chunk or a whole completion. Fields whose type varies are left raw.
type chatChunk struct {
	Choices []struct {
		Delta        *chatDelta     `json:"delta"`
		Message      *chatDelta     `json:"message"`
		FinishReason string         `json:"finish_reason"`
		Error        jsontext.Value `json:"error"`
		Usage        jsontext.Value `json:"usage"` // Kimi
	} `json:"choices"`
	Object  string         `json:"object"`
	Message jsontext.Value `json:"message"`
	Error   jsontext.Value `json:"error"`
	Usage   jsontext.Value `json:"usage"`
}

type chatDelta struct {
	Content          jsontext.Value   `json:"content"`
	Refusal          string           `json:"refusal"`
	ReasoningContent jsontext.Value   `json:"reasoning_content"`
	Reasoning        jsontext.Value   `json:"reasoning"`
	ReasoningDetails []jsontext.Value `json:"reasoning_details"`
	ExtraContent     jsontext.Value   `json:"extra_content"`
	ToolCalls        []struct {
		Index    *int           `json:"index"`
		ID       jsontext.Value `json:"id"`
		Function struct {
			Name      string         `json:"name"`
			Arguments jsontext.Value `json:"arguments"`
		} `json:"function"`
		ExtraContent jsontext.Value `json:"extra_content"`
	} `json:"tool_calls"`
}

// chatReader reads the events of the Chat Completions API.
type chatReader struct{ *assembly }

func (r *chatReader) read(event []byte) *failure {
	if r.shape.read(event) {
		return nil
	}
	if event[0] == '[' { // Gemini's errors
		return refusal(0, event, 0)
	}
	var chunk chatChunk
	if err := decode(event, &chunk); err != nil {
		return unreadable(err)
	}
	if present(chunk.Error) || chunk.Object == "error" || chunk.Choices == nil && chunk.Message.Kind() == '"' {
		return refusal(0, event, 0)
	}
	r.readUsage(chunk.Usage)
	if len(chunk.Choices) == 0 {
		return nil
	}
	choice := &chunk.Choices[0]
	if present(choice.Error) {
		return refusal(0, choice.Error, 0)
	}
	r.readUsage(choice.Usage)
	delta := choice.Delta
	if delta == nil && choice.Message != nil && r.size == 0 { // a server that ignored "stream"
		delta, r.finished = choice.Message, true
		for i := range delta.ToolCalls {
			delta.ToolCalls[i].Index = &i
		}
	}
	if delta != nil {
		if failed := r.readDelta(event, delta); failed != nil {
			return failed
		}
	}
	return r.stop(choice.FinishReason)
}

// present tells a real value from the empty ones that some servers put in every chunk.
func present(value jsontext.Value) bool {
	return len(value) > len(`""`) && string(value) != "null" && string(value) != "false"
}

func (r *chatReader) readDelta(event []byte, d *chatDelta) *failure {
	r.readReasoning(d)
	r.readContent(d.Content, r.addText)
	r.addText([]byte(d.Refusal))
	if !absent(d.ExtraContent) {
		r.echo.ExtraContent = d.ExtraContent
	}
	var last *call
	for _, t := range d.ToolCalls {
		var failed *failure
		if last, failed = r.addFragment(fragment{t.Index, textOf(t.ID), t.Function.Name, textOf(t.Function.Arguments), t.ExtraContent}); failed != nil {
			return failed
		}
	}

	pieces := len(d.ToolCalls)
	for _, value := range []jsontext.Value{d.Content, d.ReasoningContent, d.Reasoning} {
		if present(value) {
			pieces++
		}
	}
	switch {
	case pieces != 1 || d.Refusal != "" || len(d.ReasoningDetails) > 0:
	case present(d.Content):
		r.shape.learn(event, d.Content, r.addText)
	case present(d.ReasoningContent):
		r.shape.learn(event, d.ReasoningContent, r.keeping(&r.reasoningContent))
	case present(d.Reasoning):
		r.shape.learn(event, d.Reasoning, r.keeping(&r.reasoning))
	case last != nil && d.ToolCalls[0].Function.Name == "":
		r.shape.learn(event, d.ToolCalls[0].Function.Arguments, func(text []byte) { r.addArguments(last, text) })
	}
	return nil
}

func (r *chatReader) keeping(field *[]byte) func([]byte) {
	return func(text []byte) {
		*field = append(*field, text...)
		r.addReasoning(text)
	}
}

// readReasoning keeps each field under its own name, and shows one: they repeat each other.
func (r *chatReader) readReasoning(d *chatDelta) {
	var content, reasoning, detailed string
	if d.ReasoningContent.Kind() == '"' {
		content = tool.Plain(d.ReasoningContent)
		if r.reasoningContent = append(r.reasoningContent, content...); r.reasoningContent == nil {
			r.reasoningContent = []byte{}
		}
	}
	if d.Reasoning.Kind() == '"' {
		reasoning = tool.Plain(d.Reasoning)
		r.reasoning = append(r.reasoning, reasoning...)
	}
	r.details.seen = r.details.seen || d.ReasoningDetails != nil
	for _, entry := range d.ReasoningDetails {
		if entry.Kind() != '{' || !entry.IsValid() {
			continue
		}
		entries := len(r.details.entries)
		if detailed += r.details.add(tool.Members(entry)); len(r.details.entries) > entries {
			r.size += len(entry)
		}
	}
	r.addReasoning([]byte(cmp.Or(content, reasoning, detailed)))
}

// readContent takes a string, or Mistral's list of typed parts.
func (r *chatReader) readContent(content jsontext.Value, add func([]byte)) {
	if content.Kind() == '"' {
		add([]byte(tool.Plain(content)))
	}
	if content.Kind() != '[' {
		return
	}
	for _, item := range tool.Items(content) {
		part := object(tool.Members(item))
		switch textOf(part.get("type")) {
		case "thinking":
			r.readContent(part.get("thinking"), r.addReasoning)
		case "text", "":
			add([]byte(textOf(part.get("text"))))
		}
	}
}

func (r *chatReader) readUsage(raw jsontext.Value) {
	if !present(raw) {
		return
	}
	var usage struct {
		Input         int          `json:"prompt_tokens"`
		Output        int          `json:"completion_tokens"`
		CacheHits     int          `json:"prompt_cache_hit_tokens"` // DeepSeek
		InputDetails  tokenDetails `json:"prompt_tokens_details"`
		OutputDetails tokenDetails `json:"completion_tokens_details"`
	}
	if decode(raw, &usage) == nil && usage.Input+usage.Output > 0 { // odd usage is no reason to lose a reply
		r.usage = model.Usage{Input: usage.Input, Output: usage.Output, Cached: cmp.Or(usage.InputDetails.Cached, usage.CacheHits), Reasoning: usage.OutputDetails.Reasoning}
	}
}

type tokenDetails struct {
	Cached    int `json:"cached_tokens"`
	Reasoning int `json:"reasoning_tokens"`
}
