package audit

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/a-h/templ"

	"github.com/countersign-dev/countersign/orchestrator/store"
	"github.com/countersign-dev/countersign/orchestrator/tool"
	"github.com/countersign-dev/countersign/templates/ui"
	"github.com/countersign-dev/countersign/templates/value"
)

// Periods are the numbers of days that the charts can cover.
var Periods = []int{7, 30, 90, 365}

func total(tools []store.ToolTally) (sum store.Tally, longestWait time.Duration) {
	for _, t := range tools {
		sum.Add(t.Tally, 1)
		longestWait = max(longestWait, t.MeanWait())
	}
	return sum, longestWait
}

func share(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// dailyWait draws the mean wait on each day that had a decision, in a unit that suits the longest.
func dailyWait(ctx context.Context, days []store.DayTally) templ.Component {
	unit, label := time.Second, "audit.wait_seconds"
	for _, d := range days {
		if d.MeanWait() > 3*time.Minute {
			unit, label = time.Minute, "audit.wait_minutes"
		}
	}
	type point struct {
		Day     string  `json:"day"`
		Wait    float64 `json:"wait"`
		Decided int64   `json:"decided"`
	}
	var points []point
	for _, d := range days {
		if d.Decided > 0 {
			points = append(points, point{d.Day.Format(time.DateOnly), math.Round(10*float64(d.MeanWait())/float64(unit)) / 10, d.Decided})
		}
	}
	field := func(key string) tool.Field { return tool.Field{Label: tool.Text{"": ui.T(ctx, key)}} }
	return value.Result(tool.JSON(points), nil, value.Options{Whole: true, Display: tool.Display{
		Fields: map[string]tool.Field{"day": field("audit.day"), "wait": field(label), "decided": field("audit.decided")},
		Chart:  &tool.Chart{Kind: "bar", X: "day", Y: []string{"wait"}},
	}})
}
