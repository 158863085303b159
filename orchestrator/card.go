package orchestrator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// card is what an approval request shows besides the call itself.
type card struct {
	preview  jsontext.Value
	failure  string // why there is no preview
	cause    event.Cause
	confirms []string
}

func cardOf(p *previewed) card {
	switch {
	case p == nil:
		return card{}
	case p.err != nil:
		failure := p.err.Error()
		if answered, ok := errors.AsType[*tool.Failure](p.err); ok && len(answered.Body) > 0 {
			failure += ": " + tool.Plain(p.tool.Display.Mask(answered.Body))
		}
		return card{failure: strings.ToValidUTF8(cut(failure, maxReason), "")}
	}
	return card{preview: p.result}
}

// shows reports whether an issued card has this preview.
func (k card) shows(issued *event.Event) bool {
	return k.failure == issued.Error && bytes.Equal(ordered(k.preview), ordered(issued.Preview))
}

// ordered sorts members, which some backends list in a different order each time.
func ordered(value jsontext.Value) jsontext.Value {
	sorted := value.Clone()
	if sorted.Format(jsontext.ReorderRawObjects(true)) != nil {
		return value
	}
	return sorted
}

// digest names all that an approver is shown. After is the seq that it follows, so that no two
// cards of one call share a digest. It takes secrets as shown, masked: a short one could be guessed from its hash.
func digest(c *call, can candidate, k card, after int64) string {
	mask := c.Mask(can.tool.Display)
	preview := tool.NewConcealer(can.tool.Display.Secrets(k.preview)).JSON(mask.Answer(ordered(k.preview)))
	return tool.Hash(fmt.Appendf(nil, "%s\n%d\n%s\n%s\n%s\n%s", c.ID, after, can.tool.Fingerprint(), mask.Arguments(can.args.JSON), preview, mask.Text(k.failure)))
}

func (s *step) issueFirstCard(p *previewed) {
	c := s.calls[p.callID]
	if c == nil || c.Status != event.Proposed {
		return
	}
	can := s.consider(c.Tool, string(c.Arguments))
	switch {
	case can.tool == nil || can.tool.Fingerprint() != p.tool.Fingerprint() || can.invalid != nil:
		s.fail(c, event.Errored, event.ToolGone, "The tool changed before this call could be shown for approval. It did not run.")
	case p.err != nil:
		s.finish(c, event.Event{Status: event.Errored, Cause: event.PreviewFailed, Result: failureResult(p.err), Untrusted: untrustedName(p.tool)})
	default:
		s.issueCard(c, can, cardOf(p))
	}
}

func (s *step) issueCard(c *call, can candidate, k card) {
	hold, expires := s.holdOf(c, can), s.now.Add(cmp.Or(can.verdict.Expires, policy.DefaultExpiry))
	if c.Card != nil {
		expires = c.Card.ExpiresAt
	}
	s.emit(event.Event{
		Type: event.ApprovalRequested, CallID: c.ID, Tool: c.Tool, Definition: s.keep(can.tool), Level: policy.L3,
		Arguments: can.args.JSON, Digest: digest(c, can, k, s.seq), Preview: k.preview, Error: k.failure, ExpiresAt: expires,
		Requester: s.owner, Hold: &hold, Rule: can.verdict.Rule, Untrusted: can.untrusted, Confirms: k.confirms, Cause: k.cause,
	})
}

// holdOf says who must confirm. A held call that the rules would now let through still takes one
// of the people it was shown to.
func (s *step) holdOf(c *call, can candidate) policy.Hold {
	if c.Card == nil || can.verdict.Level == policy.L3 {
		return can.verdict.Hold
	}
	return policy.Hold{Approvers: c.Card.Hold.Approvers, ExcludeRequester: c.Card.Hold.ExcludeRequester}
}

// review holds a waiting call to the rules in force now. Its digest stays, as nothing shown has changed.
func (s *step) review(c *call) candidate {
	can := s.consider(c.Tool, string(c.Arguments))
	if can.tool == nil || can.invalid != nil || can.verdict.Deny != "" {
		return can
	}
	if hold := s.holdOf(c, can); !hold.Equal(*c.Card.Hold) {
		again := c.Card.Copy()
		again.Hold, again.Rule, again.Untrusted, again.Cause = &hold, can.verdict.Rule, can.untrusted, event.RulesChanged
		again.Confirms = s.standing(c.Confirms, hold)
		s.emit(*again)
	}
	return can
}

// standing keeps the confirms of those who are still entitled.
func (s *step) standing(confirms []string, hold policy.Hold) []string {
	return slices.DeleteFunc(slices.Clone(confirms), func(name string) bool { return hold.Bars(s.world.user(name), s.owner) != "" })
}

func (s *step) expire() {
	for _, c := range s.waitingCalls() {
		if !s.now.Before(c.Card.ExpiresAt) {
			s.fail(c, event.Expired, "", "Nobody approved this call in time. It did not run.")
		}
	}
}

// withdraw takes back a waiting call for its requester or, when by is empty, for the model.
func (s *step) withdraw(callID, by string) error {
	c := s.calls[callID]
	if c == nil {
		return Refuse(NotFound, "", "This chat has no call %.80q.", callID)
	}
	if c.Status != event.Waiting {
		return notWaiting(c)
	}
	s.finish(c, event.Event{Status: event.Cancelled, Cause: event.Withdrawn, By: by, Result: errorResult("This call was withdrawn. It did not run.")})
	return nil
}

// grantFor returns the grant that lets a call skip its card, if there is one.
func (s *step) grantFor(can candidate) string {
	hold := can.verdict.Hold
	for _, g := range s.grants {
		if hold.GrantSeconds > 0 && g.RuleKey == can.verdict.RuleKey && s.now.Before(g.ExpiresAt) && hold.Bars(s.world.user(g.By), s.owner) == "" {
			return g.Grant
		}
	}
	return ""
}

func (s *step) grant(c *call, can candidate, by string) {
	s.emit(event.Event{
		Type: event.GrantCreated, CallID: c.ID, Grant: c.ID, Tool: c.Tool, By: by, Rule: can.verdict.Rule, RuleKey: can.verdict.RuleKey,
		ExpiresAt: s.now.Add(time.Duration(can.verdict.Hold.GrantSeconds) * time.Second),
	})
}

func (s *step) revokeGrant(o *order) error {
	for _, g := range s.grants {
		if g.Grant == o.CallID && (o.by.Name == s.owner || o.by.Name == g.By || o.by.Operates()) {
			s.emit(event.Event{Type: event.GrantRevoked, CallID: g.Grant, Grant: g.Grant, Rule: g.Rule, By: o.by.Name})
			return nil
		}
	}
	return ErrNotFound
}

func untrustedName(t *tool.Tool) string {
	if t.Access.Untrusted {
		return t.Name
	}
	return ""
}
