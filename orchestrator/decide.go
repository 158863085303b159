package orchestrator

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// decide takes a decision on a card, by the rules, roles and deadline in force at this moment.
func (s *step) decide(o *order) error {
	c := s.calls[o.CallID]
	if c == nil {
		return ErrNotFound
	}
	var can candidate
	if c.Status == event.Waiting {
		can = s.review(c)
	}
	if !c.VisibleTo(o.by, s.owner) {
		return ErrNotFound
	}
	if c.Status != event.Waiting {
		return notWaiting(c)
	}
	bar := c.Card.Hold.Bars(o.by, s.owner)
	if bar == "" && o.previewed != nil { // the account may have changed while the preview was taken
		bar = c.Card.Hold.Bars(s.world.user(o.by.Name), s.owner)
	}
	if bar != "" {
		return Refuse(Forbidden, event.Cause(bar), "%s", barWording(bar, *c.Card.Hold))
	}
	switch {
	case o.Type == Reject:
		s.record(c, o, event.Reject, c.Arguments)
		s.finish(c, event.Event{Status: event.Rejected, By: o.by.Name, Reason: o.Reason, Result: errorResult("This call was rejected. It did not run.")})
		return nil
	case o.Digest != c.Card.Digest:
		return stale(c.Card.Cause)
	case can.tool == nil && s.world.tools().server.Awaits(c.Tool):
		return Refuse(Conflict, event.SourceDown, "The tool's server has not answered since the last start. The call still waits; try again shortly.")
	case can.tool == nil && o.Type == Confirm:
		s.record(c, o, event.Confirm, c.Arguments)
		s.fail(c, event.Errored, event.ToolGone, "The tool is no longer available to this user, or its page has closed. The call did not run.")
		return nil
	case can.tool == nil:
		return Refuse(Conflict, event.ToolGone, "The tool is no longer available. Reject the call.")
	case o.Type == Confirm:
		return s.confirm(c, can, o)
	}
	edit, err := s.considerEdit(c, can.tool, o)
	switch {
	case err != nil:
		return err
	case o.Type == Modify && bytes.Equal(edit.args.JSON, c.Arguments):
		return s.confirm(c, can, o)
	}
	return s.modify(c, edit, o)
}

func (s *step) confirm(c *call, can candidate, o *order) error {
	if can.invalid != nil {
		s.fail(c, event.Invalid, event.DefinitionChanged, fmt.Sprintf("The tool has changed and the arguments no longer fit: %v. The call did not run.", can.invalid))
		return notWaiting(c)
	}
	if denial := cmp.Or(can.denial(), s.repeats(c, can)); denial != nil {
		if denial.Cause == event.DeniedByRule {
			s.deny(c, denial)
		}
		return denial
	}
	hold := *c.Card.Hold
	others := s.standing(c.Confirms, hold)
	if slices.Contains(others, o.by.Name) && len(others) < hold.Needs() {
		return Refuse(AlreadyDecided, event.AlreadyConfirmed, "You have already confirmed this call. It waits for someone else.")
	}
	last := len(others)+1 >= hold.Needs()
	// A bound argument changes with the requester's account.
	redefined := can.tool.Fingerprint() != c.Definition || !bytes.Equal(can.args.JSON, c.Arguments)
	if last || redefined || c.Card.Error != "" {
		if s.awaitPreview(c, can, o) {
			return nil
		}
		if err := s.askAgainIfChanged(c, can, cardOf(o.previewed), redefined); err != nil {
			return err
		}
	}
	s.record(c, o, event.Confirm, c.Arguments)
	if last {
		if o.Grant && hold.GrantSeconds > 0 && hold.Needs() == 1 {
			s.grant(c, can, o.by.Name)
		}
		s.start(c, can, "")
	}
	return nil
}

// askAgainIfChanged refuses a confirm unless what would run is what the card shows.
func (s *step) askAgainIfChanged(c *call, can candidate, now card, redefined bool) error {
	switch {
	case now.failure != "":
		now.cause = event.PreviewFailed
	case redefined:
		now.cause = event.DefinitionChanged
	case !now.shows(c.Card):
		now.cause = event.PreviewChanged
	default:
		return nil
	}
	if redefined || !now.shows(c.Card) {
		s.issueCard(c, can, now)
	}
	refusal := stale(now.cause)
	refusal.Reason = c.Mask(can.tool.Display).Text(now.failure)
	return refusal
}

func (s *step) considerEdit(c *call, t *tool.Tool, o *order) (candidate, error) {
	edit, err := tool.ParseArguments(o.Arguments)
	if err == nil {
		edit.JSON, err = t.Display.Revise(c.Arguments, edit.JSON)
	}
	if err != nil {
		return candidate{}, refuseArguments(err)
	}
	can := s.consider(c.Tool, string(edit.JSON))
	if can.tool == nil {
		return can, stale(event.DefinitionChanged)
	}
	if can.invalid != nil {
		return can, refuseArguments(can.invalid)
	}
	if denial := cmp.Or(can.denial(), s.repeats(c, can)); denial != nil {
		return can, denial
	}
	return can, nil
}

func (s *step) modify(c *call, edit candidate, o *order) error {
	if s.awaitPreview(c, edit, o) {
		return nil
	}
	now, hold := cardOf(o.previewed), s.holdOf(c, edit)
	// A preview reads in the requester's name, so one that leaves no decision still leaves a record.
	if o.previewed != nil && o.by.Name != s.owner && (o.Type == Preview || now.failure != "") {
		s.emit(event.Event{Type: event.EditPreviewed, CallID: c.ID, By: o.by.Name, Arguments: edit.args.JSON})
	}
	if now.failure != "" {
		why := c.Mask(edit.tool.Display).Text(now.failure)
		refusal := Refuse(Invalid, event.PreviewFailed, "The edit does not apply: %s", why)
		refusal.Reason = why
		return refusal
	}
	shown := digest(c, edit, now, c.Card.Seq)
	if o.Type == Preview {
		o.ack.CallID, o.ack.Definition, o.ack.Digest = c.ID, c.Definition, shown
		mask := c.Mask(edit.tool.Display)
		o.ack.Arguments, o.ack.Preview = mask.Arguments(edit.args.JSON), mask.Answer(now.preview)
		o.ack.Hold, o.ack.Rule = &hold, edit.verdict.Rule
		return nil
	}
	seen := edit.tool.Fingerprint() == c.Definition && (now.shows(c.Card) || o.Seen == shown)
	if seen && hold.Bars(o.by, s.owner) == "" {
		now.confirms = []string{o.by.Name}
	}
	s.emit(event.Event{
		Type: event.ApprovalDecided, CallID: c.ID, Decision: event.Modify, By: o.by.Name, Reason: o.Reason,
		Arguments: edit.args.JSON, Digest: o.Digest, Preview: now.preview,
	})
	if len(now.confirms) >= hold.Needs() {
		s.start(c, edit, "")
	} else {
		now.cause = event.Edited
		s.issueCard(c, edit, now)
	}
	return nil
}

// awaitPreview defers an order until the tool's preview has been taken afresh.
func (s *step) awaitPreview(c *call, can candidate, o *order) bool {
	if can.tool.Preview == nil || o.previewed != nil && o.previewed.tool.Fingerprint() == can.tool.Fingerprint() {
		return false
	}
	o.deferred = true
	s.do(takePreview{can.tool, s.toolCallWith(c, can.args), o})
	return true
}

func (s *step) record(c *call, o *order, decision string, arguments []byte) {
	s.emit(event.Event{Type: event.ApprovalDecided, CallID: c.ID, Decision: decision, By: o.by.Name, Reason: o.Reason, Arguments: arguments, Digest: c.Card.Digest})
}

func stale(cause event.Cause) *Error {
	if cause == event.PreviewFailed {
		return Refuse(StaleDigest, cause, "The call does not apply as things stand, so it has not run. Read the card, then modify or reject it.")
	}
	return Refuse(StaleDigest, cause, "The card has changed since it was shown. Read it again before you decide.")
}

// notWaiting tells a late decider who decided what.
func notWaiting(c *call) *Error {
	refusal := Refuse(AlreadyDecided, event.Cause(c.Status), "This call is not waiting for a decision: its status is %s.", c.Status)
	switch {
	case c.Status == event.Rejected:
		refusal.By, refusal.Reason = c.End.By, c.End.Reason
		refusal.Message = fmt.Sprintf("%s already rejected this call. It did not run.", refusal.By)
	case c.Start != nil && c.Card != nil:
		refusal.By, refusal.Cause = strings.Join(c.Confirms, ", "), event.Cause(event.Running)
		refusal.Message = fmt.Sprintf("%s already confirmed this call.", refusal.By)
	case c.Status == event.Expired:
		refusal.Message = "This call expired and did not run. The requester can ask for it again."
	}
	return refusal
}

func barWording(bar policy.Bar, hold policy.Hold) string {
	switch bar {
	case policy.OwnRequest:
		return "This is your own request, and the rule asks for someone else."
	case policy.NotApprover:
		return fmt.Sprintf("Only %s may decide this call.", strings.Join(hold.Approvers, " or "))
	}
	return "Only an operator or an admin may decide this call."
}
