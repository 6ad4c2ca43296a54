// Command bench times pyhost beside hand-written baselines, and prints the tables
// of docs/performance.md. Each figure is the median of interleaved runs.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/pyhost/pyhost"
)

func main() {
	b := new(bench)
	flag.IntVar(&b.runs, "runs", 7, "interleaved runs of each contestant")
	flag.DurationVar(&b.length, "time", 300*time.Millisecond, "length of one run")
	only := flag.String("only", "", "run the work whose name matches this regular expression")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	weigh := flag.String("weigh", "", "only print the bytes that an interpreter takes: pyhost or raw")
	serve := flag.String("serve", "", "only be the other end of the cluster's rows, with the certificates in this directory")
	flag.Parse()
	b.only = regexp.MustCompile(*only)
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}

	// Every pyhost call has a context that can be cancelled, as in a server.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	b.ctx, b.rt = ctx, must(pyhost.Start(ctx, pyhost.Config{}))
	if *weigh != "" {
		fmt.Println(b.weigh(*weigh))
		return
	}
	if *serve != "" {
		b.serve(*serve)
		return
	}
	fmt.Printf("%s, %d cores; medians of %d runs of %v; CPU time in brackets\n\n", runtime.Version(), runtime.NumCPU(), b.runs, b.length)
	b.row("Work", "pyhost", "Baseline", "Ratio", "Target", "")

	b.calls()
	b.attached()
	b.gilWait()
	b.pythonBound()
	b.pending()
	b.cancellation()
	b.values()
	b.buffers()
	b.exchange()
	b.children()
	b.newInterpreter()
	b.memory()
	b.spares()
	b.profiling()
	b.idle()
	b.arrays()
	b.sweep()
	b.cluster()

	check(b.rt.Close(ctx))
	b.options()

	b.print()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
