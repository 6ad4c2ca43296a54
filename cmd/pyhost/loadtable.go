package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pyhost/pyhost/loadtest"
)

func count(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

// threeDigits is all that the histogram knows.
func threeDigits(d time.Duration) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(d), 'e', 2, 64), 64)
	return time.Duration(rounded).String()
}

func slowdown(r *loadtest.Report) string {
	if r.Slowdown == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2fx", r.Slowdown)
}

func (r loadResult) runs() []*loadtest.Report {
	if r.Native == nil {
		return []*loadtest.Report{r.Report}
	}
	return []*loadtest.Report{r.Report, r.Native}
}

// tables are the same in text and HTML. Each starts with its heading.
func (r loadResult) tables() [][][]string {
	var summary [][]string
	for _, name := range strings.Split("Queue,Accepted,Refused,Executed,Lost,Duplicated,Reordered,Failed,Elapsed,Calls a second,"+
		"Latency p50,Latency p90,Latency p99,Latency p99.9,Latency p99.99,Latency max,Work slowed by,Ended", ",") {
		summary = append(summary, []string{name})
	}
	for _, run := range r.runs() {
		l, ended := run.Latency, "normally"
		if run.Stalled {
			ended = "stalled"
		} else if run.Interrupted {
			ended = "interrupted"
		}
		for i, cell := range []string{
			run.Queue, count(run.Accepted), count(run.Refused), count(run.Executed), count(run.Lost), count(run.Duplicated),
			count(run.Reordered), count(run.Failed), threeDigits(run.Elapsed), count(int64(run.Throughput)),
			threeDigits(l.P50), threeDigits(l.P90), threeDigits(l.P99), threeDigits(l.P999), threeDigits(l.P9999), threeDigits(l.Max),
			slowdown(run), ended,
		} {
			summary[i] = append(summary[i], cell)
		}
	}
	if r.Sweep == nil {
		return [][][]string{summary}
	}
	sweep := [][]string{{"Rate", "Reached", "p50", "p99", "Work slowed by"}}
	for _, s := range r.Sweep.Steps {
		sweep = append(sweep, []string{
			count(int64(s.Rate)), count(int64(s.Throughput)), threeDigits(s.Latency.P50), threeDigits(s.Latency.P99), slowdown(s),
		})
	}
	return [][][]string{summary, append(sweep, []string{"Highest sustained", count(int64(r.Sweep.Saturation))})}
}

func (r loadResult) writeTable(to io.Writer) error {
	var text []string
	for _, table := range r.tables() {
		for _, row := range table {
			text = append(text, strings.Join(row, "\t"))
		}
		text = append(text, "")
	}
	w := tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(w, strings.Join(text, "\n")); err != nil {
		return err
	}
	return w.Flush()
}
