package server_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server"
	"github.com/countersign-dev/countersign/server/internal/servertest"
)

// observedWork is a turn with an approved call and one that fails. All that people wrote is "private".
func observedWork(d *servertest.Desk) {
	chat := d.Add("olga", policy.RoleOperator).NewChat()
	card := chat.Card("lookup {}\nmade_up {}\n" + `refund {"to":"private-argument"}`)
	chat.Post("/api/calls/"+card.CallID+"/decision", frame{"type": "confirm", "digest": card.Digest, "reason": "private-reason"}).Is(200)
	chat.Await(event.TurnFinished)
	chat.Say("fail").Await(event.TurnFinished)
}

func wantLines(t *testing.T, read func() string, wanted ...string) {
	t.Helper()
	servertest.Eventually(t, wanted[len(wanted)-1], func() bool { return strings.Contains(read(), wanted[len(wanted)-1]) })
	text := read()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s is missing from:\n%s", want, text)
		}
	}
	if strings.Contains(text, "private") {
		t.Errorf("content has leaked into:\n%s", text)
	}
}

func TestLogSaysWhatHappenedAndHoldsNoContent(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	observedWork(d)
	wantLines(t, d.Log.String, `"decision":"confirm","by":"olga"`, `"tool":"refund","tool_level":"L3","status":"ok"`, `"status":"failed","cause":"unavailable"`)
	if strings.Contains(d.Log.String(), "lookup") || d.Metrics() != nil {
		t.Error("by default a good read is not logged, and nothing is counted")
	}
}

func TestMetricsCountTheWorkAndStayOffTheMainPort(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "metrics_addr: 127.0.0.1:0")
	observedWork(d)
	ann := d.Add("ann", policy.RoleAdmin)
	ann.NewChat().Card(refundFive)
	ann.Get("/metrics").Is(404)
	web := httptest.NewServer(d.Metrics())
	defer web.Close()
	scraper := servertest.NewClient(t, web.URL, "")
	wantLines(t, func() string { return scraper.Get("/").Body },
		`countersign_calls_total{level="L3",status="ok",tool="refund"} 1`,
		`countersign_calls_total{level="L3",status="invalid",tool="(other)"} 1`,
		`countersign_decisions_total{decision="confirm"} 1`,
		`countersign_approval_wait_seconds_count{outcome="approved"} 1`,
		`countersign_tool_run_seconds_count{tool="lookup"} 1`,
		`countersign_turns_total{status="done"} 1`,
		`countersign_turns_total{status="failed"} 1`,
		"countersign_calls_waiting 1", "countersign_calls_unknown 0", "countersign_ready 1",
		`countersign_model_tokens_total{direction="output",model="obedient"} 12`)
}

func TestTracesReachACollector(t *testing.T) {
	var (
		mu    sync.Mutex
		spans []*trace.Span
	)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data trace.TracesData
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("X-Key") != "a b" || bytes.Contains(body, []byte("private")) {
			t.Errorf("%s %v: %q: %v", r.URL, r.Header, body, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		spans = append(spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL+"/")
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20b")
	d := servertest.Start(t, "")
	observedWork(d)
	servertest.Check(t, d.Close(t.Context()))

	mu.Lock()
	defer mu.Unlock()
	var tree []string
	for _, span := range spans {
		line := span.Name
		if i := slices.IndexFunc(spans, func(p *trace.Span) bool { return bytes.Equal(p.SpanId, span.ParentSpanId) }); i >= 0 {
			p := spans[i]
			if line = p.Name + " > " + line; !bytes.Equal(p.TraceId, span.TraceId) || span.StartTimeUnixNano < p.StartTimeUnixNano || span.EndTimeUnixNano > p.EndTimeUnixNano {
				t.Errorf("%v does not lie within %v", span, p)
			}
		}
		if span.Status.GetCode() == trace.Status_STATUS_CODE_ERROR {
			line += " (error)"
		}
		tree = append(tree, line)
	}
	want := []string{
		"call lookup > execute_tool lookup", "call refund > execute_tool refund", "call refund > wait for approval",
		"turn", "turn (error)", "turn > call lookup", "turn > call made_up", "turn > call refund",
		"turn > chat obedient", "turn > chat obedient", "turn > chat obedient (error)",
	}
	if slices.Sort(tree); !slices.Equal(tree, want) {
		t.Errorf("got  %q\nwant %q", tree, want)
	}
}

func TestAFailingCollectorHoldsNothingUp(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL+"/?key=private")
	d := servertest.Start(t, "")
	observedWork(d)
	wantLines(t, d.Log.String, "traces are being lost")

	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	if _, err := server.Open(t.Context(), server.Options{DataDir: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "http/protobuf") {
		t.Errorf("asking for gRPC got %v", err)
	}
}

func TestReadinessWritesRarelyAndFollowsTheDatabase(t *testing.T) {
	t.Parallel()
	d := servertest.Start(t, "")
	balancer, written := servertest.NewClient(t, d.URL, ""), map[string]bool{}
	const checks = 40
	for range checks {
		balancer.Get("/readyz").Is(200)
		written[probeOf(t, d.Store())] = true
	}
	if len(written) > checks/4 || written[""] {
		t.Errorf("%d checks wrote %v", checks, written)
	}
	servertest.Check(t, d.Store().Close())
	servertest.Eventually(t, "503", func() bool { return balancer.Get("/readyz").Status == 503 })
	balancer.Get("/healthz").Is(200)
}

func probeOf(t *testing.T, s *store.Store) string {
	t.Helper()
	value, err := s.Setting(t.Context(), "probe")
	servertest.Check(t, err)
	return value
}
