package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

func everyTransport(t *testing.T, test func(desk)) {
	older := program("server")
	older.ProtocolVersion = "2025-06-18"
	for name, config := range map[string]func(*testing.T) mcp.Config{
		"stdio":       func(*testing.T) mcp.Config { return program("server") },
		"older stdio": func(*testing.T) mcp.Config { return older },
		"http with sessions": func(t *testing.T) mcp.Config {
			return mcp.Config{URL: serve(t, newShop().handler(sdk.StreamableHTTPOptions{})).URL}
		},
		"sse": func(t *testing.T) mcp.Config {
			return mcp.Config{Type: "sse", URL: serve(t, newShop().sseHandler()).URL}
		},
		"stateless http": func(t *testing.T) mcp.Config {
			return mcp.Config{URL: serve(t, newShop().handler(sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})).URL}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(open(t, config(t)))
		})
	}
}

func TestResultsKeepDigitsOrderAndImages(t *testing.T) {
	everyTransport(t, func(d desk) {
		const args = `{"z":9007199254740993,"a":[0.10,1e2,"成都"]}`
		d.expect("echo", args, args)
		d.expect("picture", `{}`, `{"content":[{"type":"image","mimeType":"image/png","data":"cG5n"}]}`)
		if got := d.Tools().Get("shop_echo").Parameters; string(got) != echoSchema {
			d.Errorf("the schema became %s", got)
		}
		_, err := d.call("fail", `{}`)
		if failure, ok := errors.AsType[*tool.Failure](err); !ok || string(failure.Body) != `"no such order"` || certainty(err) != "error" {
			d.Errorf("isError gave %v", err)
		}
	})
}

func TestListIsPagedAndFollowed(t *testing.T) {
	everyTransport(t, func(d desk) {
		if n := len(d.Tools().All()); n != 12 {
			d.Errorf("got %d tools of 12", n)
		}
		d.expect("grow", `{}`, `"grown"`)
		d.eventually("the added tool", func() bool { return d.Tools().Get("shop_added") != nil })
	})
}

func TestProgressAndCancellation(t *testing.T) {
	everyTransport(t, func(d desk) {
		ctx, cancel := context.WithCancel(d.Context())
		defer cancel()
		lines := make(chan string, 1)
		_, err := d.run(ctx, "wait", `{}`, tool.Call{Progress: func(text string) { lines <- text; cancel() }})
		if certainty(err) != "unknown" {
			d.Fatalf("a cancelled write gave %v", err)
		}
		if line := <-lines; line != "1/4 packing" {
			d.Errorf("progress read %q", line)
		}
		d.eventually("the server stop", func() bool { n, _ := d.call("cancelled", `{}`); return n == `"1"` })
	})
}

func TestQuestions(t *testing.T) {
	everyTransport(t, func(d desk) {
		var asked string
		got, err := d.run(d.Context(), "ask", `{}`, answering(`{"order":7,"note":"late"}`, &asked))
		if got != `"accept late 1"` || asked != "Which order? "+formSchema {
			d.Errorf("asked %s and got %s, %v", asked, got, err)
		}
		// An older server hears of a refusal in the middle of the call. A newer one is not called again.
		got, err = d.run(d.Context(), "ask", `{}`, answering("", &asked))
		if !strings.HasPrefix(got, `"decline`) && !errors.Is(err, tool.ErrDeclined) {
			d.Errorf("declining gave %s, %v", got, err)
		}
	})
}

func TestBusyServerIsNotCalledAgain(t *testing.T) {
	d := open(t, program("server"))
	if _, err := d.call("busy", `{}`); certainty(err) != "error" {
		t.Errorf("got %v", err)
	}
	d.expect("refund", `{}`, `"2"`)
}

func TestQuestionNeverGoesToAnotherChat(t *testing.T) {
	config := program("server")
	config.ProtocolVersion = "2025-06-18"
	d := open(t, config)
	var asked string
	other, waiting := answering(`{}`, &asked), make(chan string)
	other.Session, other.Progress = "other", func(text string) { waiting <- text }
	go func() { _, _ = d.run(t.Context(), "wait", `{}`, other) }()
	<-waiting
	if _, err := d.run(t.Context(), "ask", `{}`, answering(`{}`, &asked)); err == nil || asked != "" {
		t.Errorf("with two calls under way, asked %q and got %v", asked, err)
	}
}

func TestHintsAndAutoApproveLowerNothing(t *testing.T) {
	config := program("server")
	config.AutoApprove, config.DisabledTools = []string{"refund"}, []string{"exit"}
	config.Levels = map[string]policy.Level{"pic*": tool.L1}
	d := open(t, config)
	for name, want := range map[string]policy.Level{"shop_echo": tool.L3, "shop_refund": tool.L3, "shop_picture": tool.L1} {
		if got := d.Tools().Get(name).Level; got != want {
			t.Errorf("%s is %s", name, got)
		}
	}
	notes := fmt.Sprint(d.health().Notes)
	if !strings.Contains(notes, `levels: {"echo": L1}`) || !strings.Contains(notes, "autoApprove") || d.Tools().Get("shop_exit") != nil {
		t.Errorf("notes: %s", notes)
	}
}

func TestChildGetsMinimalEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "not-for-children")
	env, err := open(t, program("server")).call("env", `{}`)
	if strings.Contains(env, "not-for-children") || !strings.Contains(env, "PATH=") || !strings.Contains(env, "ACT_AS=server") {
		t.Errorf("got %s, %v", env, err)
	}
}

func TestDeadChildIsRestarted(t *testing.T) {
	d := open(t, program("server"))
	if _, err := d.call("exit", `{}`); certainty(err) != "unknown" {
		t.Errorf("a call that was lost gave %v", err)
	}
	d.eventually("a new process", func() bool {
		n, err := d.call("refund", `{}`)
		return n == `"1"` && err == nil
	})
}

func TestFailureQuotesOutputWithoutSecrets(t *testing.T) {
	config := program("broken")
	config.Env["KEY"] = "sk-very-secret"
	got := fmt.Sprint(open(t, config).health().Err)
	if !strings.Contains(got, "exit status 3") || !strings.Contains(got, "cannot use key *** at postgres://ann:***@db/shop") {
		t.Error(got)
	}
	if got := fmt.Sprint(open(t, mcp.Config{Command: "no-such-program"}).health().Err); !strings.Contains(got, "no-such-program") {
		t.Error(got)
	}
}

func TestSilentChildDoesNotHoldUpOpen(t *testing.T) {
	if err := openWithin(t, program("silent"), 50*time.Millisecond).health().Err; !strings.Contains(fmt.Sprint(err), "not answered yet") {
		t.Error(err)
	}
}

func TestGrandchildrenEndWithTheSource(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	d := open(t, program("server"))
	pid, _ := d.call("spawn", `{}`)
	running := func() bool {
		stat, err := os.ReadFile("/proc/" + strings.Trim(pid, `"`) + "/stat")
		return err == nil && !strings.Contains(string(stat), ") Z ")
	}
	if !running() {
		t.Fatalf("no process %s", pid)
	}
	d.Close()
	d.eventually("the grandchild end", func() bool { return !running() })
}

func TestTimeoutAsOtherClientsWriteIt(t *testing.T) {
	address := serve(t, newShop().handler(sdk.StreamableHTTPOptions{})).URL
	for _, text := range []string{"60", "60000", "1m"} {
		if got := open(t, mcp.Config{URL: address, Timeout: text}).Tools().Get("shop_echo").Timeout; got != time.Minute {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestConfig(t *testing.T) {
	const address = "http://127.0.0.1:1/mcp"
	for _, tt := range []struct {
		config mcp.Config
		fault  string
	}{
		{mcp.Config{Type: "stdio", Command: "npx"}, ""},
		{mcp.Config{Type: "streamableHttp", ServerURL: address}, ""},
		{mcp.Config{Transport: "Streamable-HTTP", HTTPURL: address}, ""},
		{mcp.Config{Type: "ws", URL: address, Disabled: true}, ""},
		{mcp.Config{Command: "npx", Timeout: "soon"}, "length of time"},
		{mcp.Config{}, "either command"},
		{mcp.Config{Command: "npx", URL: address}, "either command"},
		{mcp.Config{Type: "ws", URL: address}, "not supported"},
		{mcp.Config{Type: "stdio", URL: address}, "needs command"},
		{mcp.Config{URL: "localhost:9001"}, "not an HTTP address"},
		{mcp.Config{Command: "npx", EnvFile: ".env"}, "envFile"},
		{mcp.Config{Command: "npx", ProtocolVersion: "2"}, "not an MCP version"},
	} {
		if _, err := mcp.New("shop", tt.config); (err == nil) != (tt.fault == "") || !strings.Contains(fmt.Sprint(err), tt.fault) {
			t.Errorf("%+v gave %v; want %q", tt.config, err, tt.fault)
		}
	}
	if health := open(t, mcp.Config{Command: "no-such-program", Disabled: true}).health(); health.Err != nil || len(health.Tools) > 0 {
		t.Errorf("a disabled server reports %+v", health)
	}
}
