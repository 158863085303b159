package mcp

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	exitGrace = 500 * time.Millisecond
	tailBytes = 16 << 10
	tailLines = 12
)

// inherited are the variables that programs need in order to run, and that hold no secrets.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

var (
	urlPassword  = regexp.MustCompile(`(://[^/:@\s]*:)[^/\s]+@`)
	secretOption = regexp.MustCompile(`(?i)^--?[\w-]*(key|token|secret|password|header|auth)[\w-]*$`)
)

// A child is a server's process, with all that it starts.
type child struct {
	config Config
	stdin  io.WriteCloser
	stdout io.ReadCloser
	output tail
	exited chan struct{}
	state  *os.ProcessState // set before exited is closed
}

// startChild runs the server until it exits or ctx ends.
func startChild(ctx context.Context, config Config) (*child, error) {
	c := &child{config: config, exited: make(chan struct{})}
	cmd := exec.Command(config.Command, config.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = config.Cwd, environment(config.Env), &c.output
	cmd.SysProcAttr, cmd.WaitDelay = ownGroup(), exitGrace/5

	// With StdoutPipe, Wait would close the pipe on the last answers.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	c.stdout, cmd.Stdout = stdout, childStdout
	if c.stdin, err = cmd.StdinPipe(); err == nil {
		started := make(chan error)
		go c.run(cmd, started)
		err = <-started
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("cannot start the MCP server: %w; install it, or correct command and cwd", err)
	}
	context.AfterFunc(ctx, func() { c.end(cmd.Process) })
	return c, nil
}

func (c *child) run(cmd *exec.Cmd, started chan<- error) {
	// Linux signals the child when the thread that started it ends, so that thread must outlive it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	if started <- err; err != nil {
		return
	}
	_ = cmd.Wait() // ProcessState says how it ended
	endGroup(cmd.Process, true)
	c.state = cmd.ProcessState
	close(c.exited)
}

// end closes the server's input, then asks it to end, then makes it.
func (c *child) end(process *os.Process) {
	c.stdin.Close()
	for _, force := range []bool{false, true} {
		if c.exitsWithin(exitGrace) {
			break
		}
		endGroup(process, force)
	}
	<-c.exited
	c.stdout.Close()
}

func environment(own map[string]string) []string {
	env := []string{} // nil would mean everything
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

func (c *child) transport() sdk.Transport {
	return &sdk.IOTransport{Reader: preserveLines(c.stdout, &c.output), Writer: c.stdin, MaxLineLength: 3 * maxMessage}
}

func (c *child) exitsWithin(d time.Duration) bool {
	if d > 0 {
		pause(context.Background(), d, c.exited)
	}
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) explain(err error) error {
	if c.exitsWithin(exitGrace) {
		err = fmt.Errorf("the MCP server ended (%s)", c.state)
	} else {
		err = fmt.Errorf("cannot use the MCP server: %w", err)
	}
	output := c.output.text()
	for _, secret := range c.secrets() {
		output = strings.ReplaceAll(output, secret, "***")
	}
	lines := strings.Split(strings.TrimSpace(urlPassword.ReplaceAllString(output, "$1***@")), "\n")
	last := strings.Join(lines[max(len(lines)-tailLines, 0):], "\n")
	return fmt.Errorf("%w; check command, args and env. Its last output: %s", err, cmp.Or(last, "none"))
}

// secrets lists what the server was given and must not be quoted on, longest first.
func (c *child) secrets() (secrets []string) {
	for _, value := range c.config.Env {
		secrets = append(secrets, value)
	}
	for i, arg := range c.config.Args {
		if option, value, joined := strings.Cut(arg, "="); joined && secretOption.MatchString(option) {
			secrets = append(secrets, value)
		} else if i > 0 && secretOption.MatchString(c.config.Args[i-1]) {
			secrets = append(secrets, arg)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(secrets, func(s string) bool { return len(s) < 6 })
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.kept = append(t.kept, p...); len(t.kept) > tailBytes {
		t.kept, t.cut = slices.Clone(t.kept[len(t.kept)-tailBytes/2:]), true
	}
	return len(p), nil
}

func (t *tail) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.ToValidUTF8(string(t.kept), "")
	if t.cut { // the first line may begin in the middle of a secret
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}
