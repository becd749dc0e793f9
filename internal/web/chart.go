package web

import (
	"math"
	"slices"
	"time"

	"github.com/larder-cache/larder/internal/inspect"
)

// A period is a span of time that the overview can show.
type period struct {
	Key, Name   string
	hours, step int // in all, and for each bar
	layout      string
}

var periods = []period{
	{"day", "24 hours", 24, 1, "15:04"},
	{"week", "7 days", 7 * 24, 6, "Jan 2 15:04"},
	{"month", "30 days", int(inspect.Month / time.Hour), 24, "Jan 2 15:04"},
}

// A chart is a figure, and its course over time as bars 1 wide and up to 100 high.
type chart struct {
	Name, Kind   string
	Figure, Note string
	Bars         []bar
	From, Peak   string
}

type bar struct {
	Top, Height float64
	When, Value string
}

// draw charts a measure of the hours. Top is the value of a full bar, or 0 for the highest there is.
func (p period) draw(c chart, hours []inspect.Hour, top float64, measure func(inspect.Hour) float64, format func(float64) string) chart {
	var values []float64
	for group := range slices.Chunk(hours, p.step) {
		value := measure(inspect.Sum(group))
		c.Bars = append(c.Bars, bar{When: group[0].Since.Format(p.layout) + " UTC", Value: format(value)})
		if math.IsNaN(value) {
			value = 0
		}
		values, top = append(values, value), max(top, value)
	}
	for i, value := range values {
		if value > 0 {
			height := max(math.Round(100*value/top), 1)
			c.Bars[i].Top, c.Bars[i].Height = 100-height, height
		}
	}
	c.Figure, c.From, c.Peak = format(measure(inspect.Sum(hours))), p.Name+" ago", format(top)
	return c
}
