package main

import (
	"log"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/bench/baseline"
)

// spares times two calls on a pool whose interpreters last for one, so the second
// is answered by a new interpreter. The pool has time to restock between rounds.
func (b *bench) spares() {
	const work, rounds = "New interpreter from a warm spare", 15
	if !b.only.MatchString(work) {
		return
	}
	pool := must(b.rt.NewPool(b.ctx, pyhost.PoolConfig{Size: 1, Spares: 2, MaxCalls: 1, Interpreter: pyhost.InterpreterConfig{Setup: addSource}}))
	defer func() { check(pool.Close(b.ctx)) }()
	each := func(round func() (after func())) func() cost {
		return func() (c cost) {
			for range rounds {
				start, cpu := time.Now(), cpuTime()
				after := round()
				c.wall += float64(time.Since(start)) / rounds
				c.cpu += float64(cpuTime()-cpu) / rounds
				after()
			}
			return c
		}
	}
	add := b.adderOn(pool)
	b.compare(work, 20, each(func() func() {
		checkSum(add(add(1, 1), 1), 3)
		return func() {
			for s := pool.Stats(); s.Serving+s.Spares < 3 || s.Retiring > 0; s = pool.Stats() {
				time.Sleep(time.Millisecond)
			}
		}
	}), contestant{"raw", each(func() func() {
		in := baseline.NewInterpreter(addSource, "add")
		checkSum(in.Caller()(2, 1), 3)
		return in.Close
	})})
}

func checkSum(got, want int) {
	if got != want {
		log.Fatalf("got %d, want %d", got, want)
	}
}

// memory has each side weighed in a process of its own, where it cannot reuse
// what the other has freed.
func (b *bench) memory() {
	const work = "New interpreter, memory"
	if !b.only.MatchString(work) {
		return
	}
	weigh := func(side string) float64 {
		out := must(exec.CommandContext(b.ctx, must(os.Executable()), "-weigh", side).Output())
		return must(strconv.ParseFloat(strings.TrimSpace(string(out)), 64))
	}
	mib := func(bytes float64) string { return strconv.FormatFloat(bytes/(1<<20), 'f', 2, 64) + " MiB" }
	ours, raw := weigh("pyhost"), weigh("raw")
	b.ratio(work, mib(ours), "raw "+mib(raw), raw/ours, nearRaw)
}

// weigh returns the resident bytes that each of many interpreters adds.
func (b *bench) weigh(side string) int {
	const count = 50
	resident := func() int {
		debug.FreeOSMemory()
		return must(strconv.Atoi(strings.Fields(string(must(os.ReadFile("/proc/self/statm"))))[1])) * os.Getpagesize()
	}
	open := func() {
		if side == "raw" {
			checkSum(baseline.NewInterpreter(addSource, "add").Caller()(2, 1), 3)
		} else {
			checkSum(b.adderOn(must(b.rt.NewInterpreter(b.ctx, pyhost.InterpreterConfig{Setup: addSource})))(2, 1), 3)
		}
	}
	open() // the first pays for what all share
	before := resident()
	for range count {
		open()
	}
	return (resident() - before) / count
}
