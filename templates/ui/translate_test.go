package ui

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestEveryStringIsInEveryLanguage(t *testing.T) {
	blank := regexp.MustCompile(`\{\{\s*\.\w+`)
	blanks := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(blank.FindAllString(text, -1))))
	}
	for _, from := range Languages {
		for _, to := range Languages {
			for key, text := range catalogues[from]().fixed {
				other := catalogues[to]().fixed[key]
				if other == "" {
					t.Errorf("%s is in %s but not in %s", key, from, to)
				} else if !slices.Equal(blanks(text), blanks(other)) {
					t.Errorf("%s has different blanks in %s and %s", key, from, to)
				}
			}
		}
	}
}

func TestSourcesNameOnlyStringsAndIconsThatExist(t *testing.T) {
	key, icon := regexp.MustCompile(`(?:\bT\([\w.()]+, |\bt\()"(\w+\.[\w.]+)"[,)]`), regexp.MustCompile(`\b(?:Icon|IconButton|Empty)\("([\w-]+)"`)
	repository := os.DirFS("../..")
	for _, root := range []string{"templates", "server", "web/src"} {
		err := fs.WalkDir(repository, root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !slices.Contains([]string{".go", ".ts"}, path.Ext(name)) || strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repository, name)
			for _, m := range key.FindAllStringSubmatch(string(source), -1) {
				if !Has(t.Context(), m[1]) {
					t.Errorf("%s: no string %s", name, m[1])
				}
			}
			for _, m := range icon.FindAllStringSubmatch(string(source), -1) {
				if icons[m[1]] == "" {
					t.Errorf("%s: no icon %s", name, m[1])
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestMatchLanguage(t *testing.T) {
	for _, tt := range []struct{ chosen, accepted, want string }{
		{"", "", English},
		{"", "fr-FR,de;q=0.8", English},
		{"", "zh-CN,zh;q=0.9,en;q=0.8", Chinese},
		{"", "zh-TW", Chinese},
		{"", "en-GB,zh;q=0.5", English},
		{"en", "zh-CN", English},
		{"zh", "en-US", Chinese},
		{"not a language", "zh-CN", Chinese},
	} {
		if got := MatchLanguage(tt.chosen, tt.accepted); got != tt.want {
			t.Errorf("MatchLanguage(%q, %q) = %q, want %q", tt.chosen, tt.accepted, got, tt.want)
		}
	}
}
