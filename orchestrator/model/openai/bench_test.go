package openai

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/model"
)

// trickle gives one chunk per read.
type trickle struct{ chunks []string }

func (t *trickle) Read(p []byte) (int, error) {
	if len(t.chunks) == 0 {
		return 0, io.EOF
	}
	n := copy(p, t.chunks[0])
	t.chunks = t.chunks[1:]
	return n, nil
}

// BenchmarkStream reads a reply of 200 chunks, leaving out the network.
func BenchmarkStream(b *testing.B) {
	var chunks []string
	for i := range 200 {
		chunks = append(chunks, say(fmt.Sprint("word", i, " ")))
	}
	chunks = append(chunks, finish("stop"), done)
	whole := strings.Join(chunks, "")
	for name, body := range map[string]canned{
		"buffered":   func() io.Reader { return strings.NewReader(whole) },
		"one by one": func() io.Reader { return &trickle{chunks} },
	} {
		b.Run(name, func(b *testing.B) {
			defer swapTransport(body)()
			m := newModel(b, Config{})
			b.ReportAllocs()
			for b.Loop() {
				if _, err := m.Stream(b.Context(), hello, func(model.Part) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkEncode writes 50 rounds of history and 20 tools.
func BenchmarkEncode(b *testing.B) {
	m, request := newModel(b, Config{}), hello
	for i := range 20 {
		request.Tools = append(request.Tools, newTool(b, fmt.Sprint("tool", i), `{"properties":{"key":{"type":"string"}}}`))
	}
	for i := range 50 {
		o := outcome{text: strings.Repeat("word ", 100)}
		o.Calls = []model.Call{{ID: fmt.Sprint("call_", i), Tool: "tool1", Arguments: `{"key":"value"}`}}
		request = o.after(request)
	}
	b.ReportAllocs()
	for b.Loop() {
		_, _ = m.Encode(request)
	}
}
