package openai

import "bytes"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	blanks     = " \t\r\n"
	maxBlanks  = 64 // before an opening tag
)

// thinkFilter separates the reasoning that some servers leave in <think> tags. Only tags that open
// the reply count, so an answer can still talk about them.
type thinkFilter struct {
	state int
	held  []byte // may be the start of a tag
}

const (
	beforeThought = iota
	inThought
	afterThought
	inAnswer
)

func (f *thinkFilter) write(text []byte, out func(text []byte, isReasoning bool)) {
	if len(f.held) > 0 {
		text, f.held = append(f.held, text...), nil
	}
	for f.state != inAnswer {
		if f.state == inThought {
			thought, rest, closed := bytes.Cut(text, []byte(thinkClose))
			if !closed {
				if at := bytes.LastIndexByte(text, '<'); at >= 0 && bytes.HasPrefix([]byte(thinkClose), text[at:]) {
					thought, f.held = text[:at], bytes.Clone(text[at:])
				}
				out(thought, true)
				return
			}
			out(thought, true)
			text, f.state = rest, afterThought
		}
		rest := bytes.TrimLeft(text, blanks)
		if f.state == afterThought {
			text = rest
		}
		switch near := len(text)-len(rest) <= maxBlanks; {
		case near && bytes.HasPrefix(rest, []byte(thinkOpen)):
			text, f.state = rest[len(thinkOpen):], inThought
		case near && bytes.HasPrefix([]byte(thinkOpen), rest):
			f.held = bytes.Clone(text)
			return
		default:
			f.state = inAnswer
		}
	}
	out(text, false)
}

func (f *thinkFilter) flush(out func(text []byte, isReasoning bool)) {
	if len(bytes.TrimLeft(f.held, blanks)) > 0 {
		out(f.held, f.state == inThought)
	}
	f.held = nil
}
