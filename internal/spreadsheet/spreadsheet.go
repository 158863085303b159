// Package spreadsheet writes CSV that a spreadsheet program opens without running or changing anything.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// NewWriter starts a file with the byte order mark by which Excel knows UTF-8. Pass each cell
// through Text or Number.
func NewWriter(w io.Writer) (*csv.Writer, error) {
	_, err := io.WriteString(w, "\uFEFF")
	return csv.NewWriter(w), err
}

var (
	numeric = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)
	// A spreadsheet drops leading zeros, and rewrites exponents and whole numbers of 12 digits or more.
	rewritten = regexp.MustCompile(`^-?(0\d|\d{12})|[eE]`)
)

// Text makes a cell that stays text. What would start a formula gets an apostrophe before it, and
// digits that would be rounded get a tab after them.
func Text(text string) string {
	start := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	switch {
	case strings.IndexAny(start, "=+-@＝＋－＠") == 0 || strings.IndexAny(text, "\t\r\n") == 0:
		return "'" + text
	case numeric.MatchString(text) && !survives(text):
		return text + "\t"
	}
	return text
}

// Number makes a cell that can be summed, unless a spreadsheet would change its digits.
func Number(digits string) string {
	if numeric.MatchString(digits) && survives(digits) {
		return digits
	}
	return Text(digits)
}

func survives(number string) bool {
	const precision = 15
	return !rewritten.MatchString(number) && len(number)-strings.Count(number, "-")-strings.Count(number, ".") <= precision
}
