package cli_test

import (
	"database/sql"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

func TestAuditExportHasEveryCallAndNoFormula(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	olga := servertest.NewClient(t, in.serve().url, in.operator())
	const proposed, edited = `{"amount":0.10,"order":9007199254740993}`, `{"amount":0.05,"order":9007199254740993}`
	chat := olga.NewChat()
	card := chat.Card("refund " + proposed)
	olga.Post("/api/calls/"+card.CallID+"/decision", `{"type":"modify","digest":"`+card.Digest+`","arguments":`+edited+`}`).Is(200)
	chat.Await(event.TurnFinished)
	olga.Post("/api/calls/"+chat.Card(`refund {"order":2}`).CallID+"/decision", servertest.Frame{"type": "reject", "reason": "=重复,\n\"申请\""}).Is(200)
	chat.Await(event.TurnFinished)
	chat.Say(`@teleport {}`).Await(event.TurnFinished)
	chat.Say(`dump {"size":40000}`).Await(event.TurnFinished)
	chat.Card(`refund {"order":3}`)

	text, marked := strings.CutPrefix(in.run("audit", "export", "--format", "csv"), "\uFEFF")
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked || len(rows) != 6 {
		t.Fatalf("%v: %.2000s", err, text)
	}
	for i, want := range []map[string]string{
		{"call_id": card.CallID, "requester": "olga", "decided_by": "olga", "status": "ok", "proposed": proposed, "executed": edited},
		{"status": "rejected", "reason": "'=重复,\n\"申请\"", "executed": ""},
		{"status": "invalid", "tool": "'@teleport"},
		{"status": "ok", "result": `"` + strings.Repeat("x", 31999) + "… (cut; the jsonl export has all of it)"},
		{"status": "waiting", "decided_by": ""},
	} {
		for name, cell := range want {
			if got := rows[i+1][slices.Index(rows[0], name)]; got != cell {
				t.Errorf("row %d has %s %.80q, want %.80q", i+1, name, got, cell)
			}
		}
	}
	if lines := in.run("audit", "export", "--format", "jsonl", "--tool", "refund"); strings.Count(lines, "\n") != 2 || !strings.Contains(lines, `"executed":`+edited) {
		t.Errorf("got %s", lines)
	}
	if lines := in.run("audit", "export", "--format", "jsonl", "--to", "2001-01-01"); lines != "" {
		t.Errorf("got %s", lines)
	}
	olga.Get("/audit/export.csv").Is(403)
	in.run("user", "set", "olga", "--role", "auditor")
	for _, query := range []string{"?from=soon", "?next=x", "?offset=99999", "/export.csv?q=" + strings.Repeat("x", store.MaxQuery+1)} {
		olga.Get("/audit" + query).Is(422)
	}
	olga.Get("/audit?q=%00%ff%22&tool=%00&person=%ff&from=0001-01-01&to=9999-12-31&next=-1").Is(200)
	if page := olga.Get("/audit?from=0002-01-01&to=9999-12-31").Is(200).Body; !strings.Contains(page, card.CallID) {
		t.Error("the widest dates leave out a call")
	}
}

func TestAuditVerifyAfterACrashAndAfterTampering(t *testing.T) {
	t.Parallel()
	in := install(t, "")
	in.fails("there is no database", "audit", "verify")
	served := in.spawn()
	chat := servertest.NewClient(t, served.url, in.operator()).NewChat()
	chat.Say(`note {"text":"hello"}`).Await(event.TurnFinished)
	servertest.Check(t, served.process.Kill())
	served.stop()
	in.run("audit", "verify")

	db, err := sql.Open("sqlite", filepath.Join(in.data, store.FileName))
	servertest.Check(t, err)
	defer db.Close()
	_, err = db.Exec(`DELETE FROM events WHERE session_id = ?1; DELETE FROM entries WHERE session_id = ?1; DELETE FROM sessions WHERE id = ?1`, chat.ID)
	servertest.Check(t, err)
	in.fails("session "+chat.ID+" has been removed", "audit", "verify")

	servertest.Check(t, os.Remove(filepath.Join(in.data, store.KeyFile)))
	in.fails(store.KeyFile, "audit", "verify")
	in.run("audit", "reseal", "--reason", "incident 7")
	if said := in.run("audit", "verify"); !strings.Contains(said, "incident 7") {
		t.Errorf("verify said %s", said)
	}
}

func TestAServerErasesOldContent(t *testing.T) {
	t.Parallel()
	in := install(t, "retention: 1s")
	chat := servertest.NewClient(t, in.serve().url, in.operator()).NewChat()
	chat.Say(`note {"text":"private"}`)
	servertest.Eventually(t, "the erasure", func() bool { return chat.Events()[0].Erased })
	if left := chat.Get(chat.Path+"/events").Body + chat.Get("/api/sessions").Body + in.run("audit", "export"); strings.Contains(left, "private") {
		t.Errorf("left: %s", left)
	}
	in.run("audit", "verify")
}
