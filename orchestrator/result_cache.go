package orchestrator

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-dev/countersign/orchestrator/event"
	"github.com/countersign-dev/countersign/orchestrator/policy"
	"github.com/countersign-dev/countersign/orchestrator/tool"
)

const (
	maxCachedResults = 1024
	maxCachedBytes   = 64 << 10
)

// resultCache reuses reads, per user. Any write of a user's voids that user's entries, so that
// nobody is shown the order as it was before their own refund.
type resultCache struct {
	entries *lru.Cache[resultKey, cachedResult]
	writes  sync.Map // a counter by user name
}

type resultKey struct {
	user, tool, arguments string
	writes                int64
}

type cachedResult struct {
	result  jsontext.Value
	expires time.Time
}

func newResultCache() *resultCache {
	return &resultCache{entries: newCache[resultKey, cachedResult](maxCachedResults)}
}

// through returns the handler for a call, and whether that will answer from the cache.
func (c *resultCache) through(t *tool.Tool, call tool.Call) (handler tool.Handler, cached bool) {
	if t.Cache <= 0 || call.Level != policy.L1 {
		return t.Run, false
	}
	writes, _ := c.writes.LoadOrStore(call.User.Name, new(atomic.Int64))
	key := resultKey{string(tool.JSON(call.User)), t.Fingerprint(), tool.Hash([]byte(call.Arguments.Key())), writes.(*atomic.Int64).Load()}
	if entry, ok := c.entries.Get(key); ok && time.Now().Before(entry.expires) {
		return func(context.Context, tool.Call) (jsontext.Value, error) { return entry.result, nil }, true
	}
	return func(ctx context.Context, call tool.Call) (jsontext.Value, error) {
		result, err := t.Run(ctx, call)
		if err == nil && len(result) <= maxCachedBytes {
			c.entries.Add(key, cachedResult{result, time.Now().Add(t.Cache)})
		}
		return result, err
	}, false
}

func (c *resultCache) forget(user string) {
	if writes, ok := c.writes.Load(user); ok {
		writes.(*atomic.Int64).Add(1)
	}
}

func wrote(events []*event.Event) bool {
	return slices.ContainsFunc(events, func(e *event.Event) bool { return e.Type == event.CallFinished && e.Level != policy.L1 })
}
