package mcp

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// An answer is the server's result for tools/call.
type answer struct {
	Content       []jsontext.Value        `json:"content"`
	Structured    jsontext.Value          `json:"structuredContent"`
	IsError       bool                    `json:"isError"`
	ResultType    string                  `json:"resultType"`
	InputRequests map[string]inputRequest `json:"inputRequests"`
	RequestState  string                  `json:"requestState"`
}

func (a answer) result() (jsontext.Value, error) {
	if a.IsError {
		return nil, &tool.Failure{Err: errors.New("the tool reported an error"), Body: a.body()}
	}
	return a.body(), nil
}

// body is the plainest form that loses nothing: the structured result or the one text alone if
// there is no more, and otherwise MCP's own shape.
func (a answer) body() jsontext.Value {
	if a.Structured.Kind() == 'n' {
		a.Structured = nil
	}
	if a.Structured != nil {
		a.Structured = clean(a.Structured)
		if a.Content = slices.DeleteFunc(a.Content, a.repeatsStructured); len(a.Content) == 0 {
			return a.Structured
		}
	} else if len(a.Content) == 1 {
		if text, ok := textOf(a.Content[0]); ok {
			if value := tool.Body([]byte(text)); len(text) > tool.MaxResult || string(value) == text && (value.Kind() == '{' || value.Kind() == '[') {
				return value
			}
			return tool.String(text)
		}
	}
	whole, _ := json.Marshal(struct {
		Content    []jsontext.Value `json:"content"`
		Structured jsontext.Value   `json:"structuredContent,omitzero"`
	}{a.Content, a.Structured}, lenient)
	return tool.Body(whole)
}

// clean mends what JavaScript leaves of a character that it cut in half.
func clean(value jsontext.Value) jsontext.Value {
	mended, _ := json.Marshal(value, lenient)
	return tool.Body(mended)
}

// repeatsStructured recognises the copy that servers add for older clients.
func (a answer) repeatsStructured(block jsontext.Value) bool {
	text, ok := textOf(block)
	if !ok {
		return false
	}
	if members := tool.Members(a.Structured); len(members) == 1 && tool.Plain(members[0].Value) == text {
		return true
	}
	copied, structured := jsontext.Value(text), a.Structured.Clone()
	sorted := jsontext.ReorderRawObjects(true)
	return copied.Format(sorted) == nil && structured.Format(sorted) == nil && bytes.Equal(copied, structured)
}

func textOf(block jsontext.Value) (text string, ok bool) {
	var content struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	ok = json.Unmarshal(block, &content, lenient) == nil && content.Type == "text"
	return content.Text, ok
}

func errorBody(reply *jsonrpc.Error) jsontext.Value {
	members := []tool.Member{{Name: "code", Value: tool.JSON(reply.Code)}, {Name: "message", Value: tool.String(reply.Message)}}
	if len(reply.Data) > 0 {
		members = append(members, tool.Member{Name: "data", Value: tool.Body(reply.Data)})
	}
	return tool.Object(members)
}
