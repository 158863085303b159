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
func fold(text string) string { return strings.Map(foldRune, text) }

func foldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// dense reports whether a single character is worth looking for: Chinese, Japanese, Korean and emoji are.
func dense(r rune) bool { return r >= 0x2600 }

func inWord(r rune) bool { return !dense(r) && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

// terms is a set of terms of the word index.
type terms struct {
	text   []byte              // each term after a space
	known  map[uint64]struct{} // a run's characters side by side, or a facet's hash
	fields map[string]struct{} // that have been cut into terms
	word   []rune
}

func newTerms() *terms {
	return &terms{known: map[uint64]struct{}{}, fields: map[string]struct{}{}}
}

func (t *terms) empty() bool { return len(t.text) == 0 }

// take returns the terms, with spaces between them, and empties the set for its next use.
func (t *terms) take() string {
	const keptTerms = 1024 // clearing a map takes as long as it once was large
	text := string(t.text[min(1, len(t.text)):])
	if len(t.known) > keptTerms {
		*t = *newTerms()
	}
	t.text = t.text[:0]
	clear(t.known)
	clear(t.fields)
	return text
}

// begin starts a term, unless the set has it.
func (t *terms) begin(key uint64) bool {
	before := len(t.known)
	if t.known[key] = struct{}{}; len(t.known) == before {
		return false
	}
	t.text = append(t.text, ' ')
	return true
}

// add spells punctuation in its wide form, which neither database's query syntax gives a meaning.
func (t *terms) add(characters []rune) {
	var key uint64
	for _, r := range characters {
		key = key<<21 | uint64(r+1)
	}
	if !t.begin(key) {
		return
	}
	for _, r := range characters {
		if r < utf8.RuneSelf && !inWord(r) {
			r += 0xFEE0
		}
		t.text = utf8.AppendRune(t.text, r)
	}
}

// addFacet adds a term that stands for exact values, such as an owner or a status.
func (t *terms) addFacet(values ...string) {
	h := fnv.New64a()
	_, _ = h.Write([]byte(strings.Join(values, "\x00")))
	if t.begin(h.Sum64() | 1<<63) {
		t.text = strconv.AppendUint(t.text, h.Sum64(), 36)
	}
}

// addText adds all that a text can be found by.
func (t *terms) addText(text string) {
	for field := range strings.FieldsSeq(text) {
		if _, seen := t.fields[field]; seen {
			continue
		}
		t.fields[field] = struct{}{}
		word := t.word[:0]
		for _, r := range field {
			word = append(word, foldRune(r))
		}
		t.word = word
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
func (t *terms) addRuns(word []rune, stride int) (added bool) {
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
func (q search) terms() *terms {
	t := newTerms()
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
