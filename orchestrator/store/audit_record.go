package store

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// CallRecord is a call as the audit record has it. Its values are as stored: mask them before they are shown.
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

// Masked hides the secret fields of some arguments, and leaves the rest exactly as they were.
func (r CallRecord) Masked(arguments jsontext.Value) jsontext.Value {
	if len(arguments) == 0 || !r.hasSecrets() {
		return arguments
	}
	if r.Status == event.Invalid { // in arguments that do not fit, a secret could be anywhere
		return tool.String(tool.Masked)
	}
	return r.Defined.Display.Mask(r.proposed.Display.Mask(arguments))
}

// Concealed is Masked for a preview or a result, which may also quote a secret argument.
func (r CallRecord) Concealed(answer jsontext.Value) jsontext.Value {
	if len(answer) == 0 || !r.hasSecrets() {
		return answer
	}
	var out bytes.Buffer
	quoted := r.Concealer()
	decoder, encoder := jsontext.NewDecoder(bytes.NewBuffer(r.Masked(answer))), jsontext.NewEncoder(&out, jsontext.AllowDuplicateNames(true))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		if token.Kind() == '"' {
			token = jsontext.String(quoted.Replace(token.String()))
		}
		_ = encoder.WriteToken(token) // it came from valid JSON
	}
	return bytes.TrimSpace(out.Bytes())
}

// Concealer masks the call's secrets in plain text.
func (r CallRecord) Concealer() *strings.Replacer {
	secrets := append(r.Defined.Display.Secrets(r.Arguments), r.proposed.Display.Secrets(r.Proposal.Arguments)...)
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" && secret != "null" {
			pairs = append(pairs, secret, tool.Masked)
		}
	}
	return strings.NewReplacer(pairs...)
}

func (r CallRecord) hasSecrets() bool {
	return r.Defined.Display.HasSecrets() || r.proposed.Display.HasSecrets()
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
