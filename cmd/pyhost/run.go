package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/preconfig"
)

// patience is how long a program has to notice Ctrl-C or its timeout before it counts as blocked in C.
const patience = time.Second

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] (FILE | -c CODE | -m MODULE | -) [ARG...]",
		Short: "Run a Python program in one or more interpreters",
		Long: `Run a Python program as the python command would, but inside pyhost.

The exit status is the program's; with several interpreters, the first that is
not 0. Ctrl-C raises KeyboardInterrupt in each. A subinterpreter that is blocked
in C code, such as input(), is ended a second later, after its atexit callbacks.`,
		Example: `  pyhost run script.py --its-flag
  pyhost run --interpreters 4 -c 'print(sum(range(10**7)))'
  pyhost run --profile py.pprof script.py && go tool pprof -http localhost: py.pprof
  pyhost run --in main --timeout 30s -m pytest`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, words []string) error {
			o, err := parseRunOptions(words)
			if errors.Is(err, pflag.ErrHelp) {
				return cmd.Help()
			}
			if err != nil {
				return usage(err)
			}
			return run(cmd.Context(), o)
		},
	}
	cmd.Flags().AddFlagSet(new(runOptions).flagSet()) // for the help text
	return cmd
}

func run(ctx context.Context, o *runOptions) error {
	profile, err := createProfile(o.profile)
	if err != nil {
		return usage(err)
	}
	if o.kind == "stdin" { // read once, for all the interpreters
		source, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		o.target = string(source)
	}
	pre := preconfig.Python() // the process is the program's, locale and all
	cfg := pyhost.Config{Python: o.python, Flags: o.pythonFlags, Preconfig: &pre, Dedicated: o.interpreters == 1}
	if placements[o.in] == pyhost.Process {
		cfg.Engine = pyhost.Bare // only the children need Python
	}
	rt, err := pyhost.Start(ctx, cfg)
	if err != nil {
		return err
	}
	r := &runner{runOptions: o, rt: rt, ctrlC: make(chan os.Signal, 1)}
	if err := r.prepare(ctx); err != nil {
		return errors.Join(err, rt.Close(ctx))
	}
	switch placements[o.in] {
	case pyhost.Process:
		defer relaySignals(r.children)()
	case pyhost.Subinterpreter:
		if !signal.Ignored(os.Interrupt) {
			signal.Notify(r.ctrlC, os.Interrupt)
			defer signal.Stop(r.ctrlC)
		}
	default: // Python handles them
	}
	finishProfile, err := startProfile(ctx, rt, profile)
	if err != nil {
		return errors.Join(err, rt.Close(ctx))
	}
	var stacks string
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer time.AfterFunc(o.timeout, func() {
			stacks = r.stacks(ctx) // before the cancellation unwinds them
			cancel()
		}).Stop()
	}
	status := r.execute(ctx)
	if status == timedOut && ctx.Err() != nil {
		complain(fmt.Errorf("timed out after %v", o.timeout))
		fmt.Fprint(os.Stderr, stacks)
	}
	if err := finishProfile(); err != nil {
		complain(err)
		status = cmp.Or(status, 1)
	}
	if status != 0 {
		return status
	}
	return nil
}

type runner struct {
	*runOptions
	rt  *pyhost.Runtime
	all []*pyhost.Interpreter
	// ctrlC is for subinterpreters, which get no signals themselves.
	ctrlC    chan os.Signal
	children []*os.Process
}

// stacks shows what the program's interpreters are doing, without pyhost's own frames.
func (r *runner) stacks(ctx context.Context) string {
	snapshot, err := r.rt.Snapshot(ctx)
	if err != nil {
		return ""
	}
	snapshot.Interpreters = slices.DeleteFunc(snapshot.Interpreters, func(in pyhost.InterpreterState) bool {
		running := false
		for i, t := range in.Threads {
			in.Threads[i].Frames = slices.DeleteFunc(t.Frames, func(f pyhost.Frame) bool { return engine.Frame(f).Own() })
			running = running || len(t.Frames) > 0
		}
		return !running
	})
	return snapshot.String()
}

// execute runs the program to its very end: its threads and atexit callbacks too.
func (r *runner) execute(ctx context.Context) exitStatus {
	statuses := make([]exitStatus, len(r.all))
	calls := make([]context.Context, len(r.all))
	for i, in := range r.all {
		running, finish := context.WithCancel(context.Background())
		calls[i] = running
		go func() {
			defer finish()
			statuses[i] = r.runIn(ctx, in)
		}()
	}
	for _, running := range calls {
		for running.Err() == nil {
			select {
			case <-running.Done():
			case <-r.ctrlC:
				if !r.interrupt(calls) {
					r.each(func(_ int, in *pyhost.Interpreter) { salvage(in, true) })
					return interrupted
				}
			}
		}
	}
	if ctx.Err() != nil {
		r.each(func(_ int, in *pyhost.Interpreter) { salvage(in, false) })
	}
	return r.finalize(ctx, cmp.Or(statuses...))
}

func (r *runner) runIn(ctx context.Context, in *pyhost.Interpreter) exitStatus {
	// As bytes, because a path or an argument need not be UTF-8.
	args := make([][]byte, len(r.args))
	for i, arg := range r.args {
		args[i] = []byte(arg)
	}
	var status exitStatus
	err := callIn(ctx, in, "run", "prepare", r.kind, []byte(r.target), args)
	if err == nil {
		status, err = pyhost.Call[exitStatus](ctx, in, "_pyhost_run:run")
	}
	crash, crashed := errors.AsType[*pyhost.CrashError](err)
	raised, _ := errors.AsType[*pyhost.Error](err)
	switch {
	case ctx.Err() != nil:
		return timedOut
	case crashed:
		_ = in.Close(ctx) // or closing the runtime would report it again
		return statusOf(crash)
	case raised != nil && raised.Type == "KeyboardInterrupt": // just before or after the program
		return interrupted
	case raised != nil && raised.Type == "SystemExit": // os._exit, in a process that is shared
		return exitStatus(raised.ExitCode & 0xFF)
	case err != nil:
		complain(err)
		return 1
	}
	return status
}

// statusOf is what a shell would say of the child, had it been python.
func statusOf(crash *pyhost.CrashError) exitStatus {
	signal, ok := crash.Signal.(syscall.Signal)
	if !ok {
		return exitStatus(crash.ExitCode)
	}
	if signal == syscall.SIGINT || signal == syscall.SIGTERM || signal == syscall.SIGHUP { // a Go program can die of these
		return -exitStatus(signal)
	}
	complain(crash)
	return 128 + exitStatus(signal)
}

func (r *runner) each(fn func(i int, in *pyhost.Interpreter)) {
	var wg sync.WaitGroup
	for i, in := range r.all {
		wg.Go(func() { fn(i, in) })
	}
	wg.Wait()
}

// interrupt reports whether every program has finished or had its KeyboardInterrupt.
func (r *runner) interrupt(running []context.Context) bool {
	blocked := make([]bool, len(r.all))
	r.each(func(i int, in *pyhost.Interpreter) {
		ctx, cancel := context.WithTimeout(running[i], patience)
		defer cancel()
		blocked[i] = errors.Is(in.Interrupt(ctx), context.DeadlineExceeded)
	})
	return !cmp.Or(blocked...)
}

// salvage saves what it can of a program that may be blocked, from another thread.
func salvage(in *pyhost.Interpreter, final bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// If it times out, C code has the GIL or nobody reads the output.
	if _, err := pyhost.Call[any](ctx, in.Pending(), "_pyhost_run:salvage", final); err != nil && ctx.Err() == nil {
		complain(err)
	}
}

// finalize waits for the program's threads, until Ctrl-C or the timeout.
func (r *runner) finalize(ctx context.Context, status exitStatus) exitStatus {
	closing, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		select {
		case <-r.ctrlC:
			stop()
		case <-closing.Done():
		}
	}()
	err := r.rt.Close(closing)
	if closing.Err() != nil && errors.Is(err, closing.Err()) {
		last, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = r.rt.Close(last) // the process ends whatever it says
		if ctx.Err() != nil {
			return timedOut
		}
		return interrupted
	}
	if crash, ok := errors.AsType[*pyhost.CrashError](err); ok && crash.Reason == nil {
		return statusOf(crash)
	}
	if err != nil && !errors.Is(err, pyhost.ErrStuck) { // Python leaves daemon threads behind too
		complain(err)
		return cmp.Or(status, flushFailed)
	}
	return status
}
