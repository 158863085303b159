package orchestrator

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// repeats refuses a write that is the same as one that is open, unsettled or, for the model, answered.
func (s *step) repeats(c *call, can candidate) *Error {
	if can.verdict.Level == policy.L1 {
		return nil
	}
	var key string
	same := func(o *call) bool {
		if o == c || o.Tool != can.name {
			return false
		}
		if key == "" {
			key = can.key()
		}
		return o.currentKey() == key || c.Card == nil && o.proposedKey() == key
	}
	for _, o := range s.open {
		if same(o) {
			return Refuse(Forbidden, event.StillOpen, "The same call, %s, is still %s. Do not repeat it.", o.ID, o.Status)
		}
	}
	for _, o := range s.barred {
		recent := c.reply != nil && c.Card == nil && o.barredAt >= c.Proposal.Asked
		switch {
		case !recent && !o.Unsettled() || !same(o):
		case o.Unsettled():
			return Refuse(Forbidden, event.Unsettled, "The same call, %s, may already have run. An operator must record what happened before it can be made again.", o.ID)
		case o.Settled != nil && !*o.Settled.Happened:
		case o.Editor() != "":
			return Refuse(Forbidden, event.AlreadyAnswered, "%s already edited this call (%s), and the edit is final. Do not repeat it unless the user asks again.", o.Editor(), o.ID)
		case o.Wrote():
			return Refuse(Forbidden, event.AlreadyRan, "The same call, %s, has already run. Do not repeat it unless the user asks again.", o.ID)
		default:
			return Refuse(Forbidden, event.AlreadyAnswered, "The same call, %s, was %s. Do not repeat it unless the user asks again.", o.ID, o.Status)
		}
	}
	return nil
}

func (c *call) proposedKey() string {
	if c.key == "" {
		c.key = keyOf(c.Tool, c.Proposal.Arguments)
	}
	return c.key
}

func (c *call) currentKey() string {
	if c.Editor() == "" {
		return c.proposedKey()
	}
	return keyOf(c.Tool, c.Arguments)
}

func keyOf(name string, arguments jsontext.Value) string {
	args, err := tool.ParseArguments(arguments)
	if err != nil {
		return name + "\x00" + string(arguments)
	}
	return candidate{name: name, args: args}.key()
}
