package sqltool

import (
	"errors"
	"regexp"
	"strings"
)

// A dialect is a database's way of spelling SQL.
type dialect struct {
	name     string
	postgres bool
}

// A token is a word, a quoted text or name, or one other character. Comments and spaces make none.
type token struct {
	lower      string // its text in lower case
	start, end int
	depth      int // how many parentheses enclose it
}

var (
	errUnclosed = errors.New("a quote, comment or parenthesis is not closed, or is closed twice; correct the statement")
	dollarQuote = regexp.MustCompile(`^\$([\pL_[:^ascii:]][\w[:^ascii:]]*)?\$`)
)

func (d dialect) tokens(sql string) (tokens []token, err error) {
	if strings.ContainsRune(sql, 0) {
		return nil, errors.New("the statement holds a NUL character; remove it")
	}
	depth := 0
	for at := 0; at < len(sql); {
		size, blank := d.next(sql[at:])
		if size < 0 {
			return nil, errUnclosed
		}
		t := token{strings.ToLower(sql[at : at+size]), at, at + size, depth}
		at += size
		switch t.lower {
		case "(":
			depth++
		case ")":
			if depth--; depth < 0 {
				return nil, errUnclosed
			}
			t.depth = depth
		}
		if !blank {
			tokens = append(tokens, t)
		}
	}
	if depth != 0 {
		return nil, errUnclosed
	}
	return tokens, nil
}

// next measures what rest begins with. The size is negative if that is never closed.
func (d dialect) next(rest string) (size int, blank bool) {
	switch c := rest[0]; {
	case strings.IndexByte(" \t\n\r\f\v", c) >= 0:
		return 1, true
	case strings.HasPrefix(rest, "--"):
		return d.lineComment(rest), true
	case strings.HasPrefix(rest, "/*"):
		return d.blockComment(rest), true
	case c == '\'', c == '"', c == '`' && !d.postgres:
		return quoted(rest, 0, false), false
	case c == '[' && !d.postgres:
		return through(rest, 1, "]"), false
	case (c == 'e' || c == 'E') && d.postgres && strings.HasPrefix(rest[1:], "'"):
		return quoted(rest, 1, true), false
	case c == '$' && d.postgres:
		if tag := dollarQuote.FindString(rest); tag != "" {
			return through(rest, len(tag), tag), false
		}
		return 1, false
	}
	for size < len(rest) && inWord(rest[size]) {
		size++
	}
	return max(size, 1), false
}

func inWord(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (d dialect) lineComment(rest string) int {
	for i := range len(rest) {
		if rest[i] == '\n' || rest[i] == '\r' && d.postgres {
			return i
		}
	}
	return len(rest)
}

func (d dialect) blockComment(rest string) int {
	for i, open := 2, 1; i+1 < len(rest); i++ {
		switch pair := rest[i : i+2]; {
		case pair == "*/" && open == 1:
			return i + 2
		case pair == "*/":
			open, i = open-1, i+1
		case pair == "/*" && d.postgres:
			open, i = open+1, i+1
		}
	}
	return -1
}

// quoted measures up to the partner of the quote at rest[open]. A doubled quote stands for itself.
func quoted(rest string, open int, backslashes bool) int {
	for i := open + 1; i < len(rest); i++ {
		switch {
		case rest[i] == '\\' && backslashes, rest[i] == rest[open] && i+1 < len(rest) && rest[i+1] == rest[open]:
			i++
		case rest[i] == rest[open]:
			return i + 1
		}
	}
	return -1
}

func through(rest string, from int, closer string) int {
	if i := strings.Index(rest[from:], closer); i >= 0 {
		return from + i + len(closer)
	}
	return -1
}
