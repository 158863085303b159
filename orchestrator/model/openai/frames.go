package openai

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxEventBytes  = 8 << 20
	maxStreamBytes = 256 << 20 // framing is some fifty times the text that it carries
	readSize       = 8 << 10
	endOfStream    = "[DONE]"
	// guard leads each event, so that the library takes none for an error or for the end.
	guard = 0x1e
)

// frames turns any provider's framing into lines that go-openai passes on untouched. It reads on
// only when the library has taken all that it wrote.
type frames struct {
	source io.ReadCloser
	// skim may take an event, which spares the library several copies of it.
	skim func(event []byte) bool
	// caughtUp is told how many bytes of events the last read brought, before the next read.
	caughtUp func(brought int)
	*frameBuffers
	unread   []byte // the end of in, from the first line that has not been handled
	searched int    // bytes of unread that hold no line break
	brought  int
	total    int
	isError  bool // the event is named "error"
	isPing   bool
	bare     bool // the event is JSON with no "data:" before it
	drained  bool
	err      error
}

type frameBuffers struct {
	in, event []byte
	out       bytes.Buffer
}

var framePool = sync.Pool{New: func() any { return &frameBuffers{in: make([]byte, 0, readSize)} }}

func (f *frames) open(source io.ReadCloser) {
	f.source, f.frameBuffers = source, framePool.Get().(*frameBuffers)
}

func (f *frames) Close() error {
	if cap(f.in)+cap(f.event)+f.out.Cap() <= 8*readSize {
		f.in, f.event = f.in[:0], f.event[:0]
		f.out.Reset()
		framePool.Put(f.frameBuffers)
	}
	f.frameBuffers, f.unread = nil, nil
	return f.source.Close()
}

func (f *frames) Read(p []byte) (int, error) {
	for f.out.Len() == 0 {
		switch end := bytes.IndexByte(f.unread[f.searched:], '\n') + 1; {
		case end > 0:
			end += f.searched
			f.line(f.unread[:end])
			f.unread, f.searched = f.unread[end:], 0
		case f.err == nil:
			f.fill()
		case f.drained && (len(f.unread)+len(f.event) > 0 || f.isError):
			f.line(f.unread)
			f.dispatch()
			f.unread, f.searched = nil, 0
		default:
			return 0, f.err
		}
	}
	return f.out.Read(p)
}

// fill reads once, after the start of a line that is held.
func (f *frames) fill() {
	f.caughtUp(f.brought)
	held := len(f.unread)
	switch {
	case held+len(f.event) > maxEventBytes:
		f.err = tooLarge("A piece of the reply was larger than %d MiB", maxEventBytes>>20)
		return
	case f.total > maxStreamBytes:
		f.err = tooLarge("The reply's stream was larger than %d MiB", maxStreamBytes>>20)
		return
	case held < len(f.in):
		copy(f.in, f.unread)
	}
	f.in = slices.Grow(f.in[:held], readSize/2)
	n, err := f.source.Read(f.in[held:cap(f.in)])
	f.in, f.total, f.err, f.drained = f.in[:held+n], f.total+n, err, errors.Is(err, io.EOF)
	f.unread, f.searched, f.brought = f.in, held, 0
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
		// A line can end two events, and skimming the second must not overtake the first.
		if f.brought += len(event); f.out.Len() > 0 || !f.skim(event) {
			f.out.WriteString("data:" + string(rune(guard)))
			f.out.Write(event)
			f.out.WriteByte('\n')
		}
	}
	f.event, f.isError, f.isPing, f.bare = f.event[:0], false, false, false
}
