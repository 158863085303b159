package store

import (
	"cmp"
	"context"
	"strings"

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

// Mask hides the call's secrets.
func (r CallRecord) Mask() event.Mask {
	none := &tool.Tool{}
	return r.Call.Mask(cmp.Or(r.proposed, none).Display, cmp.Or(r.Defined, none).Display)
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
