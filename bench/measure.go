package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pyhost/pyhost"
)

type bench struct {
	ctx    context.Context
	rt     *pyhost.Runtime
	runs   int
	length time.Duration
	only   *regexp.Regexp
	results
}

// cost is nanoseconds for each operation. p99 is set where waits are recorded.
type cost struct{ wall, cpu, p99 float64 }

func (c cost) String() string {
	if c.cpu == 0 {
		return duration(c.wall)
	}
	return fmt.Sprintf("%s (%s)", duration(c.wall), duration(c.cpu))
}

func duration(ns float64) string {
	switch {
	case ns < 1e3:
		return fmt.Sprintf("%.0f ns", ns)
	case ns < 1e6:
		return fmt.Sprintf("%.2f µs", ns/1e3)
	default:
		return fmt.Sprintf("%.2f ms", ns/1e6)
	}
}

type contestant struct {
	name string
	run  func() cost
}

// medians runs the contestants in turn, several times over.
func (b *bench) medians(contestants ...contestant) []cost {
	runs := make([][]cost, len(contestants))
	for range b.runs {
		for i, c := range contestants {
			runs[i] = append(runs[i], c.run())
		}
	}
	medians := make([]cost, len(runs))
	for i, costs := range runs {
		median := func(field func(cost) float64) float64 {
			slices.SortFunc(costs, func(x, y cost) int { return cmp.Compare(field(x), field(y)) })
			return field(costs[len(costs)/2])
		}
		medians[i] = cost{
			wall: median(func(c cost) float64 { return c.wall }),
			cpu:  median(func(c cost) float64 { return c.cpu }),
			p99:  median(func(c cost) float64 { return c.p99 }),
		}
	}
	return medians
}

// compare reports pyhost's speed as a multiple of the fastest baseline's.
func (b *bench) compare(work string, target float64, ours func() cost, baselines ...contestant) {
	if !b.only.MatchString(work) {
		return
	}
	costs := b.medians(append(slices.Clone(baselines), contestant{run: ours})...)
	mine, best := costs[len(baselines)], 0
	for i := range baselines {
		if costs[i].wall < costs[best].wall {
			best = i
		}
	}
	b.ratio(work, mine.String(), baselines[best].name+" "+costs[best].String(), costs[best].wall/mine.wall, target)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// timed runs body on several goroutines for the length of a run. A body works
// until stop is set, and returns how many operations it did.
func (b *bench) timed(goroutines int, body func(index int, stop *atomic.Bool) int) cost {
	return b.timedHere(func(stop *atomic.Bool) int {
		var wg sync.WaitGroup
		var ops atomic.Int64
		for i := range goroutines {
			wg.Go(func() { ops.Add(int64(body(i, stop))) })
		}
		wg.Wait()
		return int(ops.Load())
	})
}

// timedHere is timed for the calling goroutine.
func (b *bench) timedHere(body func(stop *atomic.Bool) int) cost {
	stop := &new(struct {
		_ [64]byte
		atomic.Bool
		_ [64]byte
	}).Bool
	start, cpu := time.Now(), cpuTime()
	time.AfterFunc(b.length, func() { stop.Store(true) })
	n := float64(body(stop))
	return cost{wall: float64(time.Since(start)) / n, cpu: float64(cpuTime()-cpu) / n}
}

// adder is a Python function that returns the sum of its arguments.
type adder = func(a, b int) int

// addUntil calls add at least once, checks every result, and counts the calls.
func addUntil(stop *atomic.Bool, add adder) int {
	for n := 1; ; n++ {
		if got := add(n&127, 2); got != n&127+2 {
			log.Fatalf("%d + 2 gave %d", n&127, got)
		}
		if stop.Load() {
			return n
		}
	}
}

// closedLoop times callers that each call their own adder without a pause.
func (b *bench) closedLoop(callers int, adderFor func(caller int) adder) func() cost {
	return func() cost {
		return b.timed(callers, func(i int, stop *atomic.Bool) int { return addUntil(stop, adderFor(i)) })
	}
}

func p99(waits []time.Duration) float64 {
	slices.Sort(waits)
	return float64(waits[len(waits)*99/100])
}
