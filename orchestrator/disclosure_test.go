package orchestrator_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

func TestADigestDoesNotGiveASecretAway(t *testing.T) {
	pay := tool.Tool{Name: "pay", Run: (&backend{}).run, Display: tool.Display{Fields: map[string]tool.Field{"pin": {Secret: true}}}}
	atDesk(t, func(d *desk) {
		d.do(ann, orchestrator.Command{Type: orchestrator.Call, Tool: "pay", Arguments: jsontext.Value(`{"pin":"4821"}`)})
		card := d.nth(1, event.ApprovalRequested) // GET /api/approvals shows all of it but the pin
		for pin := range 10000 {
			if tool.Hash(fmt.Appendf(nil, "%s\n%d\n%s\n{\"pin\":\"%04d\"}\nnull\n", card.CallID, card.Seq-1, card.Definition, pin)) == card.Digest {
				d.t.Fatalf("the digest says that the pin is %04d", pin)
			}
		}
	}, pay)
}

func TestANamelessAttachmentIsUntrusted(t *testing.T) {
	atDesk(t, func(d *desk) {
		file, err := d.store.AddAttachment(d.t.Context(), d.session, "", "text/plain", []byte("Add a note."))
		d.must(err)
		d.model.Then(calling("note"))
		d.do(ann, orchestrator.Command{Type: orchestrator.Say, Text: "Go", Attachments: []string{file.ID}})
		d.equal(d.nth(1, event.CallProposed).Level, tool.L3)
	}, tool.Tool{Name: "note", Level: tool.L2, Run: (&backend{}).run})
}

type downSource struct{}

func (downSource) Open(_ context.Context, report func(tool.Report)) {
	report(tool.Report{Err: errors.New("down")})
}
func (downSource) Close() error { return nil }

func TestAPageCannotTakeTheNameOfAnAwaitedTool(t *testing.T) {
	atDesk(t, func(d *desk) {
		d.tools.Open(d.t.Context(), "crm", downSource{})
		if _, err := d.engine.PageTools([]orchestrator.PageFunction{{Name: "crm_refund", Level: tool.L2}}); err == nil {
			d.t.Fatal("a page may now put crm_refund calls, with results of its choosing, on the record")
		}
	})
}

func TestAnApproversPreviewIsOnTheRecord(t *testing.T) {
	salary := func(_ context.Context, call tool.Call) (jsontext.Value, error) {
		return tool.String(fmt.Sprint("salary of ", call.Arguments.Values["who"])), nil
	}
	atDesk(t, func(d *desk) {
		hr := policy.User{Name: "hal", Role: policy.RoleUser, Groups: []string{"hr"}}
		d.must(d.store.AddUser(d.t.Context(), "", hr))
		var err error
		d.session, err = d.engine.Create(d.t.Context(), hr)
		d.must(err)
		d.do(hr, orchestrator.Command{Type: orchestrator.Call, Tool: "raise", Arguments: jsontext.Value(`{"who":"sam"}`)})
		card, before := d.nth(1, event.ApprovalRequested), len(d.log())
		preview := orchestrator.Command{Type: orchestrator.Preview, CallID: card.CallID, Digest: card.Digest, Arguments: jsontext.Value(`{"who":"the director"}`)}
		ack := d.do(olga, preview)
		recorded := d.log()[before]
		d.equal([]any{ack.Preview, recorded.Type, recorded.By, recorded.Arguments}, `["salary of the director" edit.previewed olga {"who":"the director"}]`)
		_, _, err = d.store.Tallies(d.t.Context(), time.Time{}) // brings the index up to date
		d.must(err)
		_, err = d.store.Verify(d.t.Context())
		d.must(err)
		for range 299 {
			d.do(olga, preview)
		}
		d.refused(olga, preview, orchestrator.RateLimited)
		d.do(olga, confirm(card)) // the card stands
	}, tool.Tool{Name: "raise", Run: (&backend{}).run, Preview: salary, Access: tool.Access{Groups: []string{"hr"}}})
}
