package tool

import (
	"bytes"
	stdjson "encoding/json"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Member is one entry of a JSON object.
type Member struct {
	Name  string
	Value jsontext.Value
}

// Members splits a JSON object up to its first fault, keeping order and digits. Any other value has none.
func Members(object jsontext.Value) (members []Member) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object))
	if open, _ := dec.ReadToken(); open.Kind() != '{' {
		return nil
	}
	for dec.PeekKind() == '"' {
		token, err := dec.ReadToken()
		if err != nil {
			break
		}
		name := token.String()
		value, err := dec.ReadValue()
		if err != nil {
			break
		}
		members = append(members, Member{name, value.Clone()})
	}
	return members
}

// Items splits a valid JSON array. Any other value has none.
func Items(array jsontext.Value) (items []jsontext.Value) {
	if json.Unmarshal(array, &items) != nil {
		return nil
	}
	return items
}

// Object joins members into a JSON object.
func Object(members []Member) jsontext.Value {
	object := jsontext.Value{'{'}
	for i, m := range members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, String(m.Name)...), ':'), m.Value...)
	}
	return append(object, '}')
}

// String quotes text as JSON, replacing bytes that are not UTF-8.
func String(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return quoted
}

// Plain returns the text of a JSON string, and any other value as it is written.
func Plain(value jsontext.Value) string {
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value)
	}
	return string(value)
}

// JSON encodes a value whose type is known to be encodable, the same way every time.
func JSON(value any) jsontext.Value {
	text, err := encode(value)
	if err != nil {
		panic(err)
	}
	return text
}

func encode(value any) (jsontext.Value, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), keepDigits)
}

// keepDigits reads and writes encoding/json.Number as the number that it spells. A number read into
// an interface becomes one too, where it would otherwise be rounded to a float64.
var keepDigits = json.JoinOptions(
	json.WithMarshalers(json.MarshalFunc(func(n stdjson.Number) ([]byte, error) { return stdjson.Marshal(n) })),
	json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(func(text []byte, n *stdjson.Number) error { return stdjson.Unmarshal(text, n) }),
		json.UnmarshalFromFunc(func(dec *jsontext.Decoder, value *any) error {
			if dec.PeekKind() != '0' {
				return errors.ErrUnsupported
			}
			text, err := dec.ReadValue()
			*value = stdjson.Number(text)
			return err
		}),
	)),
)

// Body turns whatever a backend answered into a result: compact JSON if it is JSON, else a string,
// as is JSON nested over 100 deep. An answer longer than MaxResult becomes a string of its start, marked as cut.
func Body(answer []byte) jsontext.Value {
	if len(answer) > MaxResult {
		start := bytes.ToValidUTF8(answer[:MaxResult/2], nil)
		return Object([]Member{{"cut", String("The answer was too large to keep. This is its start.")}, {"start", String(string(start))}})
	}
	if value := jsontext.Value(bytes.Clone(answer)); value.Format() == nil && !tooDeep(value) {
		return value
	}
	return String(string(answer))
}

// tooDeep takes valid JSON.
func tooDeep(value jsontext.Value) bool {
	const deepest = 100
	depth, quoted := 0, false
	for i := 0; i < len(value) && depth <= deepest; i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '[' || c == '{'):
			depth++
		case !quoted && (c == ']' || c == '}'):
			depth--
		}
	}
	return depth > deepest
}
