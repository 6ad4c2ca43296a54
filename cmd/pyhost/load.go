package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/loadtest"
)

type loadOptions struct {
	loadtest.Config
	limits                          loadtest.Limits
	engine, python, payload, script string
	html                            string
	compare, sweep, json            bool
}

// loadResult is what `pyhost load --json` prints.
type loadResult struct {
	*loadtest.Report
	Native *loadtest.Report `json:"native,omitempty"`
	Sweep  *loadtest.Curve  `json:"sweep,omitempty"`
	// Broken is the limits that were not kept.
	Broken string `json:"broken,omitempty"`
}

func newLoadCommand() *cobra.Command {
	var o loadOptions
	cmd := &cobra.Command{
		Use:   "load",
		Short: "Load-test the pending-call queues",
		Long: `Add pending calls from many producers, and report throughput, latency and any
call that was lost, duplicated or reordered.

The exit status is 1 if there was such a call or a limit was broken, and 2 for
bad flags. Ctrl-C ends the load and prints what was measured.`,
		Example: `  pyhost load --producers 1000 --calls 10000000
  pyhost load --rate 50000 --compare --max-p99 1ms
  pyhost load --script job.py --sweep --html report.html
  pyhost load --engine bare --batch 100 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, name := range []string{"interpreters", "threads", "producers", "batch", "calls"} {
				if f := cmd.Flag(name); f.Changed && f.Value.String() == "0" { // to the package, 0 is the default
					return usage(fmt.Errorf("--%s must be at least 1", name))
				}
			}
			err := o.run(cmd)
			if errors.Is(err, loadtest.ErrConfig) {
				return usage(err)
			}
			return err
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.engine, "engine", "cpython", "cpython, or bare, which needs no Python")
	f.StringVar(&o.python, "python", "", "use the executable or venv at `PATH`")
	f.IntVar(&o.Interpreters, "interpreters", 1, "interpreters, which share the producers")
	f.IntVar(&o.Threads, "threads", 1, "working threads in each interpreter")
	f.IntVar(&o.Producers, "producers", 0, "goroutines that add calls (default one for each interpreter)")
	f.IntVar(&o.Batch, "batch", 1, "calls that a producer adds at a time")
	f.IntVar(&o.Capacity, "capacity", 0, "capacity of each queue (default 8192)")
	f.StringVar(&o.payload, "payload", "go", "what a call does: go (nothing), python (calls a Python function), or a time to compute for, such as 5us")
	f.StringVar((*string)(&o.Work), "work", "", "what the threads do: busy, idle or sleeping (default busy)")
	f.StringVar(&o.script, "script", "", "make the threads run `FILE` again and again")
	f.Int64Var(&o.Calls, "calls", 0, "stop after this many calls in all")
	f.DurationVar(&o.Duration, "duration", 0, "stop after this long (default 1s without --calls)")
	f.Float64Var(&o.Rate, "rate", 0, "calls a second in all (default as fast as possible)")
	f.BoolVar(&o.NoWait, "no-wait", false, "drop a call that finds the queue full")
	f.BoolVar(&o.sweep, "sweep", false, "then raise a fixed rate until the queue saturates")
	f.BoolVar(&o.compare, "compare", false, "then put the same load on CPython's own queue")
	f.DurationVar(&o.limits.P99, "max-p99", 0, "fail if the p99 latency is longer")
	f.DurationVar(&o.limits.P999, "max-p999", 0, "fail if the p99.9 latency is longer")
	f.Float64Var(&o.limits.Throughput, "min-throughput", 0, "fail under this many calls a second")
	f.Float64Var(&o.limits.Slowdown, "max-slowdown", 0, "fail if the work runs this many times slower")
	f.BoolVar(&o.limits.NoneRefused, "fail-on-refusal", false, "fail if a call is refused")
	f.BoolVar(&o.json, "json", false, "print JSON instead of a table")
	f.StringVar(&o.html, "html", "", "also write a report with plots to `FILE`")
	return cmd
}

var engines = map[string]pyhost.Engine{"cpython": pyhost.CPython, "bare": pyhost.Bare}

// resolve refuses, before anything runs, what only a later run would.
func (o *loadOptions) resolve() (err error) {
	bad := func(format string, args ...any) error {
		return fmt.Errorf("%w: %s", loadtest.ErrConfig, fmt.Sprintf(format, args...))
	}
	switch o.payload {
	case "go":
	case "python":
		o.Setup = "def payload(a, b): return a + b"
		o.Payload, err = pyhost.PendingPython("payload", 1, 2)
	default:
		if o.Cost, err = time.ParseDuration(o.payload); err != nil {
			return bad("--payload is %q; want go, python or a duration", o.payload)
		}
	}
	if o.script != "" {
		source, err := os.ReadFile(o.script)
		if err != nil {
			return bad("%v", err)
		}
		o.Script = string(source) + "\n"
	}
	_, known := engines[o.engine]
	switch l := o.limits; {
	case !known:
		return bad("--engine is %q; want cpython or bare", o.engine)
	case o.compare && (o.engine == "bare" || o.Payload != nil):
		return bad("--compare needs the cpython engine, and a payload that is not python")
	case o.sweep && (o.Calls != 0 || o.Rate != 0):
		return bad("--sweep chooses its own rates, and takes --duration instead of --calls")
	case l.P99 < 0 || l.P999 < 0 || !(l.Throughput >= 0) || !(l.Slowdown >= 0):
		return bad("limits must not be negative")
	}
	return err
}

func (o *loadOptions) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if err := o.resolve(); err != nil {
		return err
	}
	rt, err := pyhost.Start(ctx, pyhost.Config{Engine: engines[o.engine], Python: o.python})
	if err != nil {
		return err
	}
	result, err := o.measure(ctx, rt)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_ = rt.Close(closing) // the runs have closed their interpreters, or reported why not
	if result.Report == nil {
		return err
	}

	broken := result.check(o.limits)
	if broken != nil {
		result.Broken = broken.Error()
	}
	if o.json {
		err = errors.Join(err, json.NewEncoder(cmd.OutOrStdout()).Encode(result))
	} else {
		err = errors.Join(err, result.writeTable(cmd.OutOrStdout()))
	}
	if o.html != "" {
		err = errors.Join(err, result.writeHTML(o.html, os.Args[1:]))
	}
	if err = errors.Join(broken, err); err == nil && ctx.Err() != nil {
		return interrupted
	}
	return err
}

func (o *loadOptions) measure(ctx context.Context, rt *pyhost.Runtime) (result loadResult, err error) {
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))))
	defer func() { _ = bar.Finish() }()
	stage := func(name string) loadtest.Config {
		cfg := o.Config
		cfg.Progress = func(s loadtest.Sample) {
			bar.Describe(fmt.Sprintf("%s: %s calls run, %s a second, %s queued", name, count(s.Executed),
				count(int64(float64(s.Executed)/s.Elapsed.Seconds())), count(max(s.Accepted-s.Executed, 0))))
		}
		return cfg
	}
	result.Report, err = loadtest.Run(ctx, rt, stage("pyhost"))
	if o.compare && err == nil && ctx.Err() == nil {
		cfg := stage("CPython")
		cfg.Native = true
		result.Native, err = loadtest.Run(ctx, rt, cfg)
	}
	if o.sweep && err == nil && ctx.Err() == nil {
		result.Sweep, err = loadtest.Sweep(ctx, rt, stage("sweep"), result.Throughput)
	}
	return result, err
}

// check applies the limits to the main run. A sweep breaks them on purpose, but
// may not lose calls. CPython's queue is only there to compare with.
func (r loadResult) check(limits loadtest.Limits) error {
	broken := []error{r.Check(limits)}
	if r.Sweep != nil {
		for _, step := range r.Sweep.Steps {
			broken = append(broken, step.Check(loadtest.Limits{}))
		}
	}
	return errors.Join(broken...)
}
