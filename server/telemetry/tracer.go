package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/event"
)

// Tracer sends a span for each turn, model round, call, wait for approval and tool run. It never holds
// up a session: what a collector does not take in time is dropped.
type Tracer struct {
	collector *Collector
	record    Record
	log       *slog.Logger

	ends    chan *event.Event
	dropped atomic.Bool
	closing chan struct{}
	once    sync.Once
	cancel  context.CancelFunc
	done    chan struct{}
}

const (
	maxUnsent  = 8192
	maxBatch   = 512
	batchDelay = 200 * time.Millisecond
	flushTime  = 3 * time.Second
)

// NewTracer starts a Tracer. Close it before the record.
func NewTracer(collector *Collector, record Record, log *slog.Logger) *Tracer {
	ctx, cancel := context.WithCancel(context.Background())
	t := &Tracer{
		collector: collector, record: record, log: log, cancel: cancel,
		ends: make(chan *event.Event, maxUnsent), closing: make(chan struct{}), done: make(chan struct{}),
	}
	go t.loop(ctx)
	return t
}

// Observe notes the spans that an append ends.
func (t *Tracer) Observe(a *orchestrator.Append) {
	for _, e := range a.Events {
		if e.Type != event.TurnFinished && e.Type != event.ReplyFinished && e.Type != event.CallFinished {
			continue
		}
		select { // a copy, so that no result is kept waiting
		case t.ends <- &event.Event{Type: e.Type, Session: e.Session, Seq: e.Seq, At: e.At, CallID: e.CallID, Status: e.Status, Cause: e.Cause, Round: e.Round}:
		default:
			t.dropped.Store(true)
		}
	}
}

// Close sends what is left, if the collector is quick.
func (t *Tracer) Close() {
	t.once.Do(func() { close(t.closing) })
	defer time.AfterFunc(flushTime, t.cancel).Stop()
	<-t.done
	t.cancel()
}

func (t *Tracer) loop(ctx context.Context) {
	defer close(t.done)
	for failing := false; ctx.Err() == nil; {
		batch := t.gather()
		if len(batch) == 0 {
			return
		}
		err := t.export(ctx, batch)
		if t.dropped.Swap(false) && err == nil {
			err = errors.New("they are made faster than they can be sent")
		}
		if err != nil && !failing {
			t.log.Warn("traces are being lost; check the OpenTelemetry collector", "error", err)
		}
		failing = err != nil
	}
}

// gather waits for a batch. It returns none once the Tracer is closed and has sent everything.
func (t *Tracer) gather() (batch []*event.Event) {
	var due <-chan time.Time
	for len(batch) < maxBatch {
		select {
		case e := <-t.ends:
			if batch = append(batch, e); due == nil {
				due = time.After(batchDelay)
			}
		case <-due:
			return batch
		case <-t.closing:
			if len(t.ends) == 0 {
				return batch
			}
		}
	}
	return batch
}

func (t *Tracer) export(ctx context.Context, batch []*event.Event) error {
	var all []*trace.Span
	for _, e := range batch {
		spans, err := spansOf(ctx, t.record, e)
		if err == nil {
			all = append(all, spans...)
		} else if !errors.Is(err, orchestrator.ErrNotFound) { // which is a chat that was erased meanwhile
			return err
		}
	}
	return t.collector.send(ctx, all)
}
