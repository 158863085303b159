package event

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Seal fixes the bytes of an event, which are then what is hashed, stored and sent.
func (e *Event) Seal() {
	e.body = e.JSON()
	if e.Private != nil {
		e.hidden = encode(e.Private)
	}
}

// JSON is the event as clients get it.
func (e *Event) JSON() []byte {
	if e.body != nil {
		return e.body
	}
	if e.Type == TextDelta { // the commonest frame by far, for which a look at every field costs too much
		return e.textDeltaJSON()
	}
	return encode(e)
}

func (e *Event) textDeltaJSON() []byte {
	text := append(make([]byte, 0, 96+len(e.Text)+len(e.Text)/8), `{"type":"text.delta","text":`...)
	text, _ = jsontext.AppendQuote(text, e.Text) // it replaces bytes that are not UTF-8
	if e.Reply != 0 {
		text = strconv.AppendInt(append(text, `,"reply":`...), e.Reply, 10)
	}
	if e.Offset != 0 {
		text = strconv.AppendInt(append(text, `,"offset":`...), int64(e.Offset), 10)
	}
	return append(text, '}')
}

// encode is tool.JSON without its care for untyped numbers, which no event holds.
func encode(value any) []byte {
	text, err := json.Marshal(value, anyText)
	if err != nil {
		panic(err)
	}
	return text
}

var anyText = jsontext.AllowInvalidUTF8(true)

// Hidden is the stored form of Private, once sealed.
func (e *Event) Hidden() []byte { return e.hidden }

// Copy returns an unsealed event that may be changed.
func (e *Event) Copy() *Event {
	c := *e
	c.body, c.hidden = nil, nil
	return &c
}

// Decode reads a stored event.
func Decode(body, hidden []byte) (*Event, error) {
	e := &Event{body: body, hidden: hidden}
	err := json.Unmarshal(body, e)
	if err == nil && len(hidden) > 0 {
		err = json.Unmarshal(hidden, &e.Private)
	}
	return e, err
}
