package document

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxDepth = 200

// Error is a fault at a line of a document. It quotes no value, since one might be a secret.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(line int, format string, args ...any) error {
	return &Error{max(line, 1), fmt.Sprintf(format, args...)}
}

func tooDeep(line int) error {
	return errorAt(line, "this is nested more than %d deep; flatten it", maxDepth)
}

// Read parses at most limit bytes of UTF-8, or of UTF-16 with a byte order mark. An empty document is Null.
// Aliases may add limit bytes again. A fault in the text is an *Error.
func Read(r io.Reader, limit int) (*Node, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, errorAt(1, "the file is larger than %d MB; check that it is the right one, or remove what is not needed", limit>>20)
	}
	line := 0
	for content := range bytes.Lines(text) {
		if line++; !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return nil, errorAt(line, "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	// YAML parsers refuse some JSON, such as an emoji escaped as a surrogate pair.
	if repeats := jsontext.AllowDuplicateNames(true); jsontext.Value(text).IsValid(repeats) {
		return (&jsonReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(text), repeats), text: text, line: 1}).value()
	}
	return readYAML(text, len(text)+limit)
}

type jsonReader struct {
	*jsontext.Decoder
	text          []byte
	counted, line int
}

// value reads JSON that is known to be valid.
func (r *jsonReader) value() (*Node, error) {
	token, _ := r.ReadToken()
	r.line += bytes.Count(r.text[r.counted:r.InputOffset()], []byte{'\n'})
	r.counted = int(r.InputOffset())
	if r.StackDepth() > maxDepth {
		return nil, tooDeep(r.line)
	}
	n := &Node{Line: r.line}
	switch token.Kind() {
	case '"':
		n.Kind, n.Text = String, token.String()
		return n, nil
	case '{':
		n.Kind = Map
	case '[':
		n.Kind = List
	default:
		return Scalar(token.String(), r.line), nil
	}
	for r.PeekKind() != '}' && r.PeekKind() != ']' {
		if err := r.entry(n); err != nil {
			return nil, err
		}
	}
	_, err := r.ReadToken()
	return n, err
}

func (r *jsonReader) entry(parent *Node) error {
	first, err := r.value()
	if err != nil || parent.Kind == List {
		parent.Items = append(parent.Items, first)
		return err
	}
	value, err := r.value()
	if err != nil {
		return err
	}
	return parent.add(Member{first.Text, first.Line, value})
}
