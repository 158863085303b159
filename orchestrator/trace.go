package orchestrator

import (
	"context"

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
	conceal(sent.Messages, tool.NewConcealer(secrets))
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
		mask := c.Mask(t.Display)
		secrets = append(secrets, mask.Secrets()...)
		c.Proposal = c.Proposal.Copy()
		c.Proposal.Arguments, c.Arguments = mask.Arguments(c.Proposal.Arguments), mask.Arguments(c.Arguments)
		if c.End != nil {
			c.End.Result = t.Display.Mask(c.End.Result)
		}
	}
	return secrets, nil
}

// conceal removes providers' private fields, and masks secrets wherever else the messages repeat them.
func conceal(messages []model.Message, secrets tool.Concealer) {
	for i := range messages {
		m := &messages[i]
		m.Text, m.Echo = secrets.Replace(m.Text), nil
		for j := range m.Calls {
			m.Calls[j].Arguments, m.Calls[j].Echo = string(secrets.JSON(jsontext.Value(m.Calls[j].Arguments))), nil
		}
	}
}
