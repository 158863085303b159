package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// secretMask masks the secret values of a session's calls wherever a text repeats them. It takes all of
// the session's proposals, since a message gives a secret before any call has marked it as one.
func (s *Server) secretMask(ctx context.Context, proposals []*event.Event) (*strings.Replacer, error) {
	var secretive []*event.Event
	var displays []tool.Display
	for _, proposal := range proposals {
		if proposal.Definition == "" {
			continue
		}
		t, err := s.engine.Definition(ctx, proposal.Definition)
		if err != nil {
			return nil, err
		}
		if t.Display.HasSecrets() {
			secretive, displays = append(secretive, proposal), append(displays, t.Display)
		}
	}
	calls, err := s.store.ProposedCalls(ctx, secretive)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for i, call := range calls {
		secrets = append(secrets, secretsOf(call, displays[i])...)
	}
	// The longest first, or a secret that begins another would leave the rest of that one showing.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" && secret != "null" {
			// A request to a model holds JSON inside JSON.
			pairs = append(pairs, escaped(escaped(secret)), tool.Masked, escaped(secret), tool.Masked, secret, tool.Masked)
		}
	}
	return strings.NewReplacer(pairs...), nil
}

func secretsOf(call *event.Call, display tool.Display) (secrets []string) {
	values := []jsontext.Value{call.Proposal.Arguments, call.Arguments, call.Preview()}
	if call.End != nil {
		values = append(values, call.End.Result)
	}
	for _, value := range values {
		secrets = append(secrets, display.Secrets(value)...)
	}
	if call.Proposal.Arguments.Kind() == jsontext.KindString { // not JSON, so a secret could be anywhere in it
		secrets = append(secrets, tool.Plain(call.Proposal.Arguments))
	}
	return secrets
}

// escaped is text as it stands inside a JSON string.
func escaped(text string) string {
	quoted := tool.String(text)
	return string(quoted[1 : len(quoted)-1])
}
