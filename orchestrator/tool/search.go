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
			if t.weigh(word) > 0 {
				having = append(having, t)
			}
		}
		for _, t := range having {
			scores[t] += t.weigh(word) * math.Log(1+float64(len(tools))/float64(len(having)))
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

// weigh counts the start of a keyword, such as "repo" or "dir", for half.
func (t *Tool) weigh(word string) float64 {
	const shortestStart = 3
	weight := t.keywords()[word]
	for keyword, whole := range t.keywords() {
		if len(word) >= shortestStart && strings.HasPrefix(keyword, word) {
			weight = max(weight, whole/2)
		}
	}
	return weight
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

// words splits at punctuation and camelCase, drops fillers and endings, and cuts Chinese into pairs of characters.
func words(text string) (list []string) {
	var word []rune
	flush := func() {
		if lower := strings.ToLower(string(word)); lower != "" && !slices.Contains(fillers, lower) {
			list = append(list, stem(lower))
		}
		word = word[:0]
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

var fillers = strings.Fields("a an the of to for and my")

// stem makes the forms of an English word alike: ship, ships, shipped and shipping.
func stem(word string) string {
	const shortest = 3
	for _, ending := range []string{"ies", "ied", "ings", "ing", "ed", "es", "s", "e", "y"} {
		if start, ok := strings.CutSuffix(word, ending); ok && len(start) >= shortest {
			word = start
			break
		}
	}
	letters := []rune(word)
	if n := len(letters); n > shortest && letters[n-1] == letters[n-2] && unicode.IsLetter(letters[n-1]) {
		letters = letters[:n-1]
	}
	return string(letters)
}
