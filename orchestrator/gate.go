package orchestrator

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// candidate is a call that has been looked up, validated and judged. Nothing runs that has not been one.
type candidate struct {
	name, text string
	tool       *tool.Tool // nil if there is none of that name for this person
	args       tool.Arguments
	invalid    error
	verdict    policy.Verdict
	untrusted  string // the source for whose sake it is held
	off        bool
}

func (s *step) consider(name, arguments string) candidate {
	c := candidate{name: name, text: arguments, tool: s.world.tools().get(name), verdict: policy.Verdict{Level: policy.L3}}
	owner := s.world.user(s.owner)
	if c.tool == nil {
		c.args, _ = tool.ParseArguments([]byte(arguments))
		return c
	}
	c.verdict.Level = c.tool.Level
	if c.args, c.invalid = c.tool.Accept([]byte(arguments), owner); c.invalid != nil || c.tool.Source == builtinSource {
		return c
	}
	c.verdict = s.config.Rules.Judge(policy.Subject{Tool: name, Level: c.tool.Level, Source: c.tool.Source, Arguments: c.args.Values, User: owner})
	c.verdict.Level = cmp.Or(c.verdict.Level, c.tool.Level)
	c.off = s.config.SwitchedOff(c.tool)
	if c.verdict.Level != policy.L1 {
		c.untrusted = s.untrusted
	}
	if c.untrusted != "" && c.verdict.Level == policy.L2 {
		c.verdict.Level = policy.L3
		if c.tool.Level != policy.L3 {
			c.verdict.Hold = policy.Hold{Approvers: []string{policy.Requester}}
		}
	}
	if c.untrusted != "" {
		c.verdict.Hold.GrantSeconds = 0
	}
	return c
}

func (c candidate) key() string { return c.name + "\x00" + c.args.Key() }

// isRead reports whether the call is sure to run by itself and change nothing.
func (c candidate) isRead() bool {
	return c.tool != nil && c.invalid == nil && c.verdict.Level == policy.L1 && c.verdict.Deny == "" && !c.off && c.name != tool.WithdrawCall
}

func (s *step) startEarly(m movedOn) {
	if s.request == nil || s.request.saw != m.saw {
		return
	}
	if c := s.consider(m.call.Tool, m.call.Arguments); c.isRead() {
		s.admit(c, event.Event{Reply: m.saw, Index: m.index})
	}
}

func (s *step) prefetch() {
	for _, p := range s.config.Prefetch {
		if c := s.consider(p.Tool, cmp.Or(string(p.Arguments), "{}")); c.isRead() {
			s.admit(c, event.Event{})
		}
	}
}

// admit records a proposal and takes it as far as it can go by itself.
func (s *step) admit(can candidate, proposal event.Event) *call {
	proposal.Type, proposal.CallID, proposal.Tool = event.CallProposed, s.world.newCallID(), printable(can.name)
	proposal.Level, proposal.Rule, proposal.Arguments = can.verdict.Level, can.verdict.Rule, can.args.JSON
	if proposal.Arguments == nil {
		proposal.Arguments = tool.String(cut(can.text, tool.MaxArguments))
	}
	if can.tool != nil {
		proposal.Definition = s.keep(can.tool)
	}
	proposal.Asked = s.lastMessage(proposal.Reply)
	c := s.calls[s.emit(proposal).CallID]
	switch {
	case can.tool == nil:
		s.fail(c, event.Invalid, event.UnknownTool, fmt.Sprintf("There is no tool named %q. Use one of the tools offered.", c.Tool))
	case can.invalid != nil:
		s.fail(c, event.Invalid, event.BadArguments, fmt.Sprintf("Nothing ran: %v. Correct the call and make it again.", can.invalid))
	case can.tool.Source == builtinSource:
		s.runBuiltin(c, can)
	default:
		s.pass(c, can)
	}
	return c
}

func (s *step) pass(c *call, can candidate) {
	if denial := cmp.Or(can.denial(), s.repeats(c, can)); denial != nil {
		s.deny(c, denial)
		return
	}
	grant := s.grantFor(can)
	switch {
	case can.verdict.Level != policy.L3 || grant != "":
		s.start(c, can, grant)
	case s.world.waiting()+s.newCards >= s.config.Limits.PendingPerUser:
		s.fail(c, event.Denied, event.TooManyWaiting, "Too many of this user's calls are waiting for approval. Some must be decided or withdrawn first.")
	case can.tool.Preview != nil:
		s.newCards++
		s.do(takePreview{tool: can.tool, call: s.toolCall(c)})
	default:
		s.newCards++
		s.issueCard(c, can, card{})
	}
}

func (c candidate) denial() *Error {
	switch {
	case c.verdict.Deny != "":
		denial := Refuse(Forbidden, event.DeniedByRule, "A rule denies this call: %s", c.verdict.Deny)
		denial.Reason = c.verdict.Deny
		return denial
	case c.off:
		return Refuse(Forbidden, event.SwitchedOff, "An admin has switched this off for now.")
	}
	return nil
}

func (s *step) deny(c *call, denial *Error) {
	s.finish(c, event.Event{Status: event.Denied, Cause: denial.Cause, Reason: denial.Reason, Result: errorResult(denial.Message)})
}

func (s *step) start(c *call, can candidate, grant string) {
	level := can.verdict.Level
	if c.Card != nil {
		level = policy.L3
	}
	s.emit(event.Event{Type: event.CallStarted, CallID: c.ID, Tool: c.Tool, Level: level, Arguments: can.args.JSON, Rule: can.verdict.Rule, Grant: grant})
	s.do(run{tool: can.tool, call: s.toolCallWith(c, can.args)})
}

func (s *step) toolCall(c *call) tool.Call {
	args, _ := tool.ParseArguments(c.Arguments) // they were accepted when they were recorded
	return s.toolCallWith(c, args)
}

func (s *step) toolCallWith(c *call, args tool.Arguments) tool.Call {
	return tool.Call{ID: c.ID, Session: s.id, User: s.world.user(s.owner), Level: c.Level, Arguments: args, Preview: c.Preview()}
}

const maxRetries = 2

// runAgain retries a read, or a write whose receiver drops repeats, unless it has had its tries.
func (s *step) runAgain(c *call, t *tool.Tool, why string) bool {
	if c.Retries >= maxRetries || s.config.SwitchedOff(t) {
		return false
	}
	s.emit(event.Event{Type: event.CallRetried, CallID: c.ID, Reason: why})
	s.do(run{tool: t, call: s.toolCall(c), delay: time.Duration(c.Retries*c.Retries) * 200 * time.Millisecond})
	return true
}

func (s *step) finishRun(r ran) {
	c := s.calls[r.callID]
	if c == nil || c.Status != event.Running {
		return
	}
	if r.status == event.Errored && c.Wrote() && c.Retries > 0 {
		r.status = event.Unknown // this attempt failed, but an earlier one may have gone through
	}
	if r.status == event.Unknown && r.tool.Idempotent && s.runAgain(c, r.tool, "the outcome was unknown") {
		return
	}
	end := event.Event{Status: r.status, Cause: r.cause, Result: r.result, Cached: r.cached, Untrusted: untrustedName(r.tool)}
	if undo := r.tool.Undo; undo != nil && r.status == event.OK {
		if arguments, ok := undo.For(c.Arguments, r.result); ok {
			end.Undo = &event.Undo{Tool: undo.Tool, Arguments: arguments}
		}
	}
	s.finish(c, end)
}

func (s *step) finish(c *call, end event.Event) {
	end.Type, end.CallID, end.Tool, end.Level = event.CallFinished, c.ID, c.Tool, c.Level
	s.emit(end)
}

func (s *step) fail(c *call, status event.Status, cause event.Cause, why string) {
	s.finish(c, event.Event{Status: status, Cause: cause, Result: errorResult(why)})
}

func errorResult(why string) jsontext.Value {
	return tool.Object([]tool.Member{{Name: "error", Value: tool.String(why)}})
}

// printable bounds a name that a model made up.
func printable(name string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(cut(name, 256), "?"), "\x00", "?")
}
