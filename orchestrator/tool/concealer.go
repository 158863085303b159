package tool

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Concealer masks secret values wherever a text repeats them. The zero Concealer masks nothing.
type Concealer struct {
	long  *strings.Replacer
	short *regexp.Regexp
}

// NewConcealer masks a secret of under four bytes only where it stands as a word. Masking it inside
// words would garble the text, and so give the secret away.
func NewConcealer(secrets []string) (c Concealer) {
	secrets = slices.Compact(slices.Sorted(slices.Values(secrets)))
	slices.SortStableFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs, words []string
	for _, secret := range secrets {
		switch {
		case secret == "" || secret == "null":
		case len(secret) < 4 && shortWord.MatchString(secret):
			words = append(words, secret)
		default: // a request to a model holds JSON inside JSON
			pairs = append(pairs, escaped(escaped(secret)), Masked, escaped(secret), Masked, secret, Masked)
		}
	}
	if pairs != nil {
		c.long = strings.NewReplacer(pairs...)
	}
	if words != nil {
		c.short = regexp.MustCompile(`\b(?:` + strings.Join(words, "|") + `)\b`)
	}
	return c
}

var shortWord = regexp.MustCompile(`^\w+$`)

// escaped is text as it stands inside a JSON string.
func escaped(text string) string {
	quoted := String(text)
	return string(quoted[1 : len(quoted)-1])
}

// Replace masks the secrets in a text.
func (c Concealer) Replace(text string) string {
	if c.long != nil {
		text = c.long.Replace(text)
	}
	if c.short != nil {
		text = c.short.ReplaceAllLiteralString(text, Masked)
	}
	return text
}

// JSON masks the secrets in the strings of a valid value, and leaves members' names alone.
func (c Concealer) JSON(value jsontext.Value) jsontext.Value {
	if c == (Concealer{}) || len(value) == 0 {
		return value
	}
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(value)), jsontext.NewEncoder(&out)
	for token, err := dec.ReadToken(); err == nil; token, err = dec.ReadToken() {
		if kind, read := dec.StackIndex(dec.StackDepth()); token.Kind() == '"' && (kind != '{' || read%2 == 0) {
			token = jsontext.String(c.Replace(token.String()))
		}
		_ = enc.WriteToken(token) // it came from valid JSON
	}
	return bytes.TrimSpace(out.Bytes())
}
