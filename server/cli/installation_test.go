package cli_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/server/cli"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

var obedient = cli.Program{Models: []orchestrator.Model{{Model: servertest.Model{}, Name: "obedient"}}}

const asProgram = "COUNTERSIGN_TEST_PROGRAM"

// TestMain lets the test binary stand in for the program, so that signals reach a real process.
func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		cli.Main(obedient)
	}
	os.Exit(m.Run())
}

// installation is a configuration and a data folder.
type installation struct {
	*servertest.Backend
	config, data string
	t            *testing.T
}

func install(t *testing.T, more string) *installation {
	t.Helper()
	backend := servertest.NewBackend(t)
	return &installation{backend, backend.ConfigFile(t, more), t.TempDir(), t}
}

func (in *installation) arguments(args ...string) []string {
	return append(args, "--config", in.config, "--data", in.data)
}

// run runs a command that must succeed, and returns its standard output.
func (in *installation) run(args ...string) string {
	in.t.Helper()
	var stdout, stderr servertest.Output
	if status := obedient.Run(in.t.Context(), in.arguments(args...), &stdout, &stderr); status != 0 {
		in.t.Fatalf("%q: exit %d: %s%s", args, status, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String())
}

// fails runs a command that must fail, and say something.
func (in *installation) fails(saying string, args ...string) {
	in.t.Helper()
	var output servertest.Output
	if status := obedient.Run(in.t.Context(), in.arguments(args...), &output, &output); status == 0 || !strings.Contains(output.String(), saying) {
		in.t.Errorf("%q: exit %d: %s\nwant a failure that says %q", args, status, &output, saying)
	}
}

// operator adds an operator and returns a token for it.
func (in *installation) operator() string {
	in.t.Helper()
	in.run("user", "add", "olga", "--role", "operator")
	return in.run("token", "add", "olga")
}

// node is a running server.
type node struct {
	url    string
	output *servertest.Output
	// stop ends a server in this process, or waits for one in another. It returns the exit status.
	stop    func() int
	process *os.Process
}

var serveArguments = []string{"serve", "--addr", "127.0.0.1:0"}

// serve serves in this process.
func (in *installation) serve(flags ...string) *node {
	in.t.Helper()
	ctx, cancel := context.WithCancel(in.t.Context())
	n, status := &node{output: &servertest.Output{}}, make(chan int, 1)
	args := append(in.arguments(serveArguments...), flags...)
	go func() { status <- obedient.Run(ctx, args, n.output, n.output) }()
	n.stop = sync.OnceValue(func() int {
		cancel()
		return <-status
	})
	return in.started(n)
}

// spawn serves in a process of its own.
func (in *installation) spawn(flags ...string) *node {
	in.t.Helper()
	n := &node{output: &servertest.Output{}}
	program := exec.CommandContext(in.t.Context(), os.Args[0], append(in.arguments(serveArguments...), flags...)...)
	program.Env, program.Stdout, program.Stderr = append(os.Environ(), asProgram+"=1"), n.output, n.output
	servertest.Check(in.t, program.Start())
	n.process, n.stop = program.Process, sync.OnceValue(func() int {
		_ = program.Wait()
		return program.ProcessState.ExitCode()
	})
	return in.started(n)
}

func (in *installation) started(n *node) *node {
	in.t.Helper()
	in.t.Cleanup(func() { n.stop() })
	n.url = n.prints(in.t, `serving at (\S+)`)
	servertest.Eventually(in.t, "the sign-in link", func() bool { return strings.Contains(n.output.String(), "/signin") })
	return n
}

// prints waits for the server to print something, and returns the pattern's group.
func (n *node) prints(t *testing.T, pattern string) string {
	t.Helper()
	var match []string
	servertest.Eventually(t, pattern, func() bool {
		if strings.Contains(n.output.String(), "countersign: ") {
			t.Fatal(n.output)
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(n.output.String())
		return match != nil
	})
	return match[1]
}
