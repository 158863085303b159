package value

import (
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Clip shortens text to about so many bytes, and says so with an ellipsis.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	for most > 0 && !utf8.RuneStart(text[most]) {
		most--
	}
	return text[:most] + "…"
}

// Indent lays JSON out for reading, keeping its order and digits.
func Indent(raw jsontext.Value) string {
	laid := raw.Clone()
	_ = laid.Indent(jsontext.WithIndent("  ")) // what is not JSON stays as it is
	return string(laid)
}
