package markdown

import (
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/util"
)

// maxHighlighted is the longest block that is coloured, in bytes. Lexing costs far more than all the rest.
const maxHighlighted = 16 << 10

// languages spares the registry's own look-up, which tries every file pattern on a name that it lacks.
var languages = sync.OnceValue(func() map[string]chroma.Lexer {
	byName := map[string]chroma.Lexer{"yml": lexers.Get("yaml")}
	for _, lexer := range lexers.GlobalLexerRegistry.Lexers {
		byName[strings.ToLower(lexer.Config().Name)] = lexer
		for _, alias := range lexer.Config().Aliases {
			byName[alias] = lexer
		}
	}
	return byName
})

func renderCode(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	out, code, language := w.(*output), string(n.Lines().Value(source)), ""
	if fenced, ok := n.(*ast.FencedCodeBlock); ok {
		language = string(fenced.Language(source))
	}
	var lexer chroma.Lexer
	if out.highlight && len(code) <= maxHighlighted {
		lexer = languages()[strings.ToLower(language)]
	}
	return ast.WalkContinue, codeBlock(language, colour(lexer, code)).Render(out.ctx, out)
}

// colour escapes code, and marks it with the few classes that the style sheet knows.
func colour(lexer chroma.Lexer, code string) string {
	if lexer == nil {
		return templ.EscapeString(code)
	}
	tokens, err := chroma.Coalesce(lexer).Tokenise(nil, code)
	if err != nil {
		return templ.EscapeString(code)
	}
	var b strings.Builder
	for token := tokens(); token != chroma.EOF; token = tokens() {
		if class := classOf(token.Type); class == "" {
			b.WriteString(templ.EscapeString(token.Value))
		} else {
			b.WriteString(`<span class="` + class + `">` + templ.EscapeString(token.Value) + `</span>`)
		}
	}
	return b.String()
}

func classOf(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.GenericDeleted:
		return "k"
	case t.InSubCategory(chroma.LiteralString), t == chroma.GenericInserted:
		return "s"
	case t.InSubCategory(chroma.LiteralNumber):
		return "m"
	case t.InCategory(chroma.Comment):
		return "c"
	case t == chroma.NameFunction, t == chroma.NameClass, t == chroma.NameBuiltin, t == chroma.NameTag, t == chroma.NameAttribute:
		return "n"
	}
	return ""
}
