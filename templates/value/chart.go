package value

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-dev/countersign/orchestrator/tool"
)

// A chart is laid out in percent across and in pixels down, so its text keeps its size at any width.
const (
	plotTop, plotHeight = 18, 160
	plotLeft, plotWidth = 11.0, 89.0
	maxSeries           = 6
)

var plotted = limits{nodes: 10_000, items: 400, text: 80, total: 256 << 10}

type chart struct {
	kind      string
	across    string   // the label of the horizontal axis
	labels    []string // one for each row
	series    []series
	low, high float64
	ticks     []tick
	partial   bool
}

type series struct {
	label  string
	points []point
}

// point's height is a float, which only places it. What people read is its text.
type point struct {
	row    int
	height float64
	text   string
}

type tick struct {
	height float64
	text   string
}

// chartOf returns nil unless the tool asks for a chart and the result has numbers for it.
func (d drawing) chartOf(result jsontext.Value) *chart {
	asked := d.display.Chart
	if asked == nil {
		return nil
	}
	rows, _ := read(result, "", plotted)
	if rows.kind != '[' {
		rows = rows.member(asked.Rows)
	}
	if rows == nil {
		return nil
	}
	d.text = plotted.text
	c := &chart{kind: asked.Kind, labels: make([]string, len(rows.children)), partial: rows.raw == nil || rows.omitted > 0}
	for i, row := range rows.children {
		if x := row.member(asked.X); x != nil {
			c.across, c.labels[i] = d.label(x), Visible(d.wording(x))
		}
	}
	var unit tool.Field
	for _, name := range asked.Y[:min(len(asked.Y), maxSeries)] {
		var s series
		for i, row := range rows.children {
			if y := row.member(name); y != nil {
				if height, err := strconv.ParseFloat(tool.Plain(y.raw), 64); err == nil && math.Abs(height) < 1e30 {
					s.label, s.points, unit = d.label(y), append(s.points, point{i, height, d.wording(y)}), d.field(y)
					c.low, c.high = min(c.low, height), max(c.high, height)
				}
			}
		}
		if s.points != nil {
			c.series = append(c.series, s)
		}
	}
	if c.series == nil {
		return nil
	}
	c.scale(unit)
	return c
}

// scale widens the range to round steps.
func (c *chart) scale(unit tool.Field) {
	if c.high-c.low < 1e-30 {
		c.high = 1
	}
	rough := (c.high - c.low) / 4
	power := math.Pow(10, math.Floor(math.Log10(rough)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power >= rough {
			step = factor * power
		}
	}
	first, last := math.Floor(c.low/step), math.Ceil(c.high/step)
	c.low, c.high = first*step, last*step
	money, _ := unit.Money()
	decimals := max(0, money.Shift-int(math.Floor(math.Log10(step))))
	for n := first; n <= last; n++ {
		c.ticks = append(c.ticks, tick{n * step, tool.Money{Symbol: money.Symbol, Digits: decimals}.Format(strconv.FormatFloat(n*step/math.Pow10(money.Shift), 'f', decimals, 64))})
	}
}

func (c *chart) y(height float64) float64 {
	return plotTop + plotHeight*(c.high-height)/(c.high-c.low)
}

// x places a position that is counted in rows.
func (c *chart) x(rows float64) string { return percent(plotLeft + c.rowWidth()*rows) }

func (c *chart) rowWidth() float64 { return plotWidth / float64(len(c.labels)) }

// barWidth is in rows. A few bars are no wider than six would be.
func (c *chart) barWidth() float64 {
	return 0.7 * min(1, float64(len(c.labels))/6) / float64(len(c.series))
}

// labelled reports whether a row is one of the few whose label fits on a phone.
func (c *chart) labelled(row int) bool {
	every := (len(c.labels) + 3) / 4
	return row%every == every/2
}

func pixels(n float64) string  { return strconv.FormatFloat(n, 'f', 1, 64) }
func percent(n float64) string { return strconv.FormatFloat(n, 'f', 2, 64) + "%" }
