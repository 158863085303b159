package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// The SDK decodes numbers as float64 and objects as maps, which loses digits and the order of a
// form's fields. So each message that matters passes through it carrying its own text in _meta.
const (
	metaText   = "countersign/text"
	metaFlight = "countersign/flight"

	maxMessage = 4 * tool.MaxResult
)

var (
	lenient     = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	errTooLarge = fmt.Errorf("the server sent a message of more than %d MB", maxMessage>>20)
)

type fields = map[string]jsontext.Value

// preserve returns a message as the SDK should get it, or nil if it is no JSON-RPC message.
// flight names the call on whose stream it came, if that is known.
func preserve(message []byte, flight string) []byte {
	var envelope, result fields
	if json.Unmarshal(bytes.TrimPrefix(message, []byte("\uFEFF")), &envelope, lenient) != nil || envelope["jsonrpc"] == nil {
		return nil
	}
	meta := func(text jsontext.Value) jsontext.Value {
		return tool.JSON(map[string]string{metaText: string(text), metaFlight: flight})
	}
	_ = json.Unmarshal(envelope["result"], &result, lenient) // most messages have none
	switch {
	case tool.Plain(envelope["method"]) == "elicitation/create":
		envelope["params"] = tool.JSON(fields{"_meta": meta(envelope["params"])})
	case result["tools"].Kind() == '[':
		result["_meta"] = meta(result["tools"])
		envelope["result"], _ = json.Marshal(result, lenient)
	case result["content"] != nil, result["structuredContent"] != nil, result["inputRequests"] != nil, result["requestState"] != nil, result["isError"] != nil:
		envelope["result"] = tool.JSON(fields{"_meta": meta(envelope["result"])})
	}
	preserved, _ := json.Marshal(envelope, lenient)
	return preserved
}

// recoverText reads what preserve put aside.
func recoverText(meta sdk.Meta, into any) error {
	text, _ := meta[metaText].(string)
	if err := json.Unmarshal([]byte(cmp.Or(text, "null")), into, lenient); err != nil {
		return fmt.Errorf("the server's message does not follow MCP: %w", err)
	}
	return nil
}

// A rewriter reads a stream piece by piece, through next.
type rewriter struct {
	io.Closer
	next    func() ([]byte, error)
	pending []byte
	err     error
}

func (r *rewriter) Read(p []byte) (int, error) {
	for len(r.pending) == 0 && r.err == nil {
		r.pending, r.err = r.next()
	}
	if len(r.pending) == 0 {
		return 0, r.err
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func rewriteLines(stream io.ReadCloser, rewrite func(line []byte) ([]byte, error)) io.ReadCloser {
	lines := bufio.NewReaderSize(stream, 32<<10)
	return &rewriter{Closer: stream, next: func() ([]byte, error) {
		var line []byte
		for len(line) <= maxMessage {
			part, more, err := lines.ReadLine()
			if line = append(line, part...); err != nil {
				return nil, err
			}
			if !more {
				return rewrite(line)
			}
		}
		return nil, errTooLarge
	}}
}

// preserveLines reads a program's output. Lines that are not messages, such as banners, go to stray.
func preserveLines(stream io.ReadCloser, stray io.Writer) io.ReadCloser {
	return rewriteLines(stream, func(line []byte) ([]byte, error) {
		if message := preserve(line, ""); message != nil {
			return append(message, '\n'), nil
		}
		_, err := stray.Write(append(line, '\n'))
		return nil, err
	})
}

// rewriteEvents reads server-sent events. An event's head is its lines other than data and comments.
func rewriteEvents(stream io.ReadCloser, rewrite func(head, data []byte) ([]byte, error)) io.ReadCloser {
	var head, data []byte
	return rewriteLines(stream, func(line []byte) ([]byte, error) {
		switch part, isData := bytes.CutPrefix(line, []byte("data:")); {
		case len(line) == 0:
			defer func() { head, data = nil, nil }()
			return rewrite(head, data)
		case len(head)+len(data)+len(line) > maxMessage:
			return nil, errTooLarge
		case isData:
			data = append(append(data, part...), '\n')
		case line[0] != ':':
			head = append(append(head, line...), '\n')
		}
		return nil, nil
	})
}

// messageEvent returns the event that carries a message, or nil if data is none.
func messageEvent(data []byte, flight string) []byte {
	if message := preserve(data, flight); message != nil {
		return fmt.Appendf(nil, "data: %s\n\n", message)
	}
	return nil
}

// preserveEvents keeps every event's head, by which the SDK resumes a stream.
func preserveEvents(stream io.ReadCloser, flight string) io.ReadCloser {
	return rewriteEvents(stream, func(head, data []byte) ([]byte, error) {
		if event := messageEvent(data, flight); event != nil {
			return append(head, event...), nil
		}
		return append(head, '\n'), nil
	})
}

// preserveBody reads a body that is one message.
func preserveBody(body io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, maxMessage+1))
	if len(text) > maxMessage {
		return nil, errTooLarge
	}
	return preserve(text, ""), err
}
