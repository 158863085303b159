package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// smallHeap is the size up to which the heap may grow before a collection, however little of it is
// live. A few megabytes usually are, so a busy server would otherwise collect many times a second.
const smallHeap = 28 << 20

// manageMemory collects a small heap less often, and returns memory to the system when the server
// falls quiet. It stands aside for GOGC and GOMEMLIMIT.
func manageMemory(ctx context.Context) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	var last, returned uint64
	for tick := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()+samples[2].Value.Uint64()
		if quiet := allocated-last < 256<<10; !quiet {
			debug.SetGCPercent(max(100, int(100*smallHeap/max(live, 6<<20))-100))
		} else if allocated-returned > smallHeap/2 {
			debug.FreeOSMemory()
			returned = allocated
		}
		last = allocated
	}
}
