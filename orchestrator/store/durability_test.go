package store_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/store/storetest"
)

func TestTheWriterAsksForSyncedCommits(t *testing.T) {
	t.Parallel()
	storetest.EachDatabase(t, func(t *testing.T, options store.Options) {
		want := map[string]string{"PRAGMA synchronous": "2", "PRAGMA fullfsync": "1", "PRAGMA journal_mode": "wal"}
		if options.URL != "" {
			location, _ := url.Parse(options.URL)
			_, err := connectDirectly(t, options).Exec("ALTER DATABASE " + location.Path[1:] + " SET synchronous_commit = off")
			noError(t, err)
			want = map[string]string{"SHOW synchronous_commit": "on"}
		}
		s := storetest.Open(t, options)
		for query, setting := range want {
			got, err := s.AskWriter(t.Context(), query)
			printsAs(t, []any{query, got, err}, []any{query, setting, nil})
		}
	})
}

const (
	appendsAlone    = 10
	appendsTogether = 50
)

// TestAnAppendReturnsOnlyAfterASync runs itself under strace, and reads the order of its system calls.
func TestAnAppendReturnsOnlyAfterASync(t *testing.T) {
	const traced = "COUNTERSIGN_TEST_TRACED"
	if os.Getenv(traced) != "" {
		appendAndMark(t)
		return
	}
	if err := exec.Command("strace", "-e", "trace=none", "true").Run(); err != nil {
		t.Skip("this needs a working strace: ", err)
	}
	file := filepath.Join(t.TempDir(), "trace")
	child := exec.Command("strace", "-fy", "--seccomp-bpf", "-o", file, "-e", "trace=fsync,fdatasync,write", os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), traced+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	trace, err := os.ReadFile(file)
	noError(t, err)
	stretches, syncs := strings.Split(string(trace), `"mark\n"`), regexp.MustCompile(`sync\(\d+<[^>]*\.db-wal>`)
	printsAs(t, len(stretches), appendsAlone+3)
	for i, stretch := range stretches[1 : appendsAlone+2] {
		if n := len(syncs.FindAllString(stretch, -1)); n == 0 || i == appendsAlone && n > appendsTogether/5 {
			t.Errorf("stretch %d has %d syncs; each needs one, and the last one's appends should share theirs", i, n)
		}
	}
}

func appendAndMark(t *testing.T) {
	s := storetest.Open(t, storetest.SQLite(t))
	var scribes []*scribe
	for i := range appendsTogether {
		scribes = append(scribes, newScribe(t, s, fmt.Sprint("s", i), "ann"))
	}
	fmt.Println("mark")
	for range appendsAlone {
		noError(t, scribes[0].write(userSays("Alone")))
		fmt.Println("mark")
	}
	var writers sync.WaitGroup
	noError(t, s.HoldWriter(t.Context(), appendsTogether, func() {
		for _, w := range scribes {
			writers.Go(func() {
				if err := w.write(userSays("Together")); err != nil {
					t.Error(err)
				}
			})
		}
	}))
	writers.Wait()
	fmt.Println("mark")
}

// A copy of the files of a running server is what a crash leaves, with the log's padding in it.
func TestACrashAfterAnyAppendLosesNone(t *testing.T) {
	t.Parallel()
	options := storetest.SQLite(t)
	w := newScribe(t, storetest.Open(t, options), "a", "ann")
	for _, size := range []int{10, 300 << 10, 10, 2 << 20, 10, 10} { // some outgrow the padding
		noError(t, w.write(userSays(strings.Repeat("x", size))))
		crashed := storetest.SQLite(t)
		noError(t, os.CopyFS(crashed.Dir, os.DirFS(options.Dir)))
		s := storetest.Open(t, crashed)
		events, err := s.Events(t.Context(), "a", w.head.Seq-1)
		noError(t, err)
		printsAs(t, []int{len(events), len(events[0].Text)}, []int{1, size})
		noError(t, (&scribe{store: s, head: w.head}).write(userSays("After")))
	}
}

func TestOneConflictInACommitHarmsNoOtherAppend(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		a, b, c := newScribe(t, s, "a", "ann"), newScribe(t, s, "b", "ann"), newScribe(t, s, "c", "ann")
		stale := *b
		noError(t, b.write(userSays("First")))
		var writers sync.WaitGroup
		results := make([]error, 3)
		noError(t, s.HoldWriter(t.Context(), len(results), func() {
			for i, w := range []*scribe{a, &stale, c} {
				writers.Go(func() { results[i] = w.write(userSays("One"), userSays("Two")) })
			}
		}))
		writers.Wait()
		printsAs(t, results, []error{nil, orchestrator.ErrConflict, nil})
		for id, want := range map[string]int{"a": 2, "b": 1, "c": 2} {
			events, err := s.Events(t.Context(), id, 0)
			printsAs(t, []any{id, len(events), err}, []any{id, want, nil})
		}
	})
}
