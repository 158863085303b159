package openai

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// padding starts the random filler with which OpenAI ends each chunk.
const padding = `,"obfuscation":"`

// shape is a decoded chunk with its one string cut out. Most chunks differ from the one before in
// that string alone; they mean the same, so they are read by comparing bytes.
type shape struct {
	before, after []byte
	padded        bool
	add           func(text []byte)
	text          []byte
}

// learn remembers that chunk did nothing but pass the string value to add.
func (s *shape) learn(chunk []byte, value jsontext.Value, add func([]byte)) {
	at := bytes.Index(chunk, value)
	if value.Kind() != '"' || at < 0 || at != bytes.LastIndex(chunk, value) {
		return
	}
	s.before, s.after, s.padded, s.add = chunk[:at], chunk[at+len(value):], false, add
	if head, tail, ok := bytes.Cut(s.after, []byte(padding)); ok && isFiller(tail) {
		s.after, s.padded = s.after[:len(head)+len(padding)], true
	}
}

// read handles a chunk of the known shape. Any other makes it forget the shape.
func (s *shape) read(chunk []byte) bool {
	if s.add == nil {
		return false
	}
	value, ok := bytes.CutPrefix(chunk, s.before)
	if ok && s.padded {
		at := bytes.LastIndex(value, s.after)
		ok = at >= 0 && isFiller(value[at+len(s.after):])
		value = value[:max(at, 0)]
	} else if ok {
		value, ok = bytes.CutSuffix(value, s.after)
	}
	if ok {
		var err error
		if s.text, err = jsontext.AppendUnquote(s.text[:0], value); err == nil {
			s.add(s.text)
			return true
		}
	}
	s.add = nil
	return false
}

func isFiller(tail []byte) bool {
	filler, ok := bytes.CutSuffix(tail, []byte(`"}`))
	return ok && !bytes.ContainsFunc(filler, notAlphanumeric)
}
