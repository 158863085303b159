package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestTheAuditPageMasksTheChatsOtherSecrets(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	d := servertest.Start(t, fmt.Sprintf(`  - {name: pay, description: Pay., url: "%s", parameters: *any, fields: {pin: {secret: true}}}`, web.URL))
	chat := d.Add("ann", policy.RoleUser).NewChat()
	card := chat.Card("lookup {}\npay {\"pin\":\"pin-4821\"}")
	auditor := d.Add("aud", policy.RoleAuditor)
	for _, e := range chat.Events() {
		if e.Type == event.CallProposed && strings.Contains(auditor.Get("/audit/"+e.CallID).Is(200).Body, "pin-4821") {
			t.Errorf("the page of the %s call shows the secret of %s", e.Tool, card.Tool)
		}
	}
}
