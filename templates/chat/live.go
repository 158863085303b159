package chat

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/templates/ui/markdown"
)

// Live keeps one page's transcript current. It holds only the items that can still change.
type Live struct {
	ctx        context.Context // says whom to render for
	session    Session
	transcript *Transcript
	streaming  *streaming
}

// streaming is the reply being written. None of it is stored yet.
type streaming struct {
	saw     int64
	begun   bool // the page has an item for it
	text    markdown.Stream
	grown   bool
	thought string // reasoning that the page does not have yet
	drafts  map[Place]*Item
}

// batch is what some events have changed.
type batch struct {
	patch
	changed  map[Place]*Item
	distant  map[string]bool // calls, by id, that the page has only if it was scrolled back
	progress map[string]string
	late     []string // calls whose outcome comes late
	grants   bool
}

func newBatch() *batch {
	return &batch{changed: map[Place]*Item{}, distant: map[string]bool{}, progress: map[string]string{}}
}

// NewLive goes on from the transcript that a page already shows. If that has calls to decide or settle,
// it also returns a frame that draws them again, since the viewer's role may have changed meanwhile.
func NewLive(ctx context.Context, session Session, shown *Transcript) (l *Live, frame []byte, err error) {
	l, b := &Live{ctx: ctx, session: session, transcript: shown}, newBatch()
	for at, it := range shown.items {
		if it.Call != nil && (it.Call.Status == event.Waiting || it.Call.Unsettled()) {
			b.changed[at] = it
		}
	}
	if len(b.changed) > 0 {
		frame, err = l.render(b)
	}
	shown.forget()
	return l, frame, err
}

// Encode turns a feed's batch into frames: one patch, in which each changed item is rendered once,
// then the batch's acks, errors and invokes.
func (l *Live) Encode(events []*event.Event) ([][]byte, error) {
	var frames [][]byte
	b := newBatch()
	for _, e := range events {
		switch e.Type {
		case event.Ack, event.Invoke, event.Refusal:
			frames = append(frames, answerFrame(l.ctx, e))
		case event.TextDelta, event.ReasoningDelta, event.CallDelta:
			l.stream(b, e)
		case event.CallProgress:
			if it := l.transcript.calls[e.CallID]; it != nil && it.Call.Open() {
				b.changed[it.Place], b.progress[e.CallID] = it, e.Text
			}
		default:
			l.fold(b, e)
		}
	}
	if len(frames) == len(events) {
		return frames, nil
	}
	frame, err := l.render(b)
	l.transcript.forget()
	return slices.Insert(frames, 0, frame), err
}

func (l *Live) stream(b *batch, e *event.Event) {
	if l.streaming == nil || l.streaming.saw != e.Reply {
		l.endStream(b)
		l.streaming = &streaming{saw: e.Reply, drafts: map[Place]*Item{}}
	}
	switch s := l.streaming; e.Type {
	case event.TextDelta:
		s.text.Write(e.Text)
		s.grown = true
	case event.ReasoningDelta:
		s.thought += e.Text
	default:
		at := placeOfCall(e.Reply, e.Index)
		if l.transcript.items[at] != nil {
			return // a read that has already started
		}
		if s.drafts[at] == nil {
			s.drafts[at] = &Item{Place: at, Draft: &Draft{Tool: e.Tool}}
		}
		s.drafts[at].Draft.add(e.Text)
		b.changed[at] = s.drafts[at]
	}
}

// endStream has the page drop whatever of the reply the log does not replace.
func (l *Live) endStream(b *batch) {
	if l.streaming != nil {
		l.streaming, b.Ended = nil, true
		maps.DeleteFunc(b.changed, func(_ Place, it *Item) bool { return it.Draft != nil })
	}
}

func (l *Live) fold(b *batch, e *event.Event) {
	t := l.transcript
	if from, to := takenBack(e); from < to {
		b.Cuts = append(b.Cuts, [2]Place{from, to})
		maps.DeleteFunc(b.changed, func(at Place, it *Item) bool { return from <= at && at < to && !it.lasting() })
	}
	switch e.Type {
	case event.ReplyFinished, event.TurnResumed:
		l.endStream(b)
	case event.CallFinished:
		b.Finished = append(b.Finished, finished{e.CallID, e.Tool, e.Status})
	case event.SessionDeleted:
		b.Deleted = true
	}
	b.grants = b.grants || e.Grant != "" || e.Untrusted != ""

	it := t.Apply(e)
	if it != nil {
		b.changed[it.Place] = it
	}
	switch {
	case it != nil && it.Call != nil:
		l.spread(b, it)
	case e.CallID != "" && t.calls[e.CallID] == nil:
		b.distant[e.CallID] = true
	}
	quiet := it != nil && it.Call != nil && it.Call.Card == nil && !it.Call.Wrote()
	if !quiet && e.Cause != event.MessageEdited && (e.Type == event.CallFinished || e.Type == event.CallSettled) {
		b.late = append(b.late, e.CallID)
	}
}

// spread marks the other calls whose components mention one that has changed.
func (l *Live) spread(b *batch, it *Item) {
	if undone := it.Call.Proposal.Undoes; undone != "" {
		b.distant[undone] = true
	}
	if c := it.Call; c.Status == event.OK {
		for _, earlier := range l.transcript.writes {
			if reverses(c.Proposal, c.Arguments, earlier) {
				b.distant[earlier.ID] = true
			}
		}
	}
	for _, other := range l.transcript.items {
		if other.Call != nil && other.Call.Status == event.Waiting && other.Call.Tool == it.Call.Tool {
			b.changed[other.Place] = other
		}
	}
}

// add keeps only the end of the arguments, which is all that is shown of a long draft.
func (d *Draft) add(text string) {
	const most = 4 << 10
	d.Arguments += text
	d.Arguments = d.Arguments[max(0, len(d.Arguments)-most):]
}
