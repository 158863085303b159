package server

import (
	"math"
	"net/http"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/server/telemetry"
)

// observers hear of every append. Those that are not configured are nil.
type observers struct {
	metrics *telemetry.Metrics
	tracer  *telemetry.Tracer
}

func (s *Server) openTelemetry() error {
	collector, err := telemetry.CollectorFromEnvironment()
	if collector != nil {
		s.observers.tracer = telemetry.NewTracer(collector, s.store, s.log)
	}
	if s.config.MetricsAddr == "" {
		return err
	}
	m := telemetry.NewMetrics(s.tools)
	s.observers.metrics = m
	m.Gauge("sockets", "Open WebSockets on this node.", func() float64 { return float64(len(s.sockets.list())) })
	m.Gauge("calls_waiting", "Calls that wait for a decision, on all nodes.", s.queueLength(store.AllWaiting))
	m.Gauge("calls_unknown", "Unknown outcomes that wait for an operator, on all nodes.", s.queueLength(store.ToSettle))
	m.Gauge("sources_down", "Tool sources that this node cannot reach.", func() (down float64) {
		for _, health := range s.tools.Health() {
			if health.Err != nil {
				down++
			}
		}
		return down
	})
	m.Gauge("ready", "1 while /readyz answers 200.", func() float64 {
		if s.ready() != nil {
			return 0
		}
		return 1
	})
	return err
}

func (s *Server) queueLength(queue store.Queue) func() float64 {
	return func() float64 {
		n, err := s.store.QueueLength(s.life, store.QueueFilter{Queue: queue, Viewer: policy.User{Role: policy.RoleAuditor}})
		if err != nil {
			return math.NaN()
		}
		return float64(n)
	}
}

func (s *Server) observe(a *orchestrator.Append) {
	telemetry.Log(s.log, a)
	if m := s.observers.metrics; m != nil {
		m.Observe(a)
	}
	if t := s.observers.tracer; t != nil {
		t.Observe(a)
	}
}

// Metrics serves Prometheus metrics to anyone, so it belongs on a private listener. It is nil unless
// the configuration has metrics_addr.
func (s *Server) Metrics() http.Handler {
	if s.observers.metrics == nil {
		return nil
	}
	return s.observers.metrics
}
