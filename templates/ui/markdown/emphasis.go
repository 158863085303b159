package markdown

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// emphasis lets asterisks work beside punctuation in Chinese, Japanese and Korean. CommonMark wants a
// space there, so it leaves **金额：**300 as it is.
type emphasis struct{ parser.InlineParser }

func (e emphasis) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	node := e.InlineParser.Parse(parent, block, pc)
	run, ok := node.(*parser.Delimiter)
	if !ok || run.Char != '*' {
		return node
	}
	head := block.Source()[:run.Segment.Start]
	before, size := utf8.DecodeLastRune(head)
	earlier, _ := utf8.DecodeLastRune(head[:len(head)-size])
	after, width := utf8.DecodeRune(block.Source()[run.Segment.Stop:])
	if slices.ContainsFunc([]rune{earlier, before, after}, unspaced) {
		run.CanOpen = width > 0 && !unicode.IsSpace(after)
		run.CanClose = size > 0 && !unicode.IsSpace(before)
	}
	return node
}

var widePunctuation = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x3001, Hi: 0x303f, Stride: 1}, {Lo: 0xff01, Hi: 0xffe6, Stride: 1}}}

func unspaced(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, widePunctuation)
}
