// Package markdown renders what a model writes. Raw HTML stays text and images become links, so
// nothing in an answer runs or loads by itself.
package markdown

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// The parsers are goldmark's own, less those for HTML.
var engine = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(inOrder(
				parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
				parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(),
				parser.NewBlockquoteParser(), parser.NewParagraphParser(),
			)...),
			parser.WithInlineParsers(inOrder(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), emphasis{parser.NewEmphasisParser()})...),
			parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		)),
		goldmark.WithExtensions(
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), // the CSP forbids style attributes
			extension.Strikethrough, extension.Linkify,
		),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(overrides{}, 1))),
	)
})

func inOrder(parsers ...any) (prioritized []util.PrioritizedValue) {
	for i, p := range parsers {
		prioritized = append(prioritized, util.Prioritized(p, 100*(i+1)))
	}
	return prioritized
}

// Render turns a whole text into HTML.
func Render(ctx context.Context, source string) string {
	return parse([]byte(source)).render(ctx, true)
}

type document struct {
	root   ast.Node
	source []byte
}

func parse(source []byte) document {
	return document{engine().Parser().Parse(text.NewReader(source)), source}
}

// output is what node renderers write to, and how they learn whom they write for.
type output struct {
	strings.Builder
	ctx       context.Context
	highlight bool
}

func (*output) Available() int { return 0 }
func (*output) Buffered() int  { return 0 }
func (*output) Flush() error   { return nil }

func (d document) render(ctx context.Context, highlight bool) string {
	out := &output{ctx: ctx, highlight: highlight}
	out.Grow(len(d.source) + len(d.source)/4 + 16)
	_ = engine().Renderer().Render(out, d.source, d.root) // a Builder takes everything
	return out.String()
}

// overrides renders the nodes whose standard form does not suit a chat.
type overrides struct{}

func (overrides) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindFencedCodeBlock, renderCode)
	r.Register(ast.KindCodeBlock, renderCode)
	// Models pick levels for their size. To the page's outline they are all one level below its title.
	r.Register(ast.KindHeading, around("</h2>\n", func(n ast.Node, _ []byte) string {
		return `<h2 class="h` + strconv.Itoa(n.(*ast.Heading).Level) + `">`
	}))
	r.Register(east.KindTable, around("</table></div>\n", func(ast.Node, []byte) string { return `<div class="table" tabindex="0"><table>` }))
	r.Register(ast.KindLink, around("</a>", func(n ast.Node, _ []byte) string { return anchor(n.(*ast.Link).Destination) }))
	r.Register(ast.KindImage, around("</a>", func(n ast.Node, _ []byte) string {
		address := n.(*ast.Image).Destination
		if n.HasChildren() {
			return anchor(address)
		}
		return anchor(address) + string(util.EscapeHTML(address))
	}))
	r.Register(ast.KindAutoLink, around("</a>", func(n ast.Node, source []byte) string {
		link := n.(*ast.AutoLink)
		address := link.URL(source)
		if link.AutoLinkType == ast.AutoLinkEmail {
			address = append([]byte("mailto:"), address...)
		}
		return anchor(address) + string(util.EscapeHTML(link.Label(source)))
	}))
}

func around(closing string, opening func(ast.Node, []byte) string) renderer.NodeRendererFunc {
	return func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		tag := closing
		if entering {
			tag = opening(n, source)
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	}
}

// anchor opens a link that shows where it leads, and that the other site learns nothing from.
func anchor(address []byte) string {
	address = util.URLEscape(address, true)
	if html.IsDangerousURL(address) {
		return "<a>"
	}
	escaped := string(util.EscapeHTML(address))
	return `<a href="` + escaped + `" title="` + escaped + `" target="_blank" rel="noopener noreferrer">`
}
