package web

import (
	"net/http"
	"slices"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// chartHeight is that of a chart's viewBox, in which each bar is one unit wide.
const chartHeight = 100

// period is the time range of a chart.
type period struct {
	Name, Step string
	step       time.Duration
	barCount   int

	Link       string
	IsSelected bool
}

// activity is three charts over one period. Each has its own scale, since a pass
// finds in a minute what takes hours to scan.
type activity struct {
	Periods []period
	Period  period
	Charts  []chart
}

type chart struct {
	Name, Unit  string
	Total, Peak int64
	Width       int
	Bars        []bar
}

type bar struct {
	X         int
	Y, Height float64
	N         int64
	Start     string
}

// readActivity charts one source or, if source is empty, all of them.
func (d *dashboard) readActivity(r *http.Request, source string, now time.Time) (activity, error) {
	a := activity{Periods: []period{
		{Name: "30m", Step: "min", step: time.Minute, barCount: 30},
		{Name: "6h", Step: "10 min", step: 10 * time.Minute, barCount: 36},
		{Name: "24h", Step: "30 min", step: 30 * time.Minute, barCount: 48},
		{Name: "7d", Step: "4 h", step: 4 * time.Hour, barCount: 42},
	}}
	for i, p := range a.Periods {
		a.Periods[i].Link = setParameter(r, "period", p.Name)
	}
	selected := max(0, slices.IndexFunc(a.Periods, func(p period) bool { return p.Name == r.FormValue("period") }))
	a.Periods[selected].IsSelected = true
	a.Period = a.Periods[selected]

	since := now.Truncate(a.Period.step).Add(-time.Duration(a.Period.barCount-1) * a.Period.step)
	rows, err := d.service.ListActivity(r.Context(), weirtype.ActivityRequest{Source: source, Since: since, Step: a.Period.step})
	if err != nil {
		return a, err
	}
	newChart := func(name, unit string, value func(weirtype.Activity) int64) chart {
		c := chart{Name: name, Unit: unit, Width: a.Period.barCount}
		for _, row := range rows {
			if x := int(row.Start.Sub(since) / a.Period.step); x < c.Width {
				c.addBar(x, value(row), row.Start)
			}
		}
		c.scaleBars()
		return c
	}
	a.Charts = []chart{
		newChart("found", "repositories", func(row weirtype.Activity) int64 { return row.Found }),
		newChart("resolved", "repositories", func(row weirtype.Activity) int64 { return row.Resolved }),
		newChart("scanned", "digests", func(row weirtype.Activity) int64 { return row.Scanned }),
	}
	return a, nil
}

func (c *chart) addBar(x int, n int64, start time.Time) {
	if n > 0 {
		c.Total, c.Peak = c.Total+n, max(c.Peak, n)
		c.Bars = append(c.Bars, bar{X: x, N: n, Start: start.UTC().Format("Jan 2 15:04 MST")})
	}
}

// scaleBars gives the peak the full height, and every bar a visible minimum.
func (c *chart) scaleBars() {
	for i := range c.Bars {
		b := &c.Bars[i]
		b.Height = max(2, chartHeight*float64(b.N)/float64(c.Peak))
		b.Y = chartHeight - b.Height
	}
}
