package cli_test

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// After adding a migration: go test ./server/cli -run Format -keep-format
var keepFormat = flag.Bool("keep-format", false, "write the fixture of the present database format")

func fixtureName(format int64) string { return fmt.Sprintf("testdata/format-%d.zip", format) }

// keepFixture keeps a data folder with a little of everything in it.
func keepFixture(t *testing.T) {
	in := install(t, "rules: [{tool: refund, expires: 36500d}]")
	token, n := in.operator(), in.serve()
	olga := servertest.NewClient(t, n.url, token)
	done, deleted := olga.NewChat(), olga.NewChat()
	card := done.Card("lookup {}\nnote {\"text\":\"退款\"}\n" + refundFive)
	olga.Post("/api/calls/"+card.CallID+"/decision", `{"type":"modify","digest":"`+card.Digest+`","arguments":{"order":9007199254740993}}`).Is(200)
	done.Await(event.TurnFinished)
	olga.Decide(deleted.Card(refundFive), "reject").Is(200)
	deleted.Await(event.TurnFinished)
	olga.Do("DELETE", deleted.Path, nil).Is(200)
	olga.NewChat().Card(`refund {"amount":0.10}`)
	n.stop()
	in.run("audit", "export", "--format", "csv") // which brings the index up to date

	servertest.Check(t, os.MkdirAll("testdata", 0o755))
	file, err := os.OpenFile(fixtureName(store.Format()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		t.Fatalf("%v; a kept format is never written again, so add the migration first", err)
	}
	archive := zip.NewWriter(file)
	servertest.Check(t, errors.Join(archive.AddFS(os.DirFS(in.data)), archive.Close(), file.Close()))
}

func TestEveryKeptFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if *keepFormat {
		keepFixture(t)
	}
	fixtures, _ := filepath.Glob("testdata/format-*.zip")
	if !slices.Contains(fixtures, filepath.FromSlash(fixtureName(store.Format()))) {
		t.Fatalf("there is no %s; run go test ./server/cli -run Format -keep-format", fixtureName(store.Format()))
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			storetest.EachDatabase(t, func(t *testing.T, database store.Options) { openFixture(t, fixture, database.URL) })
		})
	}
}

func openFixture(t *testing.T, fixture, postgres string) {
	in := install(t, fmt.Sprintf("database: %q", postgres))
	archive, err := zip.OpenReader(fixture)
	servertest.Check(t, err)
	servertest.Check(t, errors.Join(os.CopyFS(in.data, archive), archive.Close()))
	if postgres != "" {
		in.run("migrate")
	}
	in.run("audit", "verify")
	if record := in.run("audit", "export", "--format", "jsonl"); strings.Count(record, "\n") != 4 || !strings.Contains(record, "9007199254740993") {
		t.Errorf("the record should have five calls: %s", record)
	}
	olga := servertest.NewClient(t, in.serve().url, in.run("token", "add", "olga"))
	var listed struct{ Sessions []store.Chat }
	if olga.Get("/api/sessions").Into(&listed); len(listed.Sessions) != 2 {
		t.Fatalf("the chats are %v", listed.Sessions)
	}
	waiting, done := olga.Chat(listed.Sessions[0].ID), olga.Chat(listed.Sessions[1].ID)
	olga.Decide(waiting.Await(event.ApprovalRequested), "confirm").Is(409) // the backend has another port, so the card is shown again
	olga.Decide(waiting.Await(event.ApprovalRequested), "confirm").Is(200)
	done.Await(event.TurnFinished)
	for _, chat := range []*servertest.Chat{waiting, done.Say("hello")} {
		if end := chat.Await(event.TurnFinished); end.Status != event.Done {
			t.Errorf("a turn ended as %s", end.JSON())
		}
	}
	if got := in.Received("refund"); !slices.Equal(got, []string{`{"amount":0.10}`}) {
		t.Errorf("the backend received %q", got)
	}
	in.run("audit", "verify")
}
