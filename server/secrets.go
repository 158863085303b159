package server

import (
	"context"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// secretMask masks the secret values of a session's calls wherever a text repeats them. It takes all of
// the session's proposals, since a message gives a secret before any call has marked it as one.
func (s *Server) secretMask(ctx context.Context, proposals []*event.Event) (tool.Concealer, error) {
	var secretive []*event.Event
	var displays []tool.Display
	for _, proposal := range proposals {
		if proposal.Definition == "" {
			continue
		}
		t, err := s.engine.Definition(ctx, proposal.Definition)
		if err != nil {
			return tool.Concealer{}, err
		}
		if t.Display.HasSecrets() {
			secretive, displays = append(secretive, proposal), append(displays, t.Display)
		}
	}
	calls, err := s.store.ProposedCalls(ctx, secretive)
	var secrets []string
	for i, call := range calls {
		secrets = append(secrets, call.Mask(displays[i]).Secrets()...)
	}
	return tool.NewConcealer(secrets), err
}

// askedFor returns the message that led to a call, if there is one, with the session's secrets masked.
func (s *Server) askedFor(ctx context.Context, call *event.Call, proposals []*event.Event) (*event.Event, error) {
	if call.Proposal.Asked == 0 {
		return nil, nil
	}
	asked, err := s.store.Event(ctx, call.Proposal.Session, call.Proposal.Asked)
	if err != nil {
		return nil, err
	}
	mask, err := s.secretMask(ctx, proposals)
	if err != nil {
		return nil, err
	}
	asked = asked.Copy()
	asked.Text = mask.Replace(asked.Text)
	return asked, nil
}
