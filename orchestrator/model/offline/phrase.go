package offline

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// phrase is an example, ready to match.
type phrase struct {
	tool       *tool.Tool
	example    tool.Example
	pattern    *regexp.Regexp
	parameters []parameter // one for each of the pattern's groups
	weight     int         // the more a phrase spells out, the better its match
}

var (
	// token is a {parameter}, a Chinese character or a word.
	token = regexp.MustCompile(`\{[^{}]+\}|\p{Han}|[^\s\p{Z}\p{P}\p{S}\p{Han}]+`)
	// fillers may be there or not, whatever the phrase says.
	fillers = []string{"a", "an", "the", "my", "me", "的"}
)

const (
	// gap holds no minus sign or point, which belong to a number.
	gap     = `[\s\p{Z},:#、]`
	filler  = `(?:(?:an?|the|my|me|number|no\.)` + gap + `+|(?:一下|的|号)` + gap + `*)*`
	opening = `^(?:(?:please|kindly|can you|could you|would you|i want to|i'd like to|hi|hello)\b` + gap + `*|(?:请问|请|麻烦|你好|帮我|帮忙|我想|我要)` + gap + `*)*`
	closing = `(?:[\s\p{Z}.,!?。、~…]|\b(?:please|thanks|thank you)|谢谢|一下|吧|吗|呢)*$`
)

// narrow turns full-width letters, digits and signs into plain ones, one rune for one.
func narrow(text string) string {
	return strings.Map(func(r rune) rune {
		if p := width.LookupRune(r); p.Kind() == width.EastAsianFullwidth {
			return p.Narrow()
		}
		return r
	}, text)
}

// phrasesFor compiles the examples whose words are all in the message, which are few.
func phrasesFor(message string, tools []*tool.Tool) (phrases []phrase) {
	message = strings.ToLower(narrow(message))
	absent := func(word string) bool { return word[0] != '{' && !strings.Contains(message, strings.ToLower(word)) }
	for _, t := range tools {
		for _, example := range t.Examples {
			words := slices.DeleteFunc(token.FindAllString(narrow(example.Phrase), -1), func(word string) bool {
				return slices.Contains(fillers, strings.ToLower(word))
			})
			if len(words) == 0 || slices.ContainsFunc(words, absent) {
				continue
			}
			if p, err := compile(t, example, words); err == nil {
				phrases = append(phrases, p)
			}
		}
	}
	return phrases
}

func compile(t *tool.Tool, example tool.Example, words []string) (p phrase, err error) {
	p = phrase{tool: t, example: example}
	pattern, end := "(?is)"+opening, closing
	var previous slot
	for i, word := range words {
		current := slot{word: word}
		if word[0] == '{' {
			current = slot{parameter: parameterOf(t, strings.Trim(word, "{}"))}
		}
		if i > 0 {
			pattern += between(previous, current)
		}
		previous, end = current, closing
		param := current.parameter
		if current.word != "" {
			pattern += regexp.QuoteMeta(word)
			p.weight += 2 * utf8.RuneCountInString(word)
			continue
		}
		pattern, p.parameters = pattern+"("+param.pattern()+")", append(p.parameters, param)
		if !param.freeText() {
			p.weight++
		} else if param.field.Multiline {
			end = "$" // prose keeps its last full stop
		}
	}
	p.pattern, err = regexp.Compile(pattern + end)
	return p, err
}

// slot is a word of a phrase, or else a parameter.
type slot struct {
	word string
	parameter
}

// between is what may separate two slots. Space is needed only where nothing else shows the boundary.
func between(left, right slot) string {
	space := gap + "+"
	switch {
	case left.word != "" && right.word != "":
		space = `[\s\p{Z}\p{P}]*`
	case strings.ContainsFunc(left.word+right.word, isHan), right.numeric() && (left.word != "" || len(left.choices) > 0):
		space = gap + "*"
	case right.word != "":
		space = `(?:` + gap + `|['’])+`
	case left.word == "":
		space = gap + `*[\s\p{Z}]` // a comma alone would cut 1,000 in two
	}
	if right.word == "" && right.freeText() {
		return space + `(?:一下)?`
	}
	return space + filler
}

func bestMatch(phrases []phrase, text string) (best *wish) {
	plain, weight := narrow(text), -1
	for _, p := range phrases {
		if p.weight <= weight {
			continue
		}
		if at := p.pattern.FindStringSubmatchIndex(plain); at != nil {
			best, weight = p.wish(text, plain, at[2:]), p.weight
		}
	}
	return best
}

// wish takes the values from the text as it was typed, given where they are in its plain form.
func (p phrase) wish(text, plain string, at []int) *wish {
	w, typed := &wish{tool: p.tool, language: p.example.Language}, []rune(text)
	for i, param := range p.parameters {
		from, to := utf8.RuneCountInString(plain[:at[2*i]]), utf8.RuneCountInString(plain[:at[2*i+1]])
		w.arguments = append(w.arguments, tool.Member{Name: param.name, Value: param.value(unquote(string(typed[from:to])))})
	}
	for _, given := range tool.Members(p.example.Arguments) {
		if !slices.ContainsFunc(w.arguments, func(m tool.Member) bool { return m.Name == given.Name }) {
			w.arguments = append(w.arguments, given)
		}
	}
	return w
}
