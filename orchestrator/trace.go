package orchestrator

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Sent is a past model request. Requests are not stored: each is a function of the log up to the seq
// that it saw, and of an offer that is stored once.
type Sent struct {
	model.Request
	// Body is the request as its model's adapter now encodes it, if it can show that.
	Body jsontext.Value
}

// Sent rebuilds the request behind a reply.finished event, with secret fields masked. The caller
// decides who may see it, and whether with the system prompt.
func (e *Engine) Sent(ctx context.Context, reply *event.Event, withSystemPrompt bool) (Sent, error) {
	if reply.Round == nil {
		return Sent{}, ErrNotFound
	}
	var kept keptOffer
	body, err := e.config.Store.Definition(ctx, reply.Round.Offer)
	if err == nil {
		err = json.Unmarshal(body, &kept)
	}
	if err != nil {
		return Sent{}, err
	}
	then := newState(reply.Session, "", kept.Budget)
	if err := e.fold(ctx, then, reply.Reply); err != nil {
		return Sent{}, err
	}
	var sent Sent
	if withSystemPrompt {
		sent.System = kept.System
	}
	for _, fingerprint := range kept.Tools {
		t, err := e.Definition(ctx, fingerprint)
		if err != nil {
			return Sent{}, err
		}
		sent.Tools = append(sent.Tools, t)
	}
	secrets, err := e.maskCalls(ctx, then)
	if err != nil {
		return Sent{}, err
	}
	if sent.Messages, err = e.readAttachments(ctx, reply.Session, then.history(), kept.Images); err != nil {
		return Sent{}, err
	}
	conceal(sent.Messages, secrets)
	if used := e.config.model(reply.Round.Model); used.Name == reply.Round.Model {
		if encoder, ok := used.Model.(model.Encoder); ok {
			sent.Body, err = encoder.Encode(sent.Request)
		}
	}
	return sent, err
}

// maskCalls masks the secret values in a state's calls, and returns them.
func (e *Engine) maskCalls(ctx context.Context, s *state) (secrets []string, err error) {
	for _, c := range s.calls {
		if c.Definition == "" {
			continue
		}
		t, err := e.Definition(ctx, c.Definition)
		if err != nil {
			return nil, err
		}
		if !t.Display.HasSecrets() {
			continue
		}
		c.Proposal = c.Proposal.Copy()
		values := []*jsontext.Value{&c.Proposal.Arguments, &c.Arguments}
		if c.End != nil {
			values = append(values, &c.End.Result)
		}
		for _, value := range values {
			secrets = append(secrets, t.Display.Secrets(*value)...)
			*value = t.Display.Mask(*value)
		}
	}
	return secrets, nil
}

// conceal removes providers' private fields, and masks secrets wherever else the messages repeat them.
func conceal(messages []model.Message, secrets []string) {
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var plain, quoted []string
	for _, secret := range secrets {
		if text := string(tool.String(secret)); secret != "" {
			plain = append(plain, secret, tool.Masked, text[1:len(text)-1], tool.Masked)
			quoted = append(quoted, ":"+text, ":"+string(tool.String(tool.Masked)))
		}
	}
	inText, inArguments := strings.NewReplacer(plain...), strings.NewReplacer(quoted...)
	for i := range messages {
		m := &messages[i]
		m.Text, m.Echo = inText.Replace(m.Text), nil
		for j := range m.Calls {
			m.Calls[j].Arguments, m.Calls[j].Echo = inArguments.Replace(m.Calls[j].Arguments), nil
		}
	}
}
