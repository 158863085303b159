package chat

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/card"
)

// others lists the session's latest other calls to c's tool. The first time that a tool is asked about,
// those from before the transcript are read from the store.
func (s Session) others(ctx context.Context, t *Transcript, c *event.Call) ([]*event.Call, error) {
	if t.first > 1 && !slices.Contains(t.recalled, c.Tool) {
		proposals, err := s.Store.Proposals(ctx, s.ID)
		if err != nil {
			return nil, err
		}
		proposals = slices.DeleteFunc(proposals, func(e *event.Event) bool {
			return e.Tool != c.Tool || e.Seq >= t.first || e.Level == policy.L1
		})
		earlier, err := s.Store.ProposedCalls(ctx, latest(proposals))
		if err != nil {
			return nil, err
		}
		for _, call := range earlier {
			dropResult(call)
		}
		t.writes, t.recalled = append(earlier, t.writes...), append(t.recalled, c.Tool)
	}
	return latest(slices.DeleteFunc(slices.Clone(t.writes), func(o *event.Call) bool { return o.Tool != c.Tool || o.ID == c.ID })), nil
}

func latest[T any](all []T) []T { return all[max(len(all)-card.MostOthers, 0):] }

// Earlier folds a window that later turns follow, and looks in those for what has undone its calls.
func (s Session) Earlier(ctx context.Context, w store.Window) (*Transcript, error) {
	t := Fold(w.Events, w.Last)
	undoable := slices.DeleteFunc(slices.Clone(t.writes), func(c *event.Call) bool { return c.End == nil || c.End.Undo == nil })
	if len(undoable) == 0 {
		return t, nil
	}
	proposals, err := s.Store.Proposals(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	later, err := s.Store.ProposedCalls(ctx, slices.DeleteFunc(proposals, func(e *event.Event) bool {
		return e.Seq <= w.Last || !slices.ContainsFunc(undoable, func(c *event.Call) bool {
			return e.Undoes == c.ID || reverses(e, e.Arguments, c)
		})
	}))
	t.writes = append(t.writes, later...)
	return t, err
}

// reverses reports whether a later call, though not made with Undo, is the very call that undoes c.
func reverses(proposal *event.Event, arguments jsontext.Value, c *event.Call) bool {
	if c.End == nil || c.End.Undo == nil || proposal.Tool != c.End.Undo.Tool || proposal.Seq < c.End.Seq || proposal.Undoes != "" {
		return false
	}
	made, err := tool.ParseArguments(arguments)
	if err != nil {
		return false
	}
	undo, err := tool.ParseArguments(c.End.Undo.Arguments)
	return err == nil && made.Key() == undo.Key()
}

// thinWrites keeps the latest few calls to each tool.
func (t *Transcript) thinWrites() {
	if len(t.writes) <= max(t.thinned, card.MostOthers) {
		return
	}
	left := map[string]int{}
	for _, c := range t.writes {
		left[c.Tool]++
	}
	t.writes = slices.DeleteFunc(t.writes, func(c *event.Call) bool {
		left[c.Tool]--
		return left[c.Tool] > card.MostOthers
	})
	t.thinned = len(t.writes)
}

// dropResult frees the bulk of a call that will only be mentioned.
func dropResult(c *event.Call) {
	if !c.Open() {
		c.End = c.End.Copy()
		c.End.Result = nil
	}
}
