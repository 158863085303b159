package cli_test

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

const grantRule = "rules: [{tool: note, level: L3, grant: 1h}]\n"

// outlive takes a backup while one refund waits, one runs and a grant stands, lets them all go on, and
// puts the backup back. Whatever the means, nothing may then run again without a person's knowledge.
func outlive(t *testing.T, in *installation, backUp, putBack func()) {
	token, first := in.operator(), in.serve()
	olga := servertest.NewClient(t, first.url, token)
	waiting, granted := olga.NewChat(), olga.NewChat()
	card, note := waiting.Card(`refund {"amount":6}`), granted.Card(`note {"n":1}`)
	olga.Post("/api/calls/"+note.CallID+"/decision", frame{"type": "confirm", "digest": note.Digest, "grant": true}).Is(200)
	granted.Await(event.TurnFinished)
	running, release := runningRefund(in, olga)
	backUp()
	release()
	olga.Decide(card, "confirm").Is(200)
	waiting.Await(event.TurnFinished)
	running.Await(event.TurnFinished)
	in.fails("Countersign is serving", "restore", "--in-place")
	first.stop()
	putBack()

	second := in.serve()
	olga.URL = second.url
	olga.Decide(card, "confirm").Is(401) // the token could have been revoked since
	*olga = *servertest.NewClient(t, second.url, in.run("token", "add", "olga"))
	olga.Decide(card, "confirm").Is(409)
	var unknown struct{ Calls []*event.Event }
	if olga.Get("/api/unknown").Is(200).Into(&unknown); len(unknown.Calls) != 2 {
		t.Errorf("%d calls wait for an operator", len(unknown.Calls))
	}
	for _, call := range unknown.Calls {
		chat := olga.Chat(call.Session)
		if end, turn := chat.Await(event.CallFinished), chat.Await(event.TurnFinished); end.Status != event.Unknown || turn.Cause != event.Restored {
			t.Errorf("got %s and %s", end.JSON(), turn.JSON())
		}
		if again := chat.Say("refund " + string(call.Arguments)).Await(event.CallFinished); again.Cause != event.Unsettled {
			t.Errorf("asking again got %s", again.JSON())
		}
		for _, page := range []string{"/inbox", "/inbox/" + call.CallID} {
			olga.Get(page).Is(200)
		}
		olga.Post("/api/calls/"+call.CallID+"/outcome", frame{"happened": true}).Is(200)
	}
	later := granted.Card(`note {"n":2}`)
	olga.With("Content-Type", "application/x-www-form-urlencoded").Post("/signin", first.prints(t, `/signin\?(\S+)`)).Is(401)
	second.stop()

	olga.URL = in.serve().url // a later start leaves waiting calls alone
	olga.Decide(later, "reject").Is(200)
	if refunds, notes := in.Received("refund"), in.Received("note"); len(refunds) != 2 || len(notes) != 1 {
		t.Errorf("the backend received %q and %q", refunds, notes)
	}
}

func TestRestoreRunsNothingAgain(t *testing.T) {
	t.Parallel()
	in, file := install(t, grantRule), filepath.Join(t.TempDir(), "备份 #1?.db")
	outlive(t, in, func() { in.run("backup", file) }, func() {
		if said := in.run("restore", file); !strings.Contains(said, "unknown: 2") || !strings.Contains(said, "is kept as") {
			t.Errorf("restore said %s", said)
		}
		in.run("audit", "verify")
	})
	in.run("audit", "verify")
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	servertest.Check(t, err)
	servertest.Check(t, os.WriteFile(to, content, 0o600))
}

func TestABackupCopiedIntoPlaceRunsNothingAgain(t *testing.T) {
	t.Parallel()
	in, file := install(t, grantRule), filepath.Join(t.TempDir(), "backup.db")
	outlive(t, in, func() { in.run("backup", file) }, func() { copyFile(t, file, filepath.Join(in.data, store.FileName)) })
	in.fails("checkpoint", "audit", "verify") // nobody has vouched for the loss of the later events
}

func TestAPostgresDumpRunsNothingAgain(t *testing.T) {
	t.Parallel()
	for _, told := range []bool{true, false} {
		database, file := storetest.Postgres(t).URL, filepath.Join(t.TempDir(), "dump")
		tool := func(name string, args ...string) {
			if _, err := exec.LookPath(name); err != nil {
				t.Skip(err)
			}
			if output, err := exec.Command(name, append(args, "--dbname", database)...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
		}
		in := install(t, grantRule+"database: "+database)
		in.fails("pg_dump", "backup", file)
		otherNode := *in
		otherNode.data = t.TempDir()
		outlive(t, in, func() { tool("pg_dump", "--format=custom", "--file", file) }, func() {
			servertest.Check(t, os.CopyFS(otherNode.data, os.DirFS(in.data))) // with its note of a checkpoint that is about to be lost
			if tool("pg_restore", "--clean", "--single-transaction", file); told {
				in.run("restore", "--in-place")
			}
		})
		if told {
			otherNode.run("user", "add", "ann")
			otherNode.run("audit", "verify")
			in.run("audit", "verify")
		}
	}
}

func TestRestoreOnANewMachineAsksForTheKey(t *testing.T) {
	t.Parallel()
	old, fresh, file := install(t, ""), install(t, ""), filepath.Join(t.TempDir(), "backup.db")
	old.operator()
	old.run("backup", file)
	fresh.fails(store.KeyFile, "restore", file)
	copyFile(t, filepath.Join(old.data, store.KeyFile), filepath.Join(fresh.data, store.KeyFile))
	fresh.run("restore", "--in-place")
	fresh.run("audit", "verify")
	fresh.run("token", "add", "olga")
}

func TestBadBackupsAndNewerDatabasesAreRefusedWithNothingLost(t *testing.T) {
	t.Parallel()
	in, dir := install(t, ""), t.TempDir()
	good, cut := filepath.Join(dir, store.FileName), filepath.Join(dir, "cut.db")
	in.fails("no database", "backup", good)
	in.operator()
	in.run("backup", good)
	in.fails("exists already", "backup", good)
	copyFile(t, good, cut)
	servertest.Check(t, os.Truncate(cut, 20_000))
	db, err := sql.Open("sqlite", good)
	servertest.Check(t, err)
	_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`)
	servertest.Check(t, err)
	servertest.Check(t, db.Close())

	in.fails("no backup", "restore", filepath.Join(dir, "absent.db"))
	in.fails("not a whole Countersign database", "restore", in.config)
	in.fails("cut.db", "restore", cut)
	in.fails("upgrade the binary", "restore", good)
	in.run("token", "add", "olga")
	if left, _ := filepath.Glob(filepath.Join(in.data, "*-*.db")); len(left) > 0 {
		t.Errorf("%q were left behind", left)
	}
	in.data = dir
	in.fails("its format is 999", serveArguments...)
}

func TestMigrateMovesEverythingToPostgres(t *testing.T) {
	t.Parallel()
	old := install(t, "")
	moved := *old
	moved.config = old.ConfigFile(t, "database: "+storetest.Postgres(t).URL)
	token, first := old.operator(), old.serve()
	olga := servertest.NewClient(t, first.url, token)
	chat := olga.NewChat()
	asked := chat.Say(`note {"order":9007199254740993,"text":"退款 \u0000"}`).Await(event.TurnFinished).Seq + 1
	card, events := chat.Card(refundFive), chat.Get(chat.Path+"/events").Body
	record := old.run("audit", "export", "--format", "jsonl")
	moved.fails("another Countersign is serving", "migrate")
	first.stop()

	if said := moved.run("migrate"); !strings.Contains(said, "events") {
		t.Errorf("migrate said %s", said)
	}
	moved.fails("create an empty one", "migrate")
	moved.run("audit", "verify")
	olga.URL = moved.serve().url
	if got := chat.Get(chat.Path + "/events").Body; got != events || moved.run("audit", "export", "--format", "jsonl") != record {
		t.Errorf("the record differs: %s", got)
	}
	if found := olga.Get("/api/search?q=amount").Is(200).Body; !strings.Contains(found, `"seq":`+fmt.Sprint(asked)) {
		t.Errorf("a search found %s", found)
	}
	olga.Decide(card, "confirm").Is(200)
	chat.Await(event.TurnFinished)
	moved.run("audit", "verify")

	mistaken := old.serve()
	olga = servertest.NewClient(t, mistaken.url, old.run("token", "add", "olga"))
	olga.Decide(card, "confirm").Is(409)
	if len(old.Received("refund")) != 1 {
		t.Errorf("the backend received %q", old.Received("refund"))
	}
}
