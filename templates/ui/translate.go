package ui

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/language"
)

// The languages.
const (
	English = "en"
	Chinese = "zh"
)

// Languages lists the languages that pages are written in.
var Languages = []string{English, Chinese}

//go:embed locales/*.yaml
var locales embed.FS

// catalogue is one language's messages.
type catalogue struct {
	localizer *i18n.Localizer
	fixed     map[string]string // as written; for a message without blanks, this is the whole answer
	browser   map[string]string // keys like AREA.js.NAME, which scripts read with t()
}

// A language is loaded when someone first reads it.
var catalogues = map[string]func() *catalogue{
	English: sync.OnceValue(func() *catalogue { return load(English) }),
	Chinese: sync.OnceValue(func() *catalogue { return load(Chinese) }),
}

func load(code string) *catalogue {
	bundle := i18n.NewBundle(language.MustParse(code))
	bundle.RegisterUnmarshalFunc("yaml", yaml.Unmarshal)
	c := &catalogue{i18n.NewLocalizer(bundle, code), map[string]string{}, map[string]string{}}
	names, _ := fs.Glob(locales, "locales/*."+code+".yaml")
	for _, name := range names {
		file, err := bundle.LoadMessageFileFS(locales, name)
		if err != nil {
			panic(fmt.Errorf("%s: %w", name, err)) // the files are built in, and a test loads them
		}
		for _, m := range file.Messages {
			c.fixed[m.ID] = m.Other
			if strings.Contains(m.ID, ".js.") {
				c.browser[m.ID] = m.Other
			}
		}
	}
	return c
}

// Language is the viewer's language: English or Chinese.
func Language(ctx context.Context) string {
	if code := ViewerOf(ctx).Language; catalogues[code] != nil {
		return code
	}
	return English
}

// T translates a key. Pairs of name and value fill the message's blanks, such as {{.Name}}; the one
// named Count also chooses between a message's one and other forms. An unknown key stands for itself.
func T(ctx context.Context, key string, pairs ...any) string {
	c := catalogues[Language(ctx)]()
	text, known := c.fixed[key]
	if !known {
		return key
	}
	if len(pairs) == 0 {
		return text
	}
	blanks := make(map[string]any, len(pairs)/2)
	for i := 0; i+1 < len(pairs); i += 2 {
		blanks[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	// With a plural form missing, this still gives the other form.
	text, _ = c.localizer.Localize(&i18n.LocalizeConfig{MessageID: key, TemplateData: blanks, PluralCount: blanks["Count"]})
	return text
}

// Has reports whether a key has a message, for keys made from a code or a cause.
func Has(ctx context.Context, key string) bool {
	_, known := catalogues[Language(ctx)]().fixed[key]
	return known
}

var matcher = language.NewMatcher([]language.Tag{language.English, language.SimplifiedChinese, language.TraditionalChinese})

// MatchLanguage picks a language for a person's own choice or, without one, an Accept-Language header.
func MatchLanguage(chosen, accepted string) string {
	if _, i := language.MatchStrings(matcher, chosen, accepted); i > 0 {
		return Chinese
	}
	return English
}

// Explain words a refusal by its cause, else by its code. In English the server's own message, which
// is more exact than a code, comes between the two.
func Explain(ctx context.Context, code, cause, message string) string {
	switch {
	case Has(ctx, "ui.cause."+cause):
		return T(ctx, "ui.cause."+cause)
	case Language(ctx) == English && message != "", !Has(ctx, "ui.error."+code):
		return message
	}
	return T(ctx, "ui.error."+code)
}
