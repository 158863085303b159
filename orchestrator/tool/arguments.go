package tool

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits on arguments.
const (
	MaxArguments = 256 << 10
	MaxNesting   = 32
	maxDigits    = 40
	maxExponent  = 308
)

// Arguments are a call's arguments, parsed once. Neither form may be changed.
type Arguments struct {
	JSON   jsontext.Value // a compact object, members in their order, numbers as written
	Values map[string]any // the same, with numbers as encoding/json.Number
}

// ParseArguments reads a JSON object, refusing whatever two programs might read differently.
func ParseArguments(text []byte) (Arguments, error) {
	if len(text) > MaxArguments {
		return Arguments{}, fmt.Errorf("the arguments are %d bytes long and the limit is %d; send less", len(text), MaxArguments)
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(text))
	value, err := readValue(dec)
	if err == nil {
		if _, end := dec.ReadToken(); !errors.Is(end, io.EOF) {
			err = errors.New("more follows the object")
		}
	}
	if err != nil {
		return Arguments{}, fmt.Errorf("the arguments are not usable JSON (%s); send one complete JSON object", strings.TrimPrefix(err.Error(), "jsontext: "))
	}
	values, ok := value.(map[string]any)
	if !ok {
		return Arguments{}, errors.New("the arguments are not a JSON object; send one, even if it is {}")
	}
	compact := jsontext.Value(bytes.Clone(text))
	return Arguments{compact, values}, compact.Format()
}

func readValue(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxNesting {
		return nil, fmt.Errorf("nested more than %d deep", MaxNesting)
	}
	switch token.Kind() {
	case '{':
		return readObject(dec)
	case '[':
		return readList(dec)
	case '0':
		return readNumber(token.String())
	case '"':
		return token.String(), nil
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func readObject(dec *jsontext.Decoder) (any, error) {
	object := map[string]any{}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = readValue(dec); err != nil {
			return nil, err
		}
	}
}

func readList(dec *jsontext.Decoder) (any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		item, err := readValue(dec)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := dec.ReadToken()
	return list, err
}

func readNumber(text string) (any, error) {
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(text), "e")
	if digits := len(mantissa) - strings.Count(mantissa, "-") - strings.Count(mantissa, "."); digits > maxDigits {
		return nil, fmt.Errorf("a number has more than %d digits", maxDigits)
	}
	if scaled {
		if n, err := strconv.Atoi(exponent); err != nil || n > maxExponent || n < -maxExponent {
			return nil, fmt.Errorf("a number has an exponent beyond ±%d", maxExponent)
		}
	}
	return stdjson.Number(text), nil
}

// Key is equal for arguments that mean the same, whatever their order of members or spelling of numbers.
func (a Arguments) Key() string { return string(appendKey(nil, a.Values)) }

func appendKey(key []byte, value any) []byte {
	switch v := value.(type) {
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key = appendKey(appendKey(key, name), v[name])
		}
		return append(key, '}')
	case []any:
		key = append(key, '[')
		for _, item := range v {
			key = appendKey(key, item)
		}
		return append(key, ']')
	case stdjson.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		return append(append(key, exact.RatString()...), ',')
	case string:
		return append(append(strconv.AppendInt(append(key, '"'), int64(len(v)), 10), ':'), v...)
	default:
		return fmt.Append(key, v)
	}
}
