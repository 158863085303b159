package orchestrator_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func twoNodes(t *testing.T, tools ...tool.Definer) (a, b *desk) {
	t.Parallel()
	a = openDesk(t, storetest.Postgres(t), "", tools...)
	return a, openDesk(t, a.options, a.session, tools...)
}

func TestCommandsAndDeltasCrossNodes(t *testing.T) {
	refund := &backend{}
	a, b := twoNodes(t, tool.Tool{Name: "refund", Run: refund.run, Preview: plainPreview})
	a.ask("refund")
	card := a.nth(1, event.ApprovalRequested)
	words, long := make(chan string), strings.Repeat("订单", 5000)
	a.model.Then(dictated(words))
	a.do(ann, message("Meanwhile"))
	words <- "So far "

	// The session is now a's, so b passes these on.
	b.refused(ann, confirm(card), orchestrator.Forbidden)
	b.do(olga, confirm(card))
	watching := b.open(0, nil)
	b.until("the text so far", func() bool { return watching.text() == "So far " })
	words <- long
	b.until("a delta longer than a notification", func() bool { return watching.text() == "So far "+long })
	b.nth(1, event.CallFinished)
	b.do(ann, orchestrator.Command{Type: orchestrator.Stop})
	b.until("the end of the turn", func() bool { return len(watching.got(event.TurnFinished)) == 1 })
	b.equal([]any{b.nth(3, event.Message).Text == watching.text(), len(watching.seqs()), refund.count(), len(b.model.Requests())}, []any{true, len(b.log()), 1, 0})
}

func TestAPageFunctionRunsOnAnotherNode(t *testing.T) {
	a, b := twoNodes(t)
	page := b.open(0, nil)
	page.Handle(ann, offer("theme", tool.L2))
	for i, want := range []event.Status{event.OK, event.Unknown} {
		a.ask("theme")
		b.until("the page to be called", func() bool { return len(page.got(event.Invoke)) == i+1 })
		if want == event.OK {
			page.Handle(ann, result(page.got(event.Invoke)[i].CallID, `"dark"`))
		} else {
			page.Close()
		}
		a.nth(i+1, event.TurnFinished)
		a.equal(a.nth(i+1, event.CallFinished).Status, want)
	}
}

func TestAnotherNodeTakesOverOnlyOnceTheOwnerHasGone(t *testing.T) {
	sent, release := make(chan string, 2), make(chan struct{})
	a, b := twoNodes(t, tool.Tool{Name: "note", Level: tool.L2, Run: func(_ context.Context, call tool.Call) (jsontext.Value, error) {
		sent <- call.ID
		<-release
		return []byte("1"), nil
	}})
	a.ask("note")
	<-sent
	b.must(b.engine.Review([]string{b.session}))
	b.equal(len(ofKind(b.log(), event.TurnResumed)), 0)

	a.must(a.store.Close())
	b.equal(b.nth(1, event.TurnFinished).Status, event.Done)
	close(release)
	b.equal([]any{b.nth(1, event.CallFinished).Status, len(sent), len(b.model.Requests())}, []any{event.Unknown, 0, 1})
}

// A node that was frozen finds commands in its mail that their sender has since carried out itself.
func TestANodeObeysNoCommandForASessionThatItHasLost(t *testing.T) {
	a, b := twoNodes(t, tool.Tool{Name: "refund", Run: (&backend{}).run})
	b.ask("refund")
	card := b.nth(1, event.ApprovalRequested)
	stop := map[string]any{"kind": "command", "id": "old", "from": "1", "session": a.session, "hops": 1, "user": ann, "command": orchestrator.Command{Type: orchestrator.Stop}}
	b.must(b.store.Peers().Send(t.Context(), a.store.Peers().Node(), tool.JSON(stop)))

	db, err := sql.Open("pgx", a.options.URL)
	a.must(err)
	defer db.Close()
	a.until("the answer", func() bool {
		return db.QueryRowContext(t.Context(), `SELECT 1 FROM mail WHERE node = 1`).Scan(new(int)) == nil
	})
	a.do(olga, confirm(card))
	a.equal(a.nth(1, event.CallFinished).Status, event.OK)
}
