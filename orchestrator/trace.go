package orchestrator

import (
	"context"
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
	if err := e.maskSecrets(ctx, then); err != nil {
		return Sent{}, err
	}
	if sent.Messages, err = e.readAttachments(ctx, reply.Session, then.history(), kept.Images); err != nil {
		return Sent{}, err
	}
	for i := range sent.Messages {
		sent.Messages[i].Echo = nil
		for j := range sent.Messages[i].Calls {
			sent.Messages[i].Calls[j].Echo = nil
		}
	}
	if used := e.config.model(reply.Round.Model); used.Name == reply.Round.Model {
		if encoder, ok := used.Model.(model.Encoder); ok {
			sent.Body, err = encoder.Encode(sent.Request)
		}
	}
	return sent, err
}

// maskSecrets masks a state's secret values in its calls, and wherever its messages repeat them.
func (e *Engine) maskSecrets(ctx context.Context, s *state) error {
	var replacements []string
	for _, c := range s.calls {
		if c.Definition == "" {
			continue
		}
		t, err := e.Definition(ctx, c.Definition)
		if err != nil {
			return err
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
			for _, secret := range t.Display.Secrets(*value) {
				if secret != "" {
					replacements = append(replacements, secret, tool.Masked)
				}
			}
			*value = t.Display.Mask(*value)
		}
	}
	mask := strings.NewReplacer(replacements...)
	for _, in := range s.inputs {
		if in.message != nil {
			in.message.Text = mask.Replace(in.message.Text)
		}
	}
	for _, r := range s.replies {
		r.text = mask.Replace(r.text)
	}
	return nil
}
