package tool

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Search ranks tools against keywords and returns the best. Rare words count most, and a word in a
// name counts more than one in a description.
func Search(tools []*Tool, query string, most int) []*Tool {
	scores := map[*Tool]float64{}
	for _, word := range words(query) {
		var having []*Tool
		for _, t := range tools {
			if t.keywords()[word] > 0 {
				having = append(having, t)
			}
		}
		for _, t := range having {
			scores[t] += t.keywords()[word] * math.Log(1+float64(len(tools))/float64(len(having)))
		}
	}
	var found []*Tool
	for _, t := range tools {
		if t.Name == strings.TrimSpace(query) {
			scores[t] = math.Inf(1)
		}
		if scores[t] > 0 {
			found = append(found, t)
		}
	}
	slices.SortStableFunc(found, func(a, b *Tool) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), len(a.Name)-len(b.Name))
	})
	return found[:min(most, len(found))]
}

func (t *Tool) indexKeywords() {
	t.keywords = sync.OnceValue(func() map[string]float64 {
		weights := map[string]float64{}
		for _, word := range words(t.Description + " " + t.Display.Summary["en"] + " " + t.Display.Summary["zh"]) {
			weights[word] = 1
		}
		for _, word := range words(t.Name) {
			weights[word] = 3
		}
		return weights
	})
}

// words splits at punctuation and camelCase, drops plural endings, and cuts Chinese into pairs of characters.
func words(text string) (list []string) {
	var word []rune
	flush := func() {
		if len(word) > 0 {
			list, word = append(list, singular(strings.ToLower(string(word)))), word[:0]
		}
	}
	var previous rune
	for _, r := range text {
		switch {
		case unicode.Is(unicode.Han, r):
			if flush(); unicode.Is(unicode.Han, previous) {
				list = append(list, string([]rune{previous, r}))
			}
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			if unicode.IsUpper(r) && unicode.IsLower(previous) {
				flush()
			}
			word = append(word, r)
		default:
			flush()
		}
		previous = r
	}
	flush()
	return list
}

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	return strings.TrimRight(word, "es")
}
