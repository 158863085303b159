package telemetry

import (
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// Metrics counts what this node does, and serves the counts to Prometheus.
type Metrics struct {
	http.Handler

	factory promauto.Factory
	tools   *tool.Registry
	started *lru.Cache[string, time.Time] // running calls; bounded, since another node may finish one

	turns, rounds, tokens, calls, decisions *prometheus.CounterVec
	roundTime, firstPart, runTime, waitTime *prometheus.HistogramVec
}

const namespace = "countersign"

// NewMetrics makes the metrics of a node with these tools.
func NewMetrics(tools *tool.Registry) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := &Metrics{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true}),
		factory: promauto.With(registry), tools: tools,
	}
	m.started, _ = lru.New[string, time.Time](1 << 14)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return m.factory.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string, buckets []float64) *prometheus.HistogramVec {
		return m.factory.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	machine := []float64{.025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180}
	human := []float64{5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}
	m.turns = counter("turns_total", "Turns that have ended.", "status")
	m.rounds = counter("model_rounds_total", "Model requests that have ended.", "model", "status")
	m.tokens = counter("model_tokens_total", "Tokens, as providers report them.", "model", "direction")
	m.calls = counter("calls_total", "Tool calls that have ended.", "tool", "level", "status")
	m.decisions = counter("decisions_total", "Confirms, edits and rejections.", "decision")
	m.roundTime = histogram("model_round_seconds", "Time from a model request to the end of its reply.", "model", machine)
	m.firstPart = histogram("model_first_part_seconds", "Time from a model request to the start of its reply.", "model", machine)
	m.runTime = histogram("tool_run_seconds", "Time that a tool ran.", "tool", machine)
	m.waitTime = histogram("approval_wait_seconds", "Time from a call's first card until it ran or ended.", "outcome", human)
	return m
}

// Gauge adds a value that is read at each scrape.
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.factory.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, read)
}

// Observe counts an append.
func (m *Metrics) Observe(a *orchestrator.Append) {
	for _, e := range a.Events {
		switch e.Type {
		case event.TurnFinished:
			m.turns.WithLabelValues(string(e.Status)).Inc()
		case event.ReplyFinished:
			m.observeRound(e)
		case event.ApprovalDecided:
			m.decisions.WithLabelValues(e.Decision).Inc()
		case event.CallStarted:
			m.started.Add(e.CallID, e.At)
		case event.CallFinished:
			m.observeCall(e)
		}
	}
	for _, c := range a.Queued {
		if end, outcome := endOfWait(c); end != nil && end.Seq > a.After {
			m.waitTime.WithLabelValues(outcome).Observe(end.At.Sub(c.FirstCard.At).Seconds())
		}
	}
}

func (m *Metrics) observeRound(e *event.Event) {
	r := e.Round
	m.rounds.WithLabelValues(r.Model, string(e.Status)).Inc()
	m.tokens.WithLabelValues(r.Model, "input").Add(float64(max(r.Usage.Input, 0)))
	m.tokens.WithLabelValues(r.Model, "output").Add(float64(max(r.Usage.Output, 0)))
	m.roundTime.WithLabelValues(r.Model).Observe(e.At.Sub(r.Began).Seconds())
	if !r.FirstPart.IsZero() {
		m.firstPart.WithLabelValues(r.Model).Observe(r.FirstPart.Sub(r.Began).Seconds())
	}
}

func (m *Metrics) observeCall(e *event.Event) {
	name := e.Tool
	if m.tools.Tools().Get(name) == nil {
		name = "(other)" // models and pages can make up names without end
	}
	m.calls.WithLabelValues(name, string(e.Level), string(e.Status)).Inc()
	if began, ok := m.started.Peek(e.CallID); ok {
		m.started.Remove(e.CallID)
		m.runTime.WithLabelValues(name).Observe(e.At.Sub(began).Seconds())
	}
}

// endOfWait returns the event that ended a call's wait for people, if it had one and it is over.
func endOfWait(c *event.Call) (end *event.Event, outcome string) {
	switch {
	case c.FirstCard == nil:
		return nil, ""
	case c.Start != nil:
		return c.Start, "approved"
	}
	return c.End, string(c.Status)
}
