package value

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/currency"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Money is how a field's amounts read.
type Money struct {
	Symbol string
	Digits int // the decimals that are always shown
	Shift  int // how many places the point moves to the left, for an amount in minor units
}

var currencies sync.Map

// MoneyOf returns a field's money format, if it has one.
func MoneyOf(f tool.Field) (m Money, ok bool) {
	if f.Currency == "" {
		return m, false
	}
	if known, ok := currencies.Load(f.Currency); ok {
		m = known.(Money)
	} else {
		unit, err := currency.ParseISO(f.Currency)
		if err != nil {
			return m, false
		}
		// The narrow symbols would make all dollars look alike, and the yen look like the yuan.
		if m.Symbol = fmt.Sprint(currency.Symbol(unit)); unit == currency.CNY {
			m.Symbol = "¥"
		}
		m.Digits, _ = currency.Standard.Rounding(unit)
		currencies.Store(f.Currency, m)
	}
	if f.Minor {
		m.Shift = m.Digits
	}
	return m, true
}

var decimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][-+]?\d{1,2})?$`)

// Major writes an amount in major units. It never rounds.
func (m Money) Major(amount string) (major string, ok bool) {
	if !decimal.MatchString(amount) {
		return amount, false
	}
	exact, _ := new(big.Rat).SetString(amount)
	for range m.Shift {
		exact.Mul(exact, big.NewRat(1, 10))
	}
	digits, _ := exact.FloatPrec()
	return exact.FloatString(max(digits, m.Digits)), true
}

func (m Money) format(amount string) string {
	major, ok := m.Major(amount)
	if !ok {
		return amount
	}
	if digits, negative := strings.CutPrefix(major, "-"); negative {
		return "-" + m.Symbol + grouped(digits)
	}
	return m.Symbol + grouped(major)
}

func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for at := len(whole) - 3; at > strings.Count(whole, "-"); at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Format words a value as its field asks: as money, as a choice, or as it is written.
func Format(f tool.Field, raw jsontext.Value, language string) string {
	text := tool.Plain(raw)
	if money, ok := MoneyOf(f); ok {
		return money.format(text)
	}
	return cmp.Or(f.Choices[text].In(language), text)
}

// Clip shortens text to about so many bytes, and says so with an ellipsis.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	for most > 0 && !utf8.RuneStart(text[most]) {
		most--
	}
	return text[:most] + "…"
}

// Indent lays JSON out for reading, keeping its order and digits.
func Indent(raw jsontext.Value) string {
	laid := raw.Clone()
	_ = laid.Indent(jsontext.WithIndent("  ")) // what is not JSON stays as it is
	return string(laid)
}
