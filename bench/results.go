package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// results are printed at the end, as the tables of docs/performance.md.
type results struct {
	table, matrix [][]string
	misses        []miss
}

type miss struct {
	work string
	// reached is the share of the target.
	reached float64
}

func (r *results) row(cells ...string) { r.table = append(r.table, cells) }

// ratio adds a row. A target of 0 means that the row is for information.
func (r *results) ratio(work, ours, baseline string, ratio, target float64) {
	if target == 0 {
		r.row(work, ours, baseline, fmt.Sprintf("%.2fx", ratio), "", "")
		return
	}
	r.row(work, ours, baseline, fmt.Sprintf("%.2fx", ratio), fmt.Sprintf("%gx", target), verdict(ratio >= target))
	if ratio < target {
		r.misses = append(r.misses, miss{work, ratio / target})
	}
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r *results) print() {
	printTable(r.table)
	printTable(r.matrix)
	ranked := [][]string{{"Missed ratios, worst first", "Share of the target"}}
	slices.SortFunc(r.misses, func(a, b miss) int { return cmp.Compare(a.reached, b.reached) })
	for _, m := range r.misses {
		ranked = append(ranked, []string{m.work, fmt.Sprintf("%.0f%%", 100*m.reached)})
	}
	printTable(ranked)
}

// printTable writes Markdown, unless there is only the heading.
func printTable(rows [][]string) {
	if len(rows) < 2 {
		return
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		must(fmt.Fprintf(out, "| %s\t|\n", strings.Join(row, "\t| ")))
	}
	must(fmt.Fprintln(out))
	check(out.Flush())
}
