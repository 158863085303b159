package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

const (
	echoSchema = `{"type":"object","properties":{"z":{"type":"integer","maximum":9007199254740993},"a":{}}}`
	formSchema = `{"type":"object","properties":{"order":{"type":"integer"},"note":{"type":"string"}}}`
)

// TestMain lets the test binary stand in for a stdio server.
func TestMain(m *testing.M) {
	switch os.Getenv("ACT_AS") {
	case "server":
		fmt.Println("a banner that is no message")
		_ = newShop().Run(context.Background(), &sdk.StdioTransport{})
	case "broken":
		fmt.Fprintln(os.Stderr, "cannot use key", os.Getenv("KEY"), "at postgres://ann:hunter22@db/shop")
		os.Exit(3)
	case "silent":
		time.Sleep(time.Minute)
	default:
		os.Exit(m.Run())
	}
}

type shop struct {
	*sdk.Server
	refunds atomic.Int32
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func newShop() *shop {
	s := &shop{Server: sdk.NewServer(&sdk.Implementation{Name: "shop"}, &sdk.ServerOptions{PageSize: 3})}
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		hints := &sdk.ToolAnnotations{ReadOnlyHint: name == "echo"}
		s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(echoSchema), Annotations: hints},
			func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return run(ctx, r), nil
			})
	}
	var cancelled atomic.Int32
	for name, run := range map[string]func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult{
		"echo": func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
			result := say(string(r.Params.Arguments))
			result.StructuredContent = r.Params.Arguments
			return result
		},
		"picture": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.ImageContent{MIMEType: "image/png", Data: []byte("png")}}}
		},
		"fail": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			result := say("no such order")
			result.IsError = true
			return result
		},
		"wait": func(ctx context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
			_ = r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 4, Message: "packing"})
			<-ctx.Done()
			cancelled.Add(1)
			return say("stopped")
		},
		"cancelled": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(fmt.Sprint(cancelled.Load()))
		},
		"ask": func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
			reply, answered := r.Params.InputResponses["q"].(*sdk.ElicitResult)
			if !answered {
				return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{"q": &sdk.ElicitParams{Message: "Which order?", RequestedSchema: json.RawMessage(formSchema)}}}
			}
			return say(fmt.Sprintf("%s %v %d", reply.Action, reply.Content["note"], s.refunds.Add(1)))
		},
		"busy": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			s.refunds.Add(1)
			return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{}, RequestState: "later"}
		},
		"refund": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(fmt.Sprint(s.refunds.Add(1)))
		},
		"grow": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			add("added", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return say("new") })
			return say("grown")
		},
		"env": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(strings.Join(os.Environ(), " "))
		},
		"exit": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { os.Exit(1); return nil },
		"spawn": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			helper := exec.Command(os.Args[0])
			helper.Env = []string{"ACT_AS=silent"}
			if err := helper.Start(); err != nil {
				return say(err.Error())
			}
			return say(fmt.Sprint(helper.Process.Pid))
		},
	} {
		add(name, run)
	}
	return s
}

func (s *shop) handler(options sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.Server }, &options)
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func program(role string) mcp.Config {
	self, _ := os.Executable()
	return mcp.Config{Command: self, Env: map[string]string{"ACT_AS": role, "GORACE": "atexit_sleep_ms=0"}}
}

type desk struct {
	*testing.T
	*tool.Registry
}

func open(t *testing.T, c mcp.Config) desk {
	return openWithin(t, c, time.Minute)
}

func openWithin(t *testing.T, c mcp.Config, limit time.Duration) desk {
	t.Helper()
	source, err := mcp.New("shop", c)
	if err != nil {
		t.Fatal(err)
	}
	d := desk{t, &tool.Registry{}}
	t.Cleanup(func() { d.Close() })
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	d.Open(ctx, "shop", source)
	return d
}

func (d desk) health() tool.Health { return d.Health()[0] }

func (d desk) run(ctx context.Context, name, args string, call tool.Call) (string, error) {
	found := d.Tools().Get("shop_" + name)
	if found == nil {
		return "", fmt.Errorf("no tool %s: %w", name, d.health().Err)
	}
	var err error
	call.ID, call.Level, call.User = "call-1", found.Level, policy.User{Name: "ann"}
	if call.Arguments, err = found.Accept([]byte(args), call.User); err != nil {
		return "", err
	}
	result, err := found.Run(ctx, call)
	return string(result), err
}

func (d desk) call(name, args string) (string, error) {
	return d.run(d.Context(), name, args, tool.Call{})
}

func (d desk) expect(name, args, want string) {
	d.Helper()
	if got, err := d.call(name, args); got != want || err != nil {
		d.Errorf("%s gave %s, %v; want %s", name, got, err, want)
	}
}

func (d desk) eventually(what string, holds func() bool) {
	d.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("never saw %s; health: %v", what, d.health().Err)
		}
	}
}

func answering(filled string, asked *string) tool.Call {
	return tool.Call{Ask: func(_ context.Context, question string, schema jsontext.Value) (jsontext.Value, error) {
		if *asked = question + " " + string(schema); filled == "" {
			return nil, tool.ErrDeclined
		}
		return jsontext.Value(filled), nil
	}}
}

func certainty(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, tool.ErrUnknown):
		return "unknown"
	case errors.Is(err, tool.ErrNotSent):
		return "not sent"
	}
	return "error"
}
