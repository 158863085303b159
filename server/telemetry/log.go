// Package telemetry turns the events that this node stores into log lines, Prometheus metrics and
// OpenTelemetry traces. None of them holds a message, an argument, a result or a reason.
package telemetry

import (
	"context"
	"log/slog"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
)

// Log writes a line for each decision, each finished call but a read that went well, and each turn
// that failed or met a limit.
func Log(log *slog.Logger, a *orchestrator.Append) {
	for _, e := range a.Events {
		level := slog.LevelInfo
		var message string
		var attrs []slog.Attr
		switch {
		case e.Type == event.ApprovalDecided:
			message, attrs = "call decided", []slog.Attr{slog.String("call", e.CallID), slog.String("decision", e.Decision), slog.String("by", e.By)}
		case e.Type == event.CallSettled:
			message, attrs = "call settled", []slog.Attr{slog.String("call", e.CallID), slog.Bool("happened", *e.Happened), slog.String("by", e.By)}
		case e.Type == event.CallFinished && (e.Level != policy.L1 || e.Status != event.OK):
			message, attrs = "call finished", []slog.Attr{slog.String("call", e.CallID), slog.String("tool", e.Tool), slog.String("tool_level", string(e.Level))}
		case e.Type == event.TurnFinished && (e.Status == event.Failed || e.Status == event.Limit):
			message, attrs = "turn ended early", []slog.Attr{slog.String("session", e.Session)}
		default:
			continue
		}
		if e.Status != "" {
			attrs = append(attrs, slog.String("status", string(e.Status)))
		}
		if e.Cause != "" {
			attrs = append(attrs, slog.String("cause", string(e.Cause)))
		}
		if e.Status == event.Unknown || e.Status == event.Failed {
			level = slog.LevelWarn
		}
		log.LogAttrs(context.Background(), level, message, append(attrs, slog.String("requester", a.Head.Owner))...)
	}
}
