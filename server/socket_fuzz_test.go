package server_test

import (
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// Whatever a requester's socket sends, the server stays up, blames itself for nothing, and runs no
// refund that an operator has not approved.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{
		`{"type":"confirm","call_id":"CALL","digest":"DIGEST","grant":true}`,
		`{"type":"modify","call_id":"CALL","digest":"DIGEST","arguments":{"amount":1,"amount":1e999}}`,
		`{"type":"message","text":"hi","context":{"a":1,"a":2},"replaces":1,"attachments":["x"],"model":"m"}`,
		`{"type":"tools","tools":[{"name":"f","level":"l1","parameters":{"$ref":"#"},"display":{"fields":{"a":{"secret":true}}}}]}`,
		`{"type":"result","call_id":"CALL","result":[[[]]],"error":null}`,
		`{"type":"call","tool":"refund","arguments":{"order":"\u0000","amount":-0.0}}`,
		`{"type":"settle","call_id":"CALL","happened":true}`,
		`{"type":"answer","call_id":"CALL","arguments":null}`,
		`{"type":"undo","call_id":"CALL"}`,
		`{"type":"regenerate"}`,
	} {
		f.Add(seed)
	}
	ann := servertest.Start(f, "limits: {messages_per_minute: 1000000, connections_per_user: 1000}").Add("ann", policy.RoleUser)
	f.Fuzz(func(t *testing.T, text string) {
		client := servertest.NewClient(t, ann.URL, "")
		client.Header = ann.Header
		chat := client.NewChat()
		card := chat.Card(`refund {"order":"A1","amount":5}`)
		k := chat.Connect()
		k.Send(strings.NewReplacer("CALL", card.CallID, "DIGEST", card.Digest).Replace(text))
		k.Send(`{"type":"stop","id":"the last frame"}`)
		for e := k.Next(); e.ID != "the last frame"; e = k.Next() {
			if e.Code == "unavailable" || e.Type == event.CallStarted && e.Tool == "refund" {
				t.Fatalf("got %s", e.JSON())
			}
		}
	})
}
