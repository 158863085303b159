package mcp_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/orchestrator/tool/mcp"
)

func (s *shop) sseHandler() http.Handler {
	return sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return s.Server }, nil)
}

func TestSSEWithoutATypeSendsAFailedWriteOnce(t *testing.T) {
	var received atomic.Int32
	server := serve(t, intercept(newShop().sseHandler(), `"refund"`, func(http.ResponseWriter, *http.Request) {
		received.Add(1)
		panic(http.ErrAbortHandler)
	}))
	d := open(t, mcp.Config{URL: server.URL + "/sse"})
	if _, err := d.call("refund", `{}`); certainty(err) != "unknown" || strings.Contains(err.Error(), "sessionid") {
		t.Errorf("got %v", err)
	}
	d.eventually("the next call work", func() bool { _, err := d.call("echo", `{}`); return err == nil })
	if received.Load() != 1 {
		t.Errorf("sent %d times", received.Load())
	}
}

func TestSSEKeepsCredentialsFromAnotherOrigin(t *testing.T) {
	other := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server got a request") }))
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, ": hello\n\nevent: ping\ndata: 1\n\nevent: endpoint\r\ndata: %s/messages\r\n\r\n", other.URL)
	}))
	d := open(t, mcp.Config{Type: "SSE", URL: server.URL, Headers: tool.Headers{"X-Key": "k"}})
	if err := d.health().Err; !strings.Contains(fmt.Sprint(err), "another host or port") {
		t.Error(err)
	}
}
