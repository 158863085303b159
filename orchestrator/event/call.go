package event

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Call is one tool call, folded from its events. An event that has not happened is nil.
type Call struct {
	ID         string
	Tool       string
	Definition string // fingerprint of the tool as last shown; empty if there is no such tool
	Status     Status
	Level      policy.Level
	Rule       string
	Arguments  jsontext.Value // as they stand now, edits included

	Proposal  *Event
	FirstCard *Event
	Card      *Event   // the latest approval.requested
	Decisions []*Event // all of them, lapsed ones too
	Confirms  []string // who has confirmed the latest card
	Start     *Event
	Retries   int
	Question  *Event // an input.requested that is still open
	End       *Event
	Settled   *Event
	LastSeq   int64
}

// Apply folds in the call's next event. The first must be its call.proposed.
func (c *Call) Apply(e *Event) {
	if e.Type == EditPreviewed {
		return // the call stands as it was
	}
	c.LastSeq = e.Seq
	switch e.Type {
	case CallProposed:
		c.ID, c.Tool, c.Definition, c.Proposal = e.CallID, e.Tool, e.Definition, e
		c.Status, c.Level, c.Rule, c.Arguments = Proposed, e.Level, e.Rule, e.Arguments
	case ApprovalRequested:
		if c.FirstCard == nil {
			c.FirstCard = e
		}
		c.Card, c.Definition, c.Confirms = e, e.Definition, slices.Clone(e.Confirms)
		c.Status, c.Level, c.Rule, c.Arguments = Waiting, policy.L3, e.Rule, e.Arguments
	case ApprovalDecided:
		c.Decisions = append(c.Decisions, e)
		switch e.Decision {
		case Confirm:
			if !slices.Contains(c.Confirms, e.By) {
				c.Confirms = append(c.Confirms, e.By)
			}
		case Modify:
			c.Confirms, c.Arguments = []string{e.By}, e.Arguments
		}
	case CallStarted:
		c.Start, c.Status, c.Level, c.Rule, c.Arguments = e, Running, e.Level, e.Rule, e.Arguments
	case CallRetried:
		c.Retries, c.Question = c.Retries+1, nil
	case InputRequested:
		c.Question = e
	case InputAnswered:
		c.Question = nil
	case CallFinished:
		c.End, c.Status, c.Question = e, e.Status, nil
	case CallSettled:
		c.Settled = e
	}
}

// Open reports whether the call has yet to finish.
func (c *Call) Open() bool { return c.End == nil }

// Wrote reports whether a write was started, whatever came of it.
func (c *Call) Wrote() bool { return c.Start != nil && c.Level != policy.L1 }

// Unsettled reports whether an operator has yet to record what happened.
func (c *Call) Unsettled() bool { return c.Status == Unknown && c.Settled == nil }

// Editor is who last changed the arguments, if they now differ from the proposal.
func (c *Call) Editor() string {
	for _, d := range slices.Backward(c.Decisions) {
		if d.Decision == Modify && !bytes.Equal(c.Arguments, c.Proposal.Arguments) {
			return d.By
		}
	}
	return ""
}

// Deciders lists everyone who confirmed, edited or rejected the call, in order.
func (c *Call) Deciders() (names []string) {
	for _, d := range c.Decisions {
		if !slices.Contains(names, d.By) {
			names = append(names, d.By)
		}
	}
	return names
}

// Preview is what the latest card or edit showed.
func (c *Call) Preview() jsontext.Value {
	if n := len(c.Decisions); n > 0 && c.Decisions[n-1].Decision == Modify && c.Decisions[n-1].Seq > c.Card.Seq {
		return c.Decisions[n-1].Preview
	}
	if c.Card == nil {
		return nil
	}
	return c.Card.Preview
}

// VisibleTo reports whether u may see this call of requester's, and the message that led to it.
func (c *Call) VisibleTo(u policy.User, requester string) bool {
	switch {
	case u.Name == requester || u.Audits():
		return true
	case c.Status == Unknown && u.Operates():
		return true
	case c.Card == nil:
		return false
	}
	return u.Operates() || c.Card.Hold.Bars(u, requester) == "" || u.Acts() && slices.Contains(c.Deciders(), u.Name)
}

// NewCallID makes an id that leads back to its session. It is random rather than counted, so that
// a restored backup cannot reuse the idempotency key of a different call.
func NewCallID(session string) string { return session + "-" + strings.ToLower(rand.Text()[:10]) }

// SessionOf returns the session that a call belongs to.
func SessionOf(callID string) string {
	session, _, _ := strings.Cut(callID, "-")
	return session
}
