package value

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
)

// Visible spells out the characters that hide or reorder text, as in "⟨U+202E⟩".
func Visible(text string) string {
	return reveal(text, func(plain string) string { return plain }, "⟨U+%04X⟩")
}

// Text draws other people's text, with the characters that hide or reorder it spelled out and marked.
func Text(text string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, reveal(text, templ.EscapeString[string], `<mark class="unseen">⟨U+%04X⟩</mark>`))
		return err
	})
}

func reveal(text string, escape func(string) string, mark string) string {
	var out strings.Builder
	var written int
	var previous rune
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if hidden(r) {
			if n := belongs(previous, text[at:]); n > 0 {
				size = n
			} else {
				out.WriteString(escape(text[written:at]))
				fmt.Fprintf(&out, mark, r)
				written, r = at+size, 0
			}
		}
		at, previous = at+size, r
	}
	if written == 0 {
		return escape(text)
	}
	return out.String() + escape(text[written:])
}

func hidden(r rune) bool {
	if r < 0x7F {
		return r < ' ' && r != '\n' && r != '\t'
	}
	const hairSpace, blankBraille = '\u200A', '\u2800'
	return r == hairSpace || r == blankBraille ||
		unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

const (
	joiner     = '\u200D'
	emojiStyle = '\uFE0F'
)

// The tags of the flags of England, Scotland and Wales. Any other run of tags can spell a hidden message.
var flagTags = []string{
	"\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

// belongs returns how many bytes at the start of rest are an ordinary part of a line end or an emoji.
func belongs(previous rune, rest string) int {
	r, size := utf8.DecodeRuneInString(rest)
	next, _ := utf8.DecodeRuneInString(rest[size:])
	const keycap = '\u20E3'
	if r == '\r' && next == '\n' ||
		r == emojiStyle && (pictorial(previous) || next == keycap) ||
		r == joiner && (pictorial(previous) || previous == emojiStyle) && pictorial(next) {
		return size
	}
	for _, tags := range flagTags {
		if previous == '🏴' && strings.HasPrefix(rest, tags) {
			return len(tags)
		}
	}
	return 0
}

func pictorial(r rune) bool {
	return r >= 0x1F000 && r <= 0x1FAFF || r != utf8.RuneError && !hidden(r) && unicode.Is(unicode.So, r) || strings.ContainsRune("‼⁉ℹ↔⤴⤵◻◼〰〽", r)
}
