package store

import (
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/countersign-dev/countersign/orchestrator"
)

// Text is indexed by short runs of characters, so that a search needs no dictionary of any language:
// by threes, or by ones and twos in scripts that put no space between words. The index only proposes
// entries; each is then read from the log and checked against the query.

// fold evens out letter case, and keeps the number of characters.
func fold(text string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

// dense reports whether a single character is worth looking for: Chinese, Japanese, Korean and emoji are.
func dense(r rune) bool { return r >= 0x2600 }

func inWord(r rune) bool { return !dense(r) && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// terms is a set of terms of the word index.
type terms map[string]struct{}

// add spells punctuation in its wide form, which neither database's query syntax gives a meaning.
func (t terms) add(characters []rune) {
	term := make([]byte, 0, 12)
	for _, r := range characters {
		if r < utf8.RuneSelf && !inWord(r) {
			r += 0xFEE0
		}
		term = utf8.AppendRune(term, r)
	}
	if _, known := t[string(term)]; !known {
		t[string(term)] = struct{}{}
	}
}

// addFacet adds a term that stands for exact values, such as an owner or a status.
func (t terms) addFacet(values ...string) {
	h := fnv.New64a()
	_, _ = h.Write([]byte(strings.Join(values, "\x00")))
	t[strconv.FormatUint(h.Sum64(), 36)] = struct{}{}
}

// addText adds all that a text can be found by.
func (t terms) addText(text string) {
	seen := map[string]bool{}
	for field := range strings.FieldsSeq(text) {
		if seen[field] {
			continue
		}
		seen[field] = true
		word := []rune(fold(field))
		t.addRuns(word, 1)
		for i, r := range word {
			if i == 0 || !inWord(r) || !inWord(word[i-1]) {
				t.add(word[i : i+1])
				t.add(word[i:min(i+2, len(word))])
			}
		}
	}
}

// addRuns adds terms that every text that contains word has, and reports whether there are any. A query
// strides over letters: runs that overlap come together nearly always, so they cost time and rule out little.
func (t terms) addRuns(word []rune, stride int) (added bool) {
	for i, r := range word {
		switch {
		case i%stride != 0 && i+3 != len(word) && !dense(r) && unicode.IsLetter(r):
			continue
		case dense(r):
			t.add(word[i:min(i+2, len(word))])
		case i+3 <= len(word) && !slices.ContainsFunc(word[i:i+3], dense):
			t.add(word[i : i+3])
		default:
			continue
		}
		added = true
	}
	return added
}

func (t terms) String() string {
	var text strings.Builder
	for term := range t {
		if text.Len() > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(term)
	}
	return text.String()
}

// MaxQuery is how many characters a search may have.
const MaxQuery = 200

// search is the folded words of a query. A text matches if it contains them all.
type search []string

func parseSearch(query string) (search, error) {
	if utf8.RuneCountInString(query) > MaxQuery {
		return nil, orchestrator.Refuse(orchestrator.Invalid, "", "A search can have %d characters. Use fewer.", MaxQuery)
	}
	return strings.Fields(fold(storable(query))), nil
}

// terms are those that a matching entry has. A word of one or two letters is found where words begin.
func (q search) terms() terms {
	t := terms{}
	for _, field := range q {
		if word := []rune(field); !t.addRuns(word, 3) {
			t.add(word)
		}
	}
	return t
}

func (q search) matches(text string) bool {
	folded := fold(text)
	return !slices.ContainsFunc(q, func(word string) bool { return !strings.Contains(folded, word) })
}

// snippet is one line of a matching text, around the query's first word.
func (q search) snippet(text string) string {
	const before, length = 24, 120
	head, _, _ := strings.Cut(fold(text), q[0])
	characters := []rune(text)
	from := max(utf8.RuneCountInString(head)-before, 0)
	to := min(from+length, len(characters))
	line := strings.Join(strings.Fields(string(characters[from:to])), " ")
	if from > 0 {
		line = "…" + line
	}
	if to < len(characters) {
		line += "…"
	}
	return line
}
