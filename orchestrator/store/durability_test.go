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
