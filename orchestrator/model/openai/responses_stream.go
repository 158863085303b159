package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

type responsesEvent struct {
	Type     string         `json:"type"`
	Object   string         `json:"object"`
	Index    int            `json:"output_index"`
	Delta    jsontext.Value `json:"delta"`
	Item     jsontext.Value `json:"item"`
	Response jsontext.Value `json:"response"`
	Error    jsontext.Value `json:"error"`
}

type responsesItem struct {
	Type      string         `json:"type"`
	CallID    string         `json:"call_id"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Encrypted string         `json:"encrypted_content"`
	Phase     jsontext.Value `json:"phase"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
}

type response struct {
	Status     string           `json:"status"`
	Error      jsontext.Value   `json:"error"`
	Output     []jsontext.Value `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input         int          `json:"input_tokens"`
		Output        int          `json:"output_tokens"`
		InputDetails  tokenDetails `json:"input_tokens_details"`
		OutputDetails tokenDetails `json:"output_tokens_details"`
	} `json:"usage"`
}

// responsesReader reads the events of the Responses API.
type responsesReader struct {
	*assembly
	streamedText bool
	closedItems  bool
	reasoned     bool
}

func (r *responsesReader) read(data []byte) *failure {
	var event responsesEvent
	if err := decode(data, &event); err != nil {
		return unreadable(err)
	}
	if event.Type == "error" || present(event.Error) {
		return refusal(0, data, 0)
	}
	if event.Object == "response" { // a server that ignored "stream"
		return r.readEnd(data, "")
	}
	switch kind := strings.TrimPrefix(event.Type, "response."); kind {
	case "output_text.delta", "refusal.delta":
		r.streamedText = true
		r.addText([]byte(textOf(event.Delta)))
	case "reasoning_summary_text.delta", "reasoning_text.delta":
		r.reasoned = true
		r.addReasoning([]byte(textOf(event.Delta)))
	case "reasoning_summary_part.added":
		if r.reasoned {
			r.addReasoning([]byte("\n\n"))
		}
	case "function_call_arguments.delta":
		_, failed := r.addFragment(fragment{index: &event.Index, arguments: textOf(event.Delta)})
		return failed
	case "output_item.added":
		return r.readItem(event.Index, event.Item, false)
	case "output_item.done":
		r.closedItems = true
		return r.readItem(event.Index, event.Item, true)
	case "completed", "incomplete", "failed":
		return r.readEnd(event.Response, kind)
	}
	return nil
}

// readItem takes from an item what its deltas have not brought.
func (r *responsesReader) readItem(index int, raw jsontext.Value, whole bool) *failure {
	var item responsesItem
	if err := decode(raw, &item); err != nil {
		return unreadable(err)
	}
	switch {
	case item.Type == "function_call":
		c, failed := r.addFragment(fragment{index: &index, id: item.CallID, name: item.Name})
		if c != nil && whole {
			rest, ok := strings.CutPrefix(textOf(item.Arguments), string(c.arguments))
			if !ok && present(item.Arguments) {
				return &failure{fault: model.Incomplete, what: "The provider sent two versions of one tool call"}
			}
			r.addArguments(c, []byte(rest))
		}
		return failed
	case item.Type == "reasoning" && whole && item.Encrypted != "":
		r.size += len(raw)
		r.echo.Items = append(r.echo.Items, slices.Clone(raw))
	case item.Type == "message" && whole:
		if !absent(item.Phase) {
			r.echo.Phase = item.Phase
		}
		if !r.streamedText {
			for _, part := range item.Content {
				r.addText([]byte(part.Text + part.Refusal))
			}
		}
	}
	return nil
}

func (r *responsesReader) readEnd(raw jsontext.Value, status string) *failure {
	var end response
	if err := decode(raw, &end); err != nil {
		return unreadable(err)
	}
	usage := end.Usage
	r.usage = model.Usage{Input: usage.Input, Output: usage.Output, Cached: usage.InputDetails.Cached, Reasoning: usage.OutputDetails.Reasoning}
	if present(end.Error) {
		return refusal(0, end.Error, 0)
	}
	if !r.closedItems {
		for i, item := range end.Output {
			if failed := r.readItem(i, item, true); failed != nil {
				return failed
			}
		}
	}
	r.done = true
	if status = cmp.Or(end.Status, status); status == "completed" {
		return nil
	}
	return r.stop(cmp.Or(end.Incomplete.Reason, status))
}
