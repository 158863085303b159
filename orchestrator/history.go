package orchestrator

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
)

// entry is a message of the model's history whose attachments have yet to be read.
type entry struct {
	model.Message
	attachments []event.Attachment
	seq         int64
}

// history is the log as the model gets it. Each reply follows the inputs that it saw, and each call
// is followed by its result, so any log gives a history that providers accept.
func (s *state) history() []entry {
	entries := make([]entry, 0, len(s.inputs)+len(s.replies))
	rest := s.inputs
	tellUpTo := func(seq int64) {
		for ; len(rest) > 0 && rest[0].seq <= seq; rest = rest[1:] {
			entries = s.appendInput(entries, rest[0])
		}
	}
	if s.trim.Drop > 0 {
		entries = append(entries, entry{Message: model.Message{Role: model.Notice, Text: droppedNotice}, seq: s.trim.Drop})
	}
	for _, r := range s.replies {
		tellUpTo(r.saw)
		if r.kept && (r.text != "" || len(r.calls) > 0) {
			entries = s.appendReply(entries, r)
		}
	}
	tellUpTo(s.seq)
	return entries
}

const droppedNotice = "[Earlier turns of this chat were left out to fit the context.]"

func (s *state) appendInput(entries []entry, in *input) []entry {
	switch c := in.call; {
	case c == nil:
		return append(entries, s.userEntry(in.message))
	case in.settles:
		return append(entries, entry{Message: model.Message{Role: model.Notice, Text: c.settlement()}, seq: in.seq})
	case c.toldInPlace(), c.reply != nil && !c.reply.kept && !c.Wrote():
		return entries
	default:
		return append(entries, entry{Message: model.Message{Role: model.Notice, Text: c.tell(true, s.allowance(in.seq))}, seq: in.seq})
	}
}

func (s *state) userEntry(message *event.Event) entry {
	e := entry{Message: model.Message{Role: model.User, Text: message.Text}, attachments: message.Attachments, seq: message.Seq}
	if len(message.Context) > 0 {
		e.Text += model.PageContext + string(message.Context)
	}
	if message.Seq < s.trim.Shorten && len(e.attachments) > 0 {
		e.Text, e.attachments = e.Text+"\n\n[Attachments were left out to fit the context.]", nil
	}
	return e
}

// toldInPlace reports whether the outcome stands right after the call, rather than as a later notice.
func (c *call) toldInPlace() bool {
	return c.End != nil && c.reply != nil && c.reply.kept && (c.reply.horizon == 0 || c.End.Seq <= c.reply.horizon)
}

func (s *state) appendReply(entries []entry, r *reply) []entry {
	said := model.Message{Role: model.Assistant, Text: r.text, Calls: make([]model.Call, len(r.calls))}
	var written []model.Call
	if r.private != nil {
		said.Echo, written = r.private.Echo, r.private.Calls
	}
	entries = append(entries, entry{Message: said, seq: r.saw})
	for i, c := range r.calls {
		if c.Proposal.Index < len(written) {
			said.Calls[i] = written[c.Proposal.Index]
		}
		said.Calls[i].Tool, said.Calls[i].Arguments = c.Tool, c.replayed()
		result := model.Message{Role: model.Result}
		if c.toldInPlace() {
			result.Text = c.tell(false, s.allowance(c.End.Seq))
		} else {
			result.Text = c.pending()
		}
		entries = append(entries, entry{Message: result, seq: r.saw})
	}
	return entries
}

// replayed is the model's own call. Some providers refuse a history with arguments that are not an object.
func (c *call) replayed() string {
	if c.told.arguments == "" {
		c.told.arguments = "{}"
		if c.Proposal.Arguments.Kind() == jsontext.KindBeginObject {
			c.told.arguments = string(c.Proposal.Arguments)
		}
	}
	return c.told.arguments
}

// shortened is what is left of an old result.
const shortened = 400

// allowance is how many bytes of the result at seq the model gets.
func (s *state) allowance(seq int64) int {
	switch {
	case seq < s.trim.Shorten:
		return shortened
	case s.trim.Clip > 0 && (s.trim.clipEnds == 0 || seq < s.trim.clipEnds):
		return s.trim.Clip
	}
	return s.budget
}

// tokens estimates from bytes: about right for Chinese and JSON, and on the safe side for English.
func tokens(bytes int) int { return bytes/3 + 4 }

const imageTokens = 1200

func (e entry) tokens() int {
	n := tokens(len(e.Text) + len(e.Echo))
	for _, c := range e.Calls {
		n += tokens(len(c.Tool) + len(c.Arguments))
	}
	for _, a := range e.attachments {
		if isImage(a) {
			n += imageTokens
		} else {
			n += tokens(a.Size)
		}
	}
	return n
}

func tokensOf(history []entry) (n int) {
	for i := range history {
		n += history[i].tokens()
	}
	return n
}

func isImage(a event.Attachment) bool { return strings.HasPrefix(a.MediaType, "image/") }

// trimTo shortens old results, then drops whole turns, until the history is within target. Only if it
// is then still over limit does it touch the current turn. A target well under the limit keeps the
// request's prefix, and so the provider's cache, the same for many turns. It reports whether it helped.
func (s *step) trimTo(target, limit int) bool {
	was, before := s.trim, tokensOf(s.history())
	current := s.lastMessage(s.seq)
	if unseen := slices.IndexFunc(s.inputs, func(in *input) bool { return in.message != nil && in.seq > s.answered }); unseen >= 0 {
		current = s.inputs[unseen].seq
	}
	s.trim = trim{Trim: event.Trim{Shorten: max(was.Shorten, current), Drop: was.Drop}}
	history := s.history()
	size := tokensOf(history)
	for left, i := size, 0; size > target && i < len(history) && history[i].seq <= current; i++ {
		if history[i].Role == model.User && i > 0 && history[i].seq > s.inputs[0].seq {
			s.trim.Drop, size = history[i].seq, left
		}
		left -= history[i].tokens()
	}
	dropped := tokensOf(history) - size
	for clip := s.budget / 2; size > limit && clip >= shortened; clip /= 2 {
		s.trim.Clip = clip
		if clipped := tokensOf(s.history()) - dropped; clipped < size || clipped <= limit {
			size = clipped
		}
	}
	chosen := s.trim.Trim
	if s.trim = was; size >= before {
		return false
	}
	s.emit(event.Event{Type: event.ContextTrimmed, Trim: &chosen, Untrusted: s.untrusted, Found: slices.Clone(s.found)})
	return true
}
