package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func (o *office) wantBroken(place string) {
	o.t.Helper()
	if _, err := o.Verify(o.t.Context()); !errors.Is(err, store.ErrBroken) || !strings.Contains(err.Error(), place) {
		o.t.Errorf("got %v, want %q", err, place)
	}
}

func (o *office) blob(value []byte) string {
	if o.options.URL != "" {
		return fmt.Sprintf(`'\x%x'`, value)
	}
	return fmt.Sprintf(`x'%x'`, value)
}

// erasure is the statement that erases an event just as the store would.
func (o *office) erasure(session string, seq int64) string {
	e, err := o.Event(o.t.Context(), session, seq)
	o.must(err)
	return fmt.Sprintf(`UPDATE events SET erased_hash = %s, body = '%s', private = NULL WHERE session_id = '%s' AND seq = %d;`, o.blob(e.ContentHash()), e.Stub().JSON(), session, seq)
}

// rewrite is the statements that change a session's first message and compute its whole chain again.
func (o *office) rewrite(session string) (statements string) {
	events, err := o.Events(o.t.Context(), session, 0)
	o.must(err)
	events[0] = events[0].Copy()
	events[0].Text = "something else"
	events[0].Seal()
	var hash []byte
	for _, e := range events {
		hash = e.Link(hash, e.ContentHash())
		statements += fmt.Sprintf(`UPDATE events SET hash = %s WHERE session_id = '%s' AND seq = %d;`, o.blob(hash), session, e.Seq)
	}
	return statements + fmt.Sprintf(`UPDATE events SET body = '%s' WHERE session_id = '%s' AND seq = 1;
		UPDATE sessions SET hash = %s, stale = 1, sealed_seq = 0 WHERE id = '%[2]s';`, events[0].JSON(), session, o.blob(hash))
}

func TestVerifyNamesWhatWasAltered(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		o.must(o.Seal(t.Context()))
		session := o.busyDay()
		o.must(o.Seal(t.Context()))
		o.calls(store.CallFilter{})
		if v := o.verified(); v.Sessions != 1 || v.Calls != 5 || v.Unsealed != 0 || v.Unanchored {
			t.Fatalf("verified %+v", v)
		}
		const mine = ` WHERE session_id = '$' `
		var keep, putBack string
		for _, table := range []string{"events", "sessions", "definitions", "checkpoints", "entries", "tallies"} {
			keep += fmt.Sprintf(`CREATE TABLE kept_%s AS SELECT * FROM %[1]s;`, table)
			putBack += fmt.Sprintf(`DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM kept_%[1]s;`, table)
		}
		forged := o.rewrite(session)
		erased := o.erasure(session, 1)
		o.must(o.engine.Close(t.Context()))
		o.must(o.Close())
		o.options.Serve = false
		o.Store = storetest.Open(t, o.options)
		o.alter(keep)
		for _, c := range []struct{ statements, place string }{
			{`UPDATE events SET body = replace(body, '3725', '3726')`, "it has been changed"},
			{`UPDATE events SET body = 'x'` + mine + `AND seq = 2`, "$, event 2: it has been changed"},
			{`UPDATE events SET private = '{}'` + mine + `AND seq = 1`, "$, event 1: it has been changed"},
			{`UPDATE events SET body = replace(body, 'operator', 'admin')`, "administration, event 2"},
			{`DELETE FROM events` + mine + `AND seq = 3`, "$, event 3: it has been removed"},
			{`DELETE FROM events` + mine + `AND seq > 5`, "$, event 6: the log has been cut off"},
			{`UPDATE events SET seq = 1000` + mine + `AND seq = 2; UPDATE events SET seq = 2` + mine + `AND seq = 3; UPDATE events SET seq = 3` + mine + `AND seq = 1000`, "$, event 2: another event"},
			{`DELETE FROM events` + mine + `AND seq > 1; UPDATE sessions SET seq = 1, sealed_seq = 1, indexed_seq = 1,
				hash = (SELECT hash FROM events` + mine + `) WHERE id = '$'`, "$ has been cut off at event 2"},
			{`DELETE FROM sessions WHERE id = '$'`, "$ has been removed"},
			{`DELETE FROM sessions WHERE id = '$'; DELETE FROM events` + mine + `; DELETE FROM entries` + mine, "$ has been removed"},
			{`UPDATE sessions SET owner = 'olga' WHERE id = '$'`, "another owner"},
			{`UPDATE sessions SET deleted = 1 WHERE id = '$'`, "whether it was deleted"},
			{forged, "$ has been rewritten"},
			{erased, "$, event 1: it has been erased"},
			{erased + `UPDATE sessions SET erased_seq = 1 WHERE id = '$'`, "$, event 1: it has been erased"},
			{`UPDATE events SET call_id = NULL WHERE type = 'approval.decided'`, "look-up columns"},
			{`UPDATE events SET type = 'x'` + mine + `AND seq = 1`, "look-up columns"},
			{`UPDATE definitions SET body = replace(body, 'secret', 'locked')`, "has been changed"},
			{`DELETE FROM definitions`, "definition that it names"},
			{`DELETE FROM entries WHERE edited = 1`, "entries disagrees"},
			{`UPDATE entries SET last_seq = seq WHERE edited = 1`, "entries disagrees"},
			{`UPDATE entries SET last_seq = 999 WHERE edited = 1`, "entries disagrees"},
			{`UPDATE tallies SET rejected = 0`, "tallies disagrees"},
			{`DELETE FROM checkpoints`, "checkpoint 1 is missing"},
			{`DELETE FROM checkpoints WHERE number = 1`, "checkpoint 1 is missing"},
			{`DELETE FROM checkpoints WHERE number = 2`, "checkpoint 2 is missing"},
			{`DELETE FROM checkpoints WHERE number > 2`, "cut off"},
			{`UPDATE checkpoints SET body = replace(body, 'ann', 'bob')`, "has been changed"},
		} {
			o.alter(strings.ReplaceAll(c.statements, "$", session))
			o.wantBroken(strings.ReplaceAll(c.place, "$", session))
			o.alter(putBack)
		}
		o.verified()

		o.alter(forged + `DELETE FROM checkpoints WHERE body LIKE '%` + session + `%'`)
		o.must(o.Seal(t.Context()))
		o.wantBroken("is missing") // sealing again hides nothing
	})
}

func TestWithoutItsKeyARecordIsNeitherVerifiedNorSealed(t *testing.T) {
	eachOffice(t, func(t *testing.T, o *office) {
		key := filepath.Join(o.options.Dir, store.KeyFile)
		if info, err := os.Stat(key); err != nil || os.PathSeparator == '/' && info.Mode().Perm() != 0o600 {
			t.Fatal(info, err)
		}
		o.must(os.Remove(key))
		o.chat(clerk, "hello")
		o.alter(`DELETE FROM checkpoints`)
		command := o.options
		command.Serve = false
		other := storetest.Open(t, command)
		if _, err := other.Verify(t.Context()); err == nil || !strings.Contains(err.Error(), store.KeyFile) || other.Seal(t.Context()) == nil {
			t.Fatalf("got %v", err)
		}
		o.must(other.Reseal(t.Context(), "test", "the disk was lost"))
		o.chat(clerk, "hello again")
		if v := o.verified(); v.Resealed != "the disk was lost" || v.Sessions != 2 {
			t.Errorf("verified %+v", v)
		}
		if changes, _, err := o.Changes(t.Context(), 0, 1); err != nil || changes[0].Cause != event.Cause("audit.resealed") {
			t.Errorf("changes: %+v %v", changes, err)
		}
	})
}

func TestANodeWithoutTheKeyIsSealedByAnother(t *testing.T) {
	options := storetest.Postgres(t)
	keyed := openOffice(t, options)
	options.Dir = t.TempDir()
	openOffice(t, options).chat(clerk, "hello")
	keyed.must(keyed.Seal(t.Context()))
	if v := keyed.verified(); v.Sessions != 1 || v.Unsealed != 0 {
		t.Errorf("verified %+v", v)
	}
}
