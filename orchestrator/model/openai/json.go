package openai

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func decode(data []byte, into any) error { return json.Unmarshal(data, into, lenient) }

func isJSON(data jsontext.Value) bool { return data.IsValid(lenient) }

func absent(value jsontext.Value) bool { return len(value) == 0 || string(value) == "null" }

// object is a JSON object that keeps its order.
type object []tool.Member

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m tool.Member) bool { return m.Name == name })
}

func (o object) get(name string) jsontext.Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o *object) set(name string, value jsontext.Value) {
	if i := o.index(name); i >= 0 {
		(*o)[i].Value = value
	} else {
		*o = append(*o, tool.Member{Name: name, Value: value})
	}
}

func (o *object) setDefault(name, value string) {
	if o.index(name) < 0 {
		o.set(name, jsontext.Value(value))
	}
}

// take removes a member and returns its value.
func (o *object) take(name string) jsontext.Value {
	value := o.get(name)
	*o = slices.DeleteFunc(*o, func(m tool.Member) bool { return m.Name == name })
	return value
}

// writer builds JSON by appending, which spares a long history any reflection.
type writer struct{ buf []byte }

func (w *writer) raw(text string) *writer {
	w.buf = append(w.buf, text...)
	return w
}

func (w *writer) value(value []byte) *writer {
	w.buf = append(w.buf, value...)
	return w
}

func (w *writer) quote(text string) *writer {
	w.buf, _ = jsontext.AppendQuote(w.buf, text) // it replaces bytes that are not UTF-8
	return w
}

// item starts an element of an array.
func (w *writer) item(start string) *writer {
	if w.buf[len(w.buf)-1] != '[' {
		w.raw(",")
	}
	return w.raw(start)
}

// member adds to an object that already has a member, if there is a value.
func (w *writer) member(name string, value jsontext.Value) *writer {
	if absent(value) {
		return w
	}
	return w.raw(",").quote(name).raw(":").value(value)
}

// marshal encodes values that were read by decode.
func marshal(value any) jsontext.Value {
	encoded, _ := json.Marshal(value, lenient)
	return encoded
}

// textOf is tool.Plain, with null as no text.
func textOf(value jsontext.Value) string {
	if absent(value) {
		return ""
	}
	return tool.Plain(value)
}
