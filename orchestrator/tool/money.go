package tool

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/currency"
)

// Money is how a field's amounts read.
type Money struct {
	Symbol string
	Digits int // the decimals that are always shown
	Shift  int // how many places the point moves to the left, for an amount in minor units
}

var currencies sync.Map

// Money returns the field's money format, if it has one.
func (f Field) Money() (m Money, ok bool) {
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

var amountForm = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?([eE][-+]?\d{1,2})?$`)

// Major writes an amount in major units. It never rounds.
func (m Money) Major(amount string) (major string, ok bool) {
	if !amountForm.MatchString(amount) {
		return amount, false
	}
	exact, _ := new(big.Rat).SetString(amount)
	for range m.Shift {
		exact.Mul(exact, big.NewRat(1, 10))
	}
	digits, _ := exact.FloatPrec()
	return exact.FloatString(max(digits, m.Digits)), true
}

// Format writes an amount with its symbol, and its thousands set off.
func (m Money) Format(amount string) string {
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

// Format words a value as the field asks: as money, as a choice, or as it is written.
func (f Field) Format(raw jsontext.Value, language string) string {
	text := Plain(raw)
	if money, ok := f.Money(); ok {
		return money.Format(text)
	}
	return cmp.Or(f.Choices[text].In(language), text)
}
