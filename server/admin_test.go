package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestAdminChangesAreGuardedAndRecorded(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	root := d.Add("root", policy.RoleAdmin)
	submit(root, "/admin/account", "name", "root", "role", "user").Is(409)
	submit(root, "/admin/account/disable", "name", "root").Is(409)
	for _, form := range [][]string{{"name", "a,b", "role", "user"}, {"name", "embed:7", "role", "user"}, {"name", "x"}, {"name", "x", "role", "user", "groups", "requester"}} {
		submit(root, "/admin", form...).Is(422)
	}
	submit(root, "/admin/tokens", "name", "nobody").Is(422)
	submit(root, "/admin/switches", "name", "no_such_tool", "off", "true").Is(422)

	submit(root, "/admin", "name", "a/b?c", "role", "user").Is(200)
	root.Get(submit(root, "/admin/account", "name", "a/b?c", "role", "operator", "groups", "x, y").Is(303).Header.Get("Location")).Is(200)
	submit(root, "/admin/tokens", "name", "a/b?c").Is(200)
	submit(root, "/admin/account/signout", "name", "a/b?c").Is(303)
	submit(root, "/admin/switches", "name", store.AllWrites, "off", "true").Is(303)

	events, err := d.Store().Events(t.Context(), store.Administration, 0)
	servertest.Check(t, err)
	var got []event.Cause
	for _, e := range events {
		if e.By == "root" {
			got = append(got, e.Cause)
		}
	}
	if want := []event.Cause{"user.added", "link.issued", "user.changed", "token.issued", "user.signed_out", "switch.off"}; !slices.Equal(got, want) {
		t.Errorf("recorded %v, want %v", got, want)
	}
}

func TestAdminKeepsAnUntouchedGroupWithAComma(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	const group = "cn=finance,dc=example"
	d.Add("ann", policy.RoleUser, group)
	submit(d.Add("root", policy.RoleAdmin), "/admin/account", "name", "ann", "role", "operator", "groups", group).Is(303)
	if u, _ := d.Store().User(t.Context(), "ann"); !slices.Equal(u.Groups, []string{group}) || !u.Operates() {
		t.Errorf("got %+v", u)
	}
}

// manyTools configures 700 more tools, and one that only finance may use.
func manyTools() string {
	text := `  - {name: payroll, description: "<b>Pay</b>", groups: [finance], url: "http://127.0.0.1/unused", parameters: *any}` + "\n"
	for i := range 700 {
		text += fmt.Sprintf("  - {name: tool_%d, description: Does a thing., url: \"http://127.0.0.1/unused\", parameters: *any}\n", i)
	}
	return text
}

func TestToolsPageShowsEachViewerTheirOwn(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, manyTools()+"mcpServers: {crm: {command: no-such-program}}")
	servertest.Check(t, d.Store().Switch(t.Context(), "test", "payroll", true))
	user, operator := d.Add("ann", policy.RoleUser), d.Add("olga", policy.RoleOperator, "finance")
	for text, want := range map[string][2]bool{
		"refund": {true, true}, "payroll": {false, true}, "no-such-program": {false, true}, "Switched off": {false, true}, "<b>Pay": {false, false},
	} {
		for i, viewer := range []*servertest.Client{user, operator} {
			if got := strings.Contains(viewer.Get("/tools?q=pay&page=x").Is(200).Body, text); got != want[i] {
				t.Errorf("viewer %d sees %q: %t", i, text, got)
			}
		}
	}
}

func BenchmarkToolsPage(b *testing.B) {
	d := servertest.Start(b, manyTools())
	request := httptest.NewRequest(http.MethodGet, d.URL+"/tools?q=thing", nil)
	request.Header = d.Add("ann", policy.RoleUser).Header
	for b.Loop() {
		answer := httptest.NewRecorder()
		if d.ServeHTTP(answer, request); answer.Code != http.StatusOK {
			b.Fatal(answer.Code)
		}
	}
}
