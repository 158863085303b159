package notify

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator"
	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	lookEvery   = 500 * time.Millisecond
	sendTimeout = 15 * time.Second
	// lease is how long a node may hold a notice before another takes it to be gone.
	lease = sendTimeout + 5*time.Second
	// abandonedAfter is how long notices are kept that no node has tried to deliver.
	abandonedAfter = 7 * 24 * time.Hour
)

// backOff holds the pause after each failed attempt: about a day in all.
var backOff = []time.Duration{
	2 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 15 * time.Minute,
	30 * time.Minute, time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 8 * time.Hour,
}

// Subscriptions says which notices a store must write for some configured places.
func Subscriptions(configs []Config) store.Subscriptions {
	all := store.Subscriptions{}
	for _, t := range targetsOf(configs) {
		for _, occasion := range []Event{Waiting, Expiring, Unknown} {
			if len(t.Events) == 0 || slices.Contains(t.Events, occasion) {
				all[occasion] = append(all[occasion], t.key)
			}
		}
	}
	return all
}

// Courier delivers a store's notices, at least once each. Every node runs one.
type Courier struct {
	Configs []Config // each has passed Check
	Store   *store.Store
	Log     *slog.Logger
	// Definition finds a tool by its fingerprint.
	Definition func(ctx context.Context, fingerprint string) (*tool.Tool, error)
	// Site returns the address at which people reach the server, sub-path included.
	Site func(context.Context) (string, error)
	// Summary words a call by its effect, from arguments that are masked already.
	Summary func(language string, t *tool.Tool, arguments jsontext.Value) string
}

// Run delivers notices until ctx ends. Each target has its own turn of the loop, so a slow one delays no other.
func (c Courier) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, t := range targetsOf(c.Configs) {
		running.Go(func() { c.serve(ctx, t) })
	}
	_ = c.Store.RemoveNoticesDueBefore(ctx, time.Now().Add(-abandonedAfter)) // else at the next start
	running.Wait()
}

func (c Courier) serve(ctx context.Context, t target) {
	for pause, failing := lookEvery, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		due, err := c.Store.ClaimNotices(ctx, t.key, t.atOnce, lease)
		if err != nil && !failing && ctx.Err() == nil {
			c.Log.Error("notices are waiting for the database", "target", t.name, "error", err)
		}
		var sending sync.WaitGroup
		for _, n := range due {
			sending.Go(func() { c.attempt(ctx, t, n) })
		}
		sending.Wait()
		if pause, failing = lookEvery, err != nil; len(due) > 0 {
			pause = 0
		}
	}
}

// attempt tries a notice once and records how that went. If the record fails, the lease brings the notice back.
func (c Courier) attempt(ctx context.Context, t target, n store.Notice) {
	err := c.send(ctx, t, n)
	stopping := ctx.Err() != nil
	ctx = context.WithoutCancel(ctx)
	switch {
	case err == nil || errors.Is(err, orchestrator.ErrNotFound): // the call's content is erased
		_ = c.Store.RemoveNotice(ctx, n)
	case stopping:
		_ = c.Store.PostponeNotice(ctx, n, time.Now())
	case n.Attempts > len(backOff):
		c.Log.Error("a notice was given up", "target", t.name, "call_id", n.CallID, "attempts", n.Attempts, "error", err)
		_ = c.Store.RemoveNotice(ctx, n)
	default:
		pause := backOff[n.Attempts-1]
		if refused, ok := errors.AsType[*refusal](err); ok {
			pause = max(pause, min(refused.retryAfter, time.Hour))
		}
		c.Log.Warn("a notice was not delivered", "target", t.name, "call_id", n.CallID, "retry_in", pause, "error", err)
		_ = c.Store.PostponeNotice(ctx, n, time.Now().Add(pause))
	}
}

func (c Courier) send(ctx context.Context, t target, n store.Notice) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	call, now, err := c.Store.NoticedCall(ctx, n)
	if err != nil {
		return err
	}
	// A program is told all that happened; people only what still needs them.
	if !needsSomeone(now, n.Occasion) && (n.Occasion == Expiring || t.Webhook == "") {
		return nil
	}
	if n.Occasion == Expiring {
		call = now
	}
	m, err := c.compose(ctx, t, n, call)
	if err != nil {
		return err
	}
	return t.send(ctx, m)
}
