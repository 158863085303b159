package chat

import (
	"context"
	"slices"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/card"
	"github.com/countersign-dev/countersign/templates/ui"
)

// Session is the chat being shown, and where to look up what its events only name.
type Session struct {
	ID    string // empty for a chat that has not begun
	Title string
	Store interface {
		Call(ctx context.Context, id string) (call *event.Call, requester string, err error)
		Proposals(ctx context.Context, session string) ([]*event.Event, error)
		ProposedCalls(ctx context.Context, proposals []*event.Event) ([]*event.Call, error)
		Grants(ctx context.Context, viewer policy.User, session string) ([]store.Grant, error)
	}
	Tools      *tool.Registry
	Definition func(ctx context.Context, fingerprint string) (*tool.Tool, error)
	Offline    bool // the model is the offline planner, which leaves results to speak for themselves
}

// toolOf fails rather than let a call be shown without the definition that says what to mask.
func (s Session) toolOf(ctx context.Context, c *event.Call) (*tool.Tool, error) {
	if c.Definition == "" {
		return nil, nil
	}
	return s.Definition(ctx, c.Definition)
}

// view gathers what a call's component needs.
func (s Session) view(ctx context.Context, t *Transcript, c *event.Call) (v card.View, err error) {
	v = card.View{Call: c, Requester: ui.User(ctx).Name, Unfolded: s.Offline && slices.Contains(t.reported, c.ID)}
	if c.Status == event.Waiting {
		if v.Others, err = s.others(ctx, t, c); err != nil {
			return v, err
		}
	} else if c.End != nil && c.End.Undo != nil {
		for _, other := range t.writes {
			if other.Proposal.Undoes == c.ID {
				v.Undo = other
			}
			v.Reversed = v.Reversed || other.Status == event.OK && reverses(other.Proposal, other.Arguments, c)
		}
	}
	v.Tool, err = s.toolOf(ctx, c)
	return v, err
}
