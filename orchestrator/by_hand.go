package orchestrator

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// callByHand makes a call for the session's owner rather than for the model.
func (s *step) callByHand(o *order) error {
	proposal := event.Event{By: o.by.Name}
	name, arguments := o.Tool, o.Arguments
	if o.Type == Undo || o.CallID != "" {
		earlier := s.calls[o.CallID]
		switch {
		case earlier == nil:
			return Refuse(NotFound, event.TooOld, "This chat has no such call, or it is too far back to use.")
		case o.Type == Call:
			name, arguments = earlier.Tool, earlier.Arguments
		case earlier.End == nil || earlier.End.Undo == nil:
			return Refuse(Invalid, "", "This call cannot be undone.")
		case earlier.undo != nil && earlier.undo.mayHappen():
			return Refuse(Conflict, event.AlreadyUndone, "This call has already been undone, or its undo is under way.")
		default:
			name, arguments, proposal.Undoes = earlier.End.Undo.Tool, earlier.End.Undo.Arguments, earlier.ID
		}
	}
	can := s.consider(name, cmp.Or(string(arguments), "{}"))
	if can.tool == nil || can.tool.Source == builtinSource {
		return Refuse(NotFound, event.UnknownTool, "This account has no tool named %.80q.", name)
	}
	if can.invalid != nil {
		return refuseArguments(can.invalid)
	}
	o.ack.CallID = s.admit(can, proposal).ID
	return nil
}

// mayHappen reports whether the call has taken effect, may have, or still can.
func (c *call) mayHappen() bool {
	return c.Open() || c.Status == event.OK || c.Status == event.Unknown && (c.Settled == nil || *c.Settled.Happened)
}

// ask puts a running tool's question to the requester.
func (s *step) ask(a asked) {
	c := s.calls[a.callID]
	if c == nil || c.Status != event.Running || c.detached {
		s.do(respond{callID: a.callID})
		return
	}
	s.emit(event.Event{Type: event.InputRequested, CallID: c.ID, Text: a.question, Schema: a.schema})
}

func (s *step) answer(o *order) error {
	c := s.calls[o.CallID]
	if c == nil || c.Question == nil {
		return Refuse(AlreadyDecided, "", "The tool is no longer asking.")
	}
	var args tool.Arguments
	if len(o.Arguments) > 0 {
		schema, err := tool.CompileSchema(c.Question.Schema)
		if err == nil {
			args, err = tool.ParseArguments(o.Arguments)
		}
		if err == nil {
			err = schema.Validate(args)
		}
		if err != nil {
			return refuseArguments(err)
		}
	}
	s.closeQuestion(c, o.by.Name, args.JSON)
	return nil
}

func (s *step) closeQuestion(c *call, by string, answer jsontext.Value) {
	decision := event.Confirm
	if answer == nil {
		decision = event.Reject
	}
	s.emit(event.Event{Type: event.InputAnswered, CallID: c.ID, By: by, Decision: decision, Arguments: answer})
	s.do(respond{c.ID, answer})
}

// settle records what came of a call whose outcome was unknown.
func (s *step) settle(o *order) error {
	c := s.calls[o.CallID]
	switch {
	case c == nil || !c.VisibleTo(o.by, s.owner):
		return ErrNotFound
	case !o.by.Operates():
		return Refuse(Forbidden, event.Cause(policy.NotOperator), "Only an operator or an admin may record an outcome.")
	case c.Settled != nil:
		refusal := Refuse(AlreadyDecided, event.AlreadySettled, "%s has already recorded what happened.", c.Settled.By)
		refusal.By = c.Settled.By
		return refusal
	case c.Status != event.Unknown:
		return Refuse(AlreadyDecided, event.Cause(c.Status), "This call's outcome is not in doubt: it is %s.", c.Status)
	}
	s.emit(event.Event{Type: event.CallSettled, CallID: c.ID, By: o.by.Name, Happened: o.Happened, Reason: o.Note})
	return nil
}
