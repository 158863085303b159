package ui

import (
	"context"
	"strconv"
	"time"
)

// Duration words a length of time to the precision that a person cares about.
func Duration(ctx context.Context, d time.Duration) string {
	unit := func(n time.Duration, name string) string { return strconv.Itoa(int(n)) + T(ctx, "ui.js."+name) }
	switch {
	case d < time.Second:
		return unit(max(d, 0)/time.Millisecond, "ms")
	case d < time.Minute:
		return strconv.FormatFloat(d.Seconds(), 'f', 1, 64) + T(ctx, "ui.js.s")
	case d < time.Hour:
		return unit(d/time.Minute, "min") + " " + unit(d%time.Minute/time.Second, "s")
	}
	return unit(d/time.Hour, "h") + " " + unit(d%time.Hour/time.Minute, "min")
}
