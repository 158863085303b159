package telemetry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Record is the part of the store that spans are read from.
type Record interface {
	Call(ctx context.Context, id string) (call *event.Call, requester string, err error)
	Turn(ctx context.Context, session string, seq int64) (first int64, began time.Time, err error)
}

// spansOf returns the spans that an event ends. Their times come from the log and their ids from places
// in it, so a turn is one trace even if it waits a day, outlives a restart or moves between nodes.
func spansOf(ctx context.Context, record Record, e *event.Event) ([]*trace.Span, error) {
	if e.Type == event.CallFinished {
		return callSpans(ctx, record, e.CallID)
	}
	turn, err := turnSpan(ctx, record, e)
	if e.Type == event.TurnFinished {
		return []*trace.Span{finish(turn, e)}, err
	}
	r := e.Round
	round := child(turn, "chat "+r.Model, fmt.Sprint(e.Session, "/reply/", e.Seq), r.Began,
		text("gen_ai.operation.name", "chat"), text("gen_ai.request.model", r.Model),
		number("gen_ai.usage.input_tokens", r.Usage.Input), number("gen_ai.usage.output_tokens", r.Usage.Output))
	round.Kind = trace.Span_SPAN_KIND_CLIENT
	return []*trace.Span{finish(round, e)}, err
}

// turnSpan begins the span of the turn that an event is in.
func turnSpan(ctx context.Context, record Record, e *event.Event) (*trace.Span, error) {
	first, began, err := record.Turn(ctx, e.Session, e.Seq)
	return child(nil, "turn", fmt.Sprint(e.Session, "/turn/", first), began, text("gen_ai.conversation.id", e.Session)), err
}

func callSpans(ctx context.Context, record Record, id string) ([]*trace.Span, error) {
	c, _, err := record.Call(ctx, id)
	var turn *trace.Span // a call that a person made belongs to none
	if err == nil && c.Proposal.By == "" {
		turn, err = turnSpan(ctx, record, c.Proposal)
	}
	if err != nil {
		return nil, err
	}
	names := []*common.KeyValue{text("gen_ai.tool.name", c.Tool), text("gen_ai.tool.call.id", id)}
	call := child(turn, "call "+c.Tool, id, c.Proposal.At, append(names, text("countersign.level", string(c.Level)))...)
	spans := []*trace.Span{finish(call, c.End)}
	if end, outcome := endOfWait(c); end != nil {
		wait := child(call, "wait for approval", id+"/wait", c.FirstCard.At, text("countersign.outcome", outcome))
		wait.EndTimeUnixNano = nanos(end.At)
		spans = append(spans, wait)
	}
	if c.Start != nil {
		run := child(call, "execute_tool "+c.Tool, id+"/run", c.Start.At, append(names, text("gen_ai.operation.name", "execute_tool"))...)
		spans = append(spans, finish(run, c.End))
	}
	return spans, nil
}

// child begins a span whose id follows from its key. With no parent it begins a trace.
func child(parent *trace.Span, name, key string, began time.Time, attributes ...*common.KeyValue) *trace.Span {
	ids := sha256.Sum256([]byte(key))
	span := &trace.Span{
		TraceId: ids[:16], SpanId: ids[16:24], Name: name, Kind: trace.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: nanos(began), Attributes: attributes,
	}
	if parent != nil {
		span.TraceId, span.ParentSpanId = parent.TraceId, parent.SpanId
	}
	return span
}

func finish(span *trace.Span, end *event.Event) *trace.Span {
	span.EndTimeUnixNano = nanos(end.At)
	span.Attributes = append(span.Attributes, text("countersign.status", string(end.Status)))
	if end.Status == event.Failed || end.Status == event.Errored || end.Status == event.Unknown {
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR, Message: string(end.Cause)}
	}
	return span
}

func nanos(t time.Time) uint64 { return uint64(t.UnixNano()) }

func text(key, value string) *common.KeyValue {
	return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: value}}}
}

func number(key string, value int) *common.KeyValue {
	return &common.KeyValue{Key: key, Value: &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: int64(value)}}}
}
