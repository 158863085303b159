// Package servertest drives a Countersign from outside, as its users do, for the tests of the server
// and of the command line.
package servertest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/model"
	"github.com/countersign-dev/countersign/orchestrator/model/scripted"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Model does as it is told. Each line of a message such as `refund {"amount":5}` is a call, "fail"
// fails the request, and "loop" reads for ever. It keeps no state, so it carries on after a restart.
type Model struct{}

// Tokens is what each of Model's replies uses.
const Tokens = 10

// Stream implements model.Model.
func (Model) Stream(ctx context.Context, request model.Request, emit func(model.Part)) (model.Reply, error) {
	step, last := scripted.Say("Done."), request.Messages[len(request.Messages)-1]
	var calls []model.Call
	for line := range strings.Lines(last.Text) {
		if name, arguments, _ := strings.Cut(line, " "); last.Role == model.User && strings.HasPrefix(arguments, "{") {
			calls = append(calls, scripted.Call(name, arguments))
		}
	}
	switch {
	case len(calls) > 0:
		step = scripted.Calls(calls...)
	case request.Messages[0].Text == "loop":
		step = scripted.Calls(scripted.Call("lookup", fmt.Sprintf(`{"page":%d}`, len(request.Messages))))
	case last.Text == "fail":
		step = scripted.Fail(&model.Error{Fault: model.Unavailable, Detail: "The provider is down."})
	}
	reply, err := step(ctx, request, emit)
	reply.Usage = model.Usage{Input: Tokens - 3, Output: 3}
	return reply, err
}

// Encode implements model.Encoder.
func (Model) Encode(request model.Request) (jsontext.Value, error) {
	return tool.JSON(request.Messages), nil
}

// Backend stands behind the tools lookup (L1), note (L2) and refund (L3), and bears witness to what
// really ran. A fourth tool, dump (L1), answers with {size} bytes.
type Backend struct {
	url string

	mu       sync.Mutex
	received map[string][]string
	gate     chan struct{}
}

// NewBackend starts a Backend that lasts as long as the test.
func NewBackend(t testing.TB) *Backend {
	b := &Backend{received: map[string][]string{}}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if size, err := strconv.Atoi(r.URL.Query().Get("size")); err == nil {
			_, _ = io.WriteString(w, strings.Repeat("x", size))
			return
		}
		body, _ := io.ReadAll(r.Body)
		b.mu.Lock()
		b.received[r.URL.Path[1:]] = append(b.received[r.URL.Path[1:]], string(body))
		gate := b.gate
		b.mu.Unlock()
		if gate != nil {
			select {
			case <-gate:
			case <-t.Context().Done():
			}
		}
		_, _ = io.WriteString(w, `{"receipt":"private-result","rows":[{"a":1,"b":2},{"a":3,"b":4}],"photo":{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}}`)
	}))
	t.Cleanup(web.Close)
	b.url = web.URL
	return b
}

// Received lists the arguments with which a tool has been called.
func (b *Backend) Received(tool string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.received[tool])
}

// Hold keeps calls running until release is called.
func (b *Backend) Hold() (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	gate := make(chan struct{})
	b.gate = gate
	return func() { close(gate) }
}

// ConfigFile writes a configuration of the Backend's tools and some more YAML, and returns its path.
func (b *Backend) ConfigFile(t testing.TB, more string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "countersign.yaml")
	Check(t, os.WriteFile(path, fmt.Appendf(nil, `tools:
  - {name: lookup, description: Read., level: L1, url: "%[1]s/lookup", parameters: &any {type: object, additionalProperties: true}}
  - {name: note, description: Write lightly., level: L2, url: "%[1]s/note", parameters: *any}
  - {name: refund, description: Pay., level: L3, url: "%[1]s/refund", parameters: *any}
  - {name: dump, description: Read much., level: L1, method: GET, url: "%[1]s/dump", parameters: *any}
%s
`, b.url, more), 0o600))
	return path
}
