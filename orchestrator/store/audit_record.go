package store

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// CallRecord is a call as the audit record has it. Its values are as stored: pass them through Masked.
type CallRecord struct {
	*event.Call
	Requester string
	Defined   *tool.Tool // the tool as it then was; it has no name if there was no such tool
	proposed  *tool.Tool // the same, unless its definition changed while the call waited
	place     int64      // its entry's id
}

func (s *Store) record(ctx context.Context, call *event.Call, requester string) (r CallRecord, err error) {
	r = CallRecord{Call: call, Requester: requester}
	if r.Defined, err = s.recall(ctx, call.Definition); err == nil {
		r.proposed, err = s.recall(ctx, call.Proposal.Definition)
	}
	return r, err
}

// Masked hides the secrets in one of the call's values.
func (r CallRecord) Masked(value jsontext.Value) jsontext.Value {
	if r.proposed != r.Defined {
		value = r.proposed.Display.Mask(value)
	}
	if !r.Defined.Display.HasSecrets() {
		return value
	}
	if r.Status == event.Invalid && r.Arguments.Kind() != '{' { // in text that did not parse, a secret could be anywhere
		return tool.String(tool.Masked)
	}
	value = r.Defined.Display.Mask(value)
	// A result or an error may quote a secret argument. A very short one would match by chance.
	for _, secret := range r.Defined.Display.Secrets(r.Arguments) {
		if quoted := tool.String(secret); len(secret) >= 4 {
			if hidden := jsontext.Value(strings.ReplaceAll(string(value), string(quoted[1:len(quoted)-1]), tool.Masked)); hidden.IsValid() {
				value = hidden
			} else if len(value) > 0 {
				return tool.String(tool.Masked)
			}
		}
	}
	return value
}

// Reason is why the call was decided or refused as it was, in people's or the rule's own words.
func (r CallRecord) Reason() string {
	var reasons []string
	for _, d := range r.Decisions {
		if d.Reason != "" {
			reasons = append(reasons, d.Reason)
		}
	}
	if len(reasons) == 0 && r.End != nil {
		return r.End.Reason
	}
	return strings.Join(reasons, "; ")
}
