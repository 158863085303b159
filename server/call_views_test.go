package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestCallViewsAreForThoseWhoMaySeeTheCall(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	ann, stranger := d.Add("ann", policy.RoleUser), d.Add("sam", policy.RoleUser)
	operator, chat := d.Add("olga", policy.RoleOperator), ann.NewChat()
	card := chat.Card(`refund {"amount":5}`)
	call := "/calls/" + card.CallID

	edit := fmt.Sprintf(`{"digest":%q,"arguments":{"amount":0.10}}`, card.Digest)
	stranger.Get(call + "/form").Is(404)
	stranger.Post(call+"/preview", edit).Is(404)
	ann.Post(call+"/preview", edit).Is(403)
	operator.Get(call + "/form").Is(200)
	operator.Get(call + "/result.json").Is(404)
	// The route previews whatever type the frame names.
	effect := operator.Post(call+"/preview", `{"type":"confirm",`+edit[1:]).Is(200).Body
	if !regexp.MustCompile(`data-seen="\w+".*0\.10`).MatchString(effect) || len(d.Received("refund")) > 0 {
		t.Fatalf("%q has run, and the effect is %s", d.Received("refund"), effect)
	}

	operator.Decide(card, "confirm").Is(200)
	chat.Await(event.CallFinished)
	ann.Get(call + "/form").Is(409)
	for _, view := range []string{"/details", "/result", "/result.json"} {
		stranger.Get(call + view).Is(404)
		if body := ann.Get(call + view).Is(200).Body; !strings.Contains(body, "private-result") {
			t.Errorf("%s is %s", view, body)
		}
	}
	for _, notThere := range []string{"/result.csv", "/result.csv?at=/receipt/0", "/image?at=/receipt"} {
		ann.Get(call + notThere).Is(404)
	}
}
