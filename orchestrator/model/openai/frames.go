package openai

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxEventBytes   = 8 << 20
	maxStreamBytes  = 256 << 20 // framing is some fifty times the text that it carries
	recordSeparator = 0x1e
	readSize        = 8 << 10
	endOfStream     = "[DONE]"
)

// frames turns any provider's framing into lines that go-openai passes on untouched. One line holds
// all the events that arrived together, each led by a record separator as in RFC 7464. That keeps
// the library's error detection from firing, and pays its cost per line once for the batch.
type frames struct {
	source io.ReadCloser
	*frameBuffers
	total   int
	isError bool // the event is named "error"
	isPing  bool
	bare    bool // the event is JSON with no "data:" before it
	drained bool
	err     error
}

type frameBuffers struct {
	in, event []byte
	out       bytes.Buffer
}

var framePool = sync.Pool{New: func() any { return new(frameBuffers) }}

func newFrames(source io.ReadCloser) *frames {
	return &frames{source: source, frameBuffers: framePool.Get().(*frameBuffers)}
}

func (f *frames) Close() error {
	if cap(f.in)+cap(f.event)+f.out.Cap() <= 8*readSize {
		f.in, f.event = f.in[:0], f.event[:0]
		f.out.Reset()
		framePool.Put(f.frameBuffers)
	}
	f.frameBuffers = nil
	return f.source.Close()
}

func (f *frames) Read(p []byte) (int, error) {
	for f.out.Len() == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.fill()
	}
	return f.out.Read(p)
}

// fill reads once, and writes out the events that are then whole.
func (f *frames) fill() {
	held := len(f.in)
	if cap(f.in)-held < readSize/2 {
		f.in = append(make([]byte, 0, max(readSize, 2*cap(f.in))), f.in...)
	}
	n, err := f.source.Read(f.in[held:cap(f.in)])
	f.in, f.total, f.err = f.in[:held+n], f.total+n, err

	if last := bytes.LastIndexByte(f.in[held:], '\n'); last >= 0 {
		end := held + last + 1
		for line := range bytes.Lines(f.in[:end]) {
			f.line(line)
		}
		f.in = f.in[:copy(f.in, f.in[end:])]
	}
	switch {
	case len(f.in)+len(f.event) > maxEventBytes:
		f.err = tooLarge("A piece of the reply was larger than %d MiB", maxEventBytes>>20)
	case f.total > maxStreamBytes:
		f.err = tooLarge("The reply's stream was larger than %d MiB", maxStreamBytes>>20)
	case errors.Is(err, io.EOF):
		f.drained = true
		f.line(f.in)
		f.dispatch()
	}
	if f.out.Len() > 0 {
		f.out.WriteByte('\n')
	}
}

func (f *frames) line(line []byte) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimSpace(value)
	switch {
	case len(line) == 0:
		if !f.bare {
			f.dispatch()
		}
	case string(field) == "data":
		f.data(value)
		f.bare = false
	case string(field) == "error":
		f.dispatch()
		f.isError = true
		f.data(value)
	case string(field) == "event":
		if bytes.HasSuffix(f.event, []byte("}")) && string(value) != "error" {
			f.dispatch()
		}
		f.isError, f.isPing = string(value) == "error", string(value) == "ping"
	case len(field) > 0 && (f.bare || line[0] == '{' || line[0] == '['):
		f.data(line)
		f.bare = true
	}
}

func (f *frames) data(value []byte) {
	if len(value) == 0 {
		return
	}
	// JSON never has "{" after "}", so this is a server that leaves out the blank line between events.
	last := string(value) == endOfStream
	if len(f.event) > 0 && (last || value[0] == '{' && f.event[len(f.event)-1] == '}') {
		f.dispatch()
	}
	if f.event = append(f.event, value...); last {
		f.dispatch()
	}
}

func (f *frames) dispatch() {
	event := f.event
	if f.isError {
		if !isJSON(event) {
			event = tool.String(string(event))
		}
		event = tool.Object([]tool.Member{{Name: "error", Value: tool.Object([]tool.Member{{Name: "error", Value: event}})}})
	}
	if len(event) > 0 && !f.isPing {
		if f.out.Len() == 0 {
			f.out.WriteString("data:")
		}
		f.out.WriteByte(recordSeparator)
		f.out.Write(event)
	}
	f.event, f.isError, f.isPing, f.bare = f.event[:0], false, false, false
}
