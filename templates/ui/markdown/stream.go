package markdown

import (
	"bytes"
	"context"
	"slices"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
)

// longBlock is the size from which a code block, list or table is sent in parts, and from which a
// block that has no parts is rendered less and less often.
const longBlock = 1 << 10

// Stream renders a text as it grows, in time and bytes proportional to its length. What it shows is
// what Render would, except that long blocks are in parts and a link's definition may come too late.
type Stream struct {
	tail      []byte // the text that may still change its meaning
	rendered  int    // how much of tail had come at the last render
	shown     int    // how much of it the reader has, as HTML or as Plain
	continued bool   // tail begins with a later part of a block
}

// Update is a change to what a reader sees: either Plain is set, or the other two.
type Update struct {
	Done  string `json:"done,omitzero"`  // HTML that is final, and goes before the tail
	Tail  string `json:"tail,omitzero"`  // HTML that replaces the last tail
	Plain string `json:"plain,omitzero"` // text to add at the end of the tail
}

// Write adds to the text.
func (s *Stream) Write(text string) { s.tail = append(s.tail, text...) }

// Flush returns what has changed since the last Flush.
func (s *Stream) Flush(ctx context.Context) (u Update) {
	if s.rendered > 2*longBlock && len(s.tail) < s.rendered+s.rendered/8 {
		u.Plain, s.shown = string(s.tail[s.shown:]), len(s.tail)
		return u
	}
	d := parse(s.tail)
	if at := d.lastBreak(); at > 0 {
		u.Done, d = s.finish(ctx, at, nil, false)
	}
	if at, head := d.lastPart(); at > longBlock+len(head) {
		var part string
		part, d = s.finish(ctx, at, head, true)
		u.Done += part
	}
	u.Tail, s.rendered, s.shown = s.mark(d.render(ctx, false)), len(s.tail), len(s.tail)
	return u
}

// finish renders the tail up to an offset for good, and goes on with head and the rest.
func (s *Stream) finish(ctx context.Context, at int, head []byte, within bool) (string, document) {
	html := s.mark(parse(s.tail[:at:at]).render(ctx, true))
	s.tail, s.continued = slices.Concat(head, s.tail[at:]), within
	return html, parse(s.tail)
}

// mark lets the style sheet join a block's later part to the one before.
func (s *Stream) mark(html string) string {
	if s.continued {
		return `<i class="continued"></i>` + html
	}
	return html
}

// lastBreak is where the last block begins that nothing to come can join to the one before: it follows
// a blank line, and its first line is whole.
func (d document) lastBreak() int {
	for n := d.root.LastChild(); n != nil && n.PreviousSibling() != nil; n = n.PreviousSibling() {
		if at := d.wholeLine(n.Pos()); at > 0 && len(bytes.TrimSpace(d.source[d.lineStart(at-1):at])) == 0 {
			return at
		}
	}
	return 0
}

// lastPart is where the last block can be parted, and the lines that open it again.
func (d document) lastPart() (at int, head []byte) {
	switch n := d.root.LastChild().(type) {
	case *ast.FencedCodeBlock:
		if lines := n.Lines(); lines.Len() > 2 {
			return d.lineStart(lines.At(lines.Len() - 2).Start), d.source[d.lineStart(n.Pos()):d.lineStart(lines.At(0).Start)]
		}
	case *east.Table:
		if n.ChildCount() > 3 {
			header := n.FirstChild()
			return d.lineStart(n.LastChild().PreviousSibling().Pos()), d.source[d.lineStart(header.FirstChild().Pos()):d.lineStart(header.NextSibling().Pos())]
		}
	case *ast.List:
		if n.ChildCount() > 2 {
			return d.lineStart(n.LastChild().PreviousSibling().Pos()), nil
		}
	}
	return 0, nil
}

func (d document) lineStart(offset int) int {
	return bytes.LastIndexByte(d.source[:min(max(offset, 0), len(d.source))], '\n') + 1
}

// wholeLine is the start of the line that holds an offset, or 0 if that line has not ended.
func (d document) wholeLine(offset int) int {
	at := d.lineStart(offset)
	if bytes.IndexByte(d.source[at:], '\n') < 0 {
		return 0
	}
	return at
}
