package main

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"math"
	"os"
	"strings"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

//go:embed load.html
var loadPage string

type figure struct {
	Title  string
	Source template.URL
}

type series struct {
	name   string
	points plotter.XYs
}

// chart is a line plot. Its y axis is in decades of nanoseconds, or from zero.
type chart struct {
	title, xLabel string
	x, y          plot.Ticker
	fromZero      bool
	series        []series
}

// labelled keeps the default ticks, in the given words.
func labelled(label func(float64) string) plot.Ticker {
	return plot.TickerFunc(func(lo, hi float64) []plot.Tick {
		ticks := plot.DefaultTicks{}.Ticks(lo, hi)
		for i := range ticks {
			if !ticks[i].IsMinor() {
				ticks[i].Label = label(ticks[i].Value)
			}
		}
		return ticks
	})
}

var (
	countTicks = labelled(func(v float64) string { return count(int64(v)) })
	// decadeTicks is for the logarithm of nanoseconds.
	decadeTicks = plot.TickerFunc(func(lo, hi float64) (ticks []plot.Tick) {
		for v := math.Ceil(lo); v <= hi; v++ {
			ticks = append(ticks, plot.Tick{Value: v, Label: time.Duration(math.Round(math.Pow(10, v))).String()})
		}
		return ticks
	})
	ninesTicks = plot.ConstantTicks{
		{Value: math.Log10(2), Label: "50"}, {Value: 1, Label: "90"}, {Value: 2, Label: "99"}, {Value: 3, Label: "99.9"}, {Value: 4, Label: "99.99"},
	}
)

func decades(ns int64) float64 { return math.Log10(float64(max(ns, 1))) }

func (r loadResult) charts() []chart {
	latency := chart{"Latency", "percentile", ninesTicks, decadeTicks, false, nil}
	throughput := chart{"Calls a second", "seconds", plot.DefaultTicks{}, countTicks, true, nil}
	for _, run := range r.runs() {
		var byPercentile, overTime plotter.XYs
		for nines := 0.05; nines < 4.01; nines += 0.05 {
			byPercentile = append(byPercentile, plotter.XY{X: nines, Y: decades(run.Histogram.ValueAtPercentile(100 - 100*math.Pow(10, -nines)))})
		}
		var executed int64
		var elapsed time.Duration
		for _, s := range run.Timeline {
			if span := s.Elapsed - elapsed; span > 20*time.Millisecond || len(overTime) == 0 {
				rate := float64(s.Executed-executed) / span.Seconds()
				overTime = append(overTime, plotter.XY{X: elapsed.Seconds(), Y: rate}, plotter.XY{X: s.Elapsed.Seconds(), Y: rate})
				executed, elapsed = s.Executed, s.Elapsed
			}
		}
		latency.series = append(latency.series, series{run.Queue, byPercentile})
		throughput.series = append(throughput.series, series{run.Queue, overTime})
	}
	if r.Sweep == nil || len(r.Sweep.Steps) == 0 {
		return []chart{latency, throughput}
	}
	p50, p99 := series{name: "p50"}, series{name: "p99"}
	for _, s := range r.Sweep.Steps {
		p50.points = append(p50.points, plotter.XY{X: s.Rate, Y: decades(int64(s.Latency.P50))})
		p99.points = append(p99.points, plotter.XY{X: s.Rate, Y: decades(int64(s.Latency.P99))})
	}
	return []chart{latency, throughput, {"Latency as the rate rises", "calls a second", countTicks, decadeTicks, false, []series{p50, p99}}}
}

func (c chart) render() (figure, error) {
	p := plot.New()
	p.X.Label.Text, p.X.Tick.Marker, p.Y.Tick.Marker = c.xLabel, c.x, c.y
	p.Add(plotter.NewGrid())
	for i, s := range c.series {
		line, err := plotter.NewLine(s.points)
		if err != nil {
			return figure{}, err
		}
		line.Color, line.Width = plotutil.DarkColors[(2+i*5)%len(plotutil.DarkColors)], 2
		p.Add(line)
		p.Legend.Add(s.name, line)
	}
	// Whole decades, or from zero; and room for the legend and the last label.
	if p.Y.Min, p.Y.Max = math.Floor(p.Y.Min), math.Ceil(p.Y.Max); c.fromZero {
		p.Y.Min, p.Y.Max = 0, 1.1*p.Y.Max
	}
	p.X.Max *= 1.05
	svg, err := p.WriterTo(16*vg.Centimeter, 8*vg.Centimeter, "svg")
	var b bytes.Buffer
	if err == nil {
		_, err = svg.WriteTo(&b)
	}
	return figure{c.title, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(b.Bytes()))}, err
}

func (r loadResult) writeHTML(path string, words []string) error {
	var figures []figure
	for _, c := range r.charts() {
		f, err := c.render()
		if err != nil {
			return err
		}
		figures = append(figures, f)
	}
	var page bytes.Buffer
	if err := template.Must(template.New("").Parse(loadPage)).Execute(&page, map[string]any{
		"Command": "pyhost " + strings.Join(words, " "), "Broken": r.Broken, "Tables": r.tables(), "Figures": figures,
	}); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}
