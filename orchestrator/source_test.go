package orchestrator_test

import (
	"context"
	"errors"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// remote is a source that reports what the test tells it to.
type remote struct{ report func(tool.Report) }

func (r *remote) Open(_ context.Context, report func(tool.Report)) { r.report = report }
func (r *remote) Close() error                                     { return nil }

func TestAWaitingCallOutlastsASourceThatHasNotAnswered(t *testing.T) {
	atDesk(t, func(d *desk) {
		source, pay := &remote{}, &backend{}
		up := tool.Report{Tools: []tool.Tool{{Name: "bank_pay", Run: pay.run}}}
		d.tools.Open(d.t.Context(), "bank", source)
		source.report(up)
		d.ask("bank_pay")
		card := d.nth(1, event.ApprovalRequested)

		source.report(tool.Report{Err: errors.New("still starting")})
		d.refused(olga, confirm(card), orchestrator.Conflict)
		source.report(up)
		d.do(olga, confirm(card))
		d.equal([]any{d.nth(1, event.CallFinished).Status, pay.count()}, []any{event.OK, 1})
	})
}
