package store

import (
	"bytes"
	"context"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// The kinds of entry.
const (
	kindCall    = "call"
	kindMessage = "message"
	kindChange  = "change"
)

// kindOf is the kind of entry that an event begins, if any.
func kindOf(t event.Type) string {
	switch t {
	case event.CallProposed:
		return kindCall
	case event.Message:
		return kindMessage
	case event.Change, event.GrantCreated, event.GrantRevoked:
		return kindChange
	}
	return ""
}

// entry is a row of entries. Its id is its time, with low bits that tell apart those of one millisecond.
type entry struct {
	id            int64
	kind, session string
	seq, lastSeq  int64
	callID, tool  string
	tally         Tally
}

const (
	idBits       = 16
	entryColumns = "id, kind, session_id, seq, last_seq, call_id, tool, held, decided, edited, rejected, waited"
)

func entryFields(e *entry) []any {
	return append([]any{&e.id, &e.kind, &e.session, &e.seq, &e.lastSeq, &e.callID, &e.tool}, e.tally.fields()[1:]...)
}

// firstID is the least id of an instant. People can ask for dates that are beyond the range of ids.
func firstID(at time.Time) int64 { return min(max(millis(at), 0), math.MaxInt64>>idBits) << idBits }

func (e entry) at() time.Time { return time.UnixMilli(e.id >> idBits) }

func entryOf(e *event.Event) entry {
	return entry{id: firstID(e.At), kind: kindOf(e.Type), session: e.Session, seq: e.Seq, lastSeq: e.Seq}
}

func entryOfCall(c *event.Call) entry {
	e := entryOf(c.Proposal)
	e.lastSeq, e.callID, e.tally.Held = c.LastSeq, c.ID, flag(c.Card != nil)
	if c.Definition != "" { // a model can make up any number of names
		e.tool = storable(c.Tool)
	}
	if waited, decided := Waited(c); decided {
		e.tally.Decided, e.tally.Waited = 1, waited.Milliseconds()
		e.tally.Edited, e.tally.Rejected = flag(c.Editor() != ""), flag(c.Status == event.Rejected)
	}
	return e
}

// Waited is the time from a call's first card to the decision that ran or rejected it, if there was one.
func Waited(c *event.Call) (_ time.Duration, decided bool) {
	if c.FirstCard == nil || len(c.Decisions) == 0 || c.Start == nil && c.Status != event.Rejected {
		return 0, false
	}
	return c.Decisions[len(c.Decisions)-1].At.Sub(c.FirstCard.At), true
}

// addTerms adds what a call can be found by. Each choice of tool, status and level has one term, since
// crossing two long lists that never meet is slow.
func (r CallRecord) addTerms(t *terms) {
	t.addText(r.text())
	for _, name := range []string{r.Tool, ""} {
		for _, status := range []event.Status{r.Status, ""} {
			t.addFacet(kindCall, name, string(status), string(r.Level))
			t.addFacet(kindCall, name, string(status), "")
		}
	}
	for _, name := range r.people() {
		t.addFacet("person", fold(name))
	}
}

func (r CallRecord) people() []string {
	people := append(r.Deciders(), r.Requester)
	if r.Settled != nil {
		people = append(people, r.Settled.By)
	}
	return people
}

// text is what a search reads of a call. It has no secret, or a search could guess one.
func (r CallRecord) text() string {
	const mostArguments, mostResult = 16 << 10, 1 << 10
	parts := append(r.people(), r.Tool, r.Rule, r.Reason(), valuesOf(r.Mask().Arguments(r.Proposal.Arguments), mostArguments))
	if !bytes.Equal(r.Arguments, r.Proposal.Arguments) {
		parts = append(parts, valuesOf(r.Mask().Arguments(r.Arguments), mostArguments))
	}
	if r.End != nil {
		parts = append(parts, valuesOf(r.Mask().Answer(r.End.Result), mostResult))
	}
	if r.Settled != nil {
		parts = append(parts, r.Settled.Reason)
	}
	return strings.Join(parts, " ")
}

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// valuesOf joins the strings and numbers in some JSON, without the names, up to so many bytes.
func valuesOf(value jsontext.Value, most int) string {
	var text strings.Builder
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	for decoder.Reset(bytes.NewBuffer(value)); text.Len() < most; {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		in, read := decoder.StackIndex(decoder.StackDepth())
		if isName := in == '{' && read%2 == 1; !isName && (token.Kind() == '"' || token.Kind() == '0') {
			text.WriteString(token.String())
			text.WriteByte(' ')
		}
	}
	return storable(text.String()[:min(text.Len(), most)])
}

// recall returns the tool that a fingerprint names. For none, it is a tool with no settings.
func (s *Store) recall(ctx context.Context, fingerprint string) (*tool.Tool, error) {
	if fingerprint == "" {
		return &tool.Tool{}, nil
	}
	if t, known := s.index.tools.Get(fingerprint); known {
		return t, nil
	}
	body, err := s.Definition(ctx, fingerprint)
	if err != nil {
		return nil, unreadable("a tool's definition", err)
	}
	t, err := tool.Recall(body)
	if err != nil {
		return nil, unreadable("a tool's definition", err)
	}
	s.index.tools.Add(fingerprint, t)
	return t, nil
}
