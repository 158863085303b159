package chat

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/a-h/templ"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
	"github.com/countersign-dev/countersign/templates/ui/markdown"
)

// patch is the frame that brings a page up to a seq. web/src/chat/transcript.ts applies its fields in order.
type patch struct {
	Type     string     `json:"type"`
	Seq      int64      `json:"seq"`
	Working  bool       `json:"working,omitzero"`
	Cuts     [][2]Place `json:"cuts,omitempty"` // stretches to hide, except for lasting items
	Items    []placed   `json:"items,omitempty"`
	Ended    bool       `json:"ended,omitzero"` // items that were streaming, and are not among Items, are void
	Stream   *growth    `json:"stream,omitzero"`
	Grants   string     `json:"grants,omitzero"`
	News     []news     `json:"news,omitempty"`
	Finished []finished `json:"finished,omitempty"`
	Deleted  bool       `json:"deleted,omitzero"`
}

type placed struct {
	At      Place  `json:"at"`
	HTML    string `json:"html"`
	Distant bool   `json:"distant,omitzero"` // not to be added if the page lacks it
}

// growth is what a streaming reply has gained.
type growth struct {
	At      Place           `json:"at"`
	Thought string          `json:"thought,omitzero"`
	Text    markdown.Update `json:"text,omitzero"`
}

// news is an outcome that must be noticed even if its card is out of sight.
type news struct {
	At   Place  `json:"at"`
	Text string `json:"text"`
}

// finished tells the page around the chat that a call has ended.
type finished struct {
	CallID string       `json:"call_id"`
	Tool   string       `json:"tool"`
	Status event.Status `json:"status"`
}

func (l *Live) render(b *batch) ([]byte, error) {
	t := l.transcript
	b.Type, b.Seq, b.Working = "patch", t.seq, t.working()
	if l.session.Offline {
		for _, id := range t.reported {
			b.distant[id] = true
		}
	}
	if err := l.recall(b); err != nil {
		return nil, err
	}
	l.grow(b)
	for _, at := range slices.Sorted(maps.Keys(b.changed)) {
		it, progress, distant := b.changed[at], "", false
		if it.Call != nil {
			progress, distant = b.progress[it.Call.ID], b.distant[it.Call.ID]
		}
		html, err := l.html(item(l.session, t, it, progress))
		if err == nil && it.Call != nil && slices.Contains(b.late, it.Call.ID) {
			err = l.report(b, it)
		}
		if err != nil {
			return nil, err
		}
		b.Items = append(b.Items, placed{at, html, distant})
	}
	var err error
	if b.grants {
		b.Grants, err = l.html(grants(l.session))
	}
	return tool.JSON(&b.patch), err
}

// recall reads the changed calls that are no longer in memory.
func (l *Live) recall(b *batch) error {
	for id := range b.distant {
		if it := l.transcript.calls[id]; it != nil {
			b.changed[it.Place], b.distant[id] = it, false
			continue
		}
		c, _, err := l.session.Store.Call(l.ctx, id)
		if errors.Is(err, orchestrator.ErrNotFound) {
			continue // erased
		} else if err != nil {
			return err
		}
		it := itemOf(c)
		b.changed[it.Place] = it
	}
	return nil
}

func (l *Live) grow(b *batch) {
	s := l.streaming
	if s == nil || !s.grown && s.thought == "" {
		return
	}
	b.Stream = &growth{At: placeOfReply(s.saw), Thought: s.thought}
	if s.grown {
		b.Stream.Text = s.text.Flush(l.ctx)
	}
	if !s.begun {
		b.changed[b.Stream.At] = &Item{Place: b.Stream.At, Reply: &Reply{}}
	}
	s.begun, s.grown, s.thought = true, false, ""
}

func (l *Live) report(b *batch, it *Item) error {
	v, err := l.session.view(l.ctx, l.transcript, it.Call)
	if err == nil {
		b.News = append(b.News, news{it.Place, outcome(l.ctx, v)})
	}
	return err
}

// outcome is a call and how it stands, in one line of text.
func outcome(ctx context.Context, v card.View) string {
	return card.Title(ctx, v) + " · " + ui.T(ctx, "ui.status."+string(v.Call.Status))
}

func (l *Live) html(component templ.Component) (string, error) {
	buffer := templ.GetBuffer()
	defer templ.ReleaseBuffer(buffer)
	err := component.Render(l.ctx, buffer)
	return buffer.String(), err
}

// answerFrame passes on an ack or an invoke as it is, digits and all, and a refusal in the viewer's language.
func answerFrame(ctx context.Context, e *event.Event) []byte {
	if e.Type == event.Refusal {
		e = e.Copy()
		e.Message = ui.Explain(ctx, e.Code, string(e.Cause), e.Message)
	}
	return e.JSON()
}
