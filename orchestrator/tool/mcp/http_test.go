package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

// intercept answers requests whose body holds part, and leaves the rest to next.
func intercept(next http.Handler, part string, answer http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte(part)) {
			answer(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func TestFailedWriteIsSentOnce(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		}
	}
	body := func(kind, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, text)
		}
	}
	rpcError := func(code int, message string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var request struct{ ID json.RawMessage }
			_ = json.NewDecoder(r.Body).Decode(&request) // without the id, the outcome is not the one wanted
			body("application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, request.ID, code, message))(w, r)
		}
	}
	for name, tt := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"refused":         {rpcError(-32000, "No such order"), "error"},
		"relay timed out": {rpcError(-32001, "MCP error -32001: Request timed out"), "unknown"},
		"relay cut off":   {rpcError(-32000, "MCP error -32000: Connection closed"), "unknown"},
		"dropped":         {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "unknown"},
		"empty stream":    {body("text/event-stream", ": hello\n\n"), "unknown"},
		"half a body":     {body("application/json", `{"jsonrpc":`), "unknown"},
		"502":             {status(502), "unknown"},
		"504":             {status(504), "unknown"},
		"307":             {status(307), "error"},
		"401":             {status(401), "error"},
		"403":             {status(403), "error"},
		"429":             {status(429), "error"},
		"session lost":    {status(404), "not sent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var received atomic.Int32
			server := serve(t, intercept(newShop().handler(sdk.StreamableHTTPOptions{JSONResponse: true}), `"refund"`,
				func(w http.ResponseWriter, r *http.Request) { received.Add(1); tt.answer(w, r) }))
			d := open(t, mcp.Config{URL: server.URL + "?key=secret"})
			_, err := d.call("refund", `{}`)
			if certainty(err) != tt.want || strings.Contains(fmt.Sprint(err), "secret") {
				t.Errorf("got %v; want %s", err, tt.want)
			}
			d.eventually("the next call work", func() bool { got, _ := d.call("echo", `{"a":0.10}`); return got == `{"a":0.10}` })
			if received.Load() != 1 {
				t.Errorf("sent %d times", received.Load())
			}
		})
	}
}

func TestServerComesAndGoes(t *testing.T) {
	var up atomic.Bool
	handler := newShop().handler(sdk.StreamableHTTPOptions{Stateless: true})
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	d := open(t, mcp.Config{URL: server.URL + "?key=secret"})
	if err := d.health().Err; err == nil || strings.Contains(err.Error(), "secret") {
		t.Fatalf("a server that is down reports %v", err)
	}
	up.Store(true)
	d.eventually("the server", func() bool { return d.health().Err == nil })
	d.expect("refund", `{}`, `"1"`)

	server.Listener.Close()
	server.CloseClientConnections()
	if _, err := d.call("refund", `{}`); certainty(err) != "not sent" {
		t.Errorf("got %v", err)
	}
	d.eventually("the failure, with the tools kept", func() bool { return d.health().Err != nil && len(d.health().Tools) > 0 })
}

func TestHeadersAndTrailingSlash(t *testing.T) {
	handler, seen := newShop().handler(sdk.StreamableHTTPOptions{}), make(chan string, 1)
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", intercept(handler, "tools/call", func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("X-Key") + " " + r.Header.Get("X-User") + " " + r.Header.Get("Idempotency-Key")
		handler.ServeHTTP(w, r)
	}))
	d := open(t, mcp.Config{URL: serve(t, mux).URL + "/mcp", Headers: tool.Headers{"X-Key": "k", "X-User": "{user.name}"}})
	if _, err := d.call("refund", `{}`); err != nil {
		t.Fatal(err)
	}
	if got := <-seen; got != "k ann call-1" {
		t.Errorf("the headers were %q", got)
	}
}

func TestEndlessListIsRefused(t *testing.T) {
	s := newShop()
	s.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, r sdk.Request) (sdk.Result, error) {
			if method == "tools/list" {
				return &sdk.ListToolsResult{Tools: []*sdk.Tool{}, NextCursor: "again"}, nil
			}
			return next(ctx, method, r)
		}
	})
	if err := open(t, mcp.Config{URL: serve(t, s.handler(sdk.StreamableHTTPOptions{})).URL}).health().Err; !strings.Contains(fmt.Sprint(err), "repeats a page") {
		t.Error(err)
	}
}
