package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// headroom is how much garbage may gather before a collection, besides the runtime's own allowance.
// The live heap is a few megabytes, so without it a busy server would collect many times a second.
const headroom = 24 << 20

// manageMemory collects less often while the server is busy, and returns memory to the system when it
// falls quiet. It stands aside for GOGC and GOMEMLIMIT.
func manageMemory(ctx context.Context) {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ballast := make([]byte, headroom) // never touched, so never resident
	defer runtime.KeepAlive(ballast)
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var last, returned uint64
	for tick := time.Tick(500 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		metrics.Read(allocated)
		total := allocated[0].Value.Uint64()
		if quiet := total-last < 256<<10; quiet && total-returned > headroom/2 {
			debug.FreeOSMemory()
			returned = total
		}
		last = total
	}
}
