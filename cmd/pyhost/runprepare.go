package main

import (
	"context"
	"embed"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/pyhost/pyhost"
)

//go:embed run*.py
var runSources embed.FS

// callIn loads a file as the module _pyhost_<name>, which leaves __main__ to the program, and calls a function of it.
func callIn(ctx context.Context, target pyhost.Target, name, function string, args ...any) error {
	source, err := runSources.ReadFile(name + ".py")
	if err == nil {
		_, err = pyhost.Call[any](ctx, target, "pyhost:_source.install", name, string(source))
	}
	if err == nil {
		_, err = pyhost.Call[any](ctx, target, "_pyhost_"+name+":"+function, args...)
	}
	return err
}

// prepare makes the interpreters, and makes them like that of the python command.
func (r *runner) prepare(ctx context.Context) error {
	cfg, alone := pyhost.InterpreterConfig{Placement: placements[r.in]}, r.interpreters == 1
	if cfg.Placement == pyhost.Process {
		// As `pyhost worker` a child starts its threads as python does, with the stack size asked for.
		cfg.Process.Worker, _ = os.Executable() // failing that, the default will do
	} else if alone {
		offsets, _ := r.rt.DebugOffsets()
		cfg.SharedGIL = offsets.FreeThreaded && cfg.Placement == pyhost.Subinterpreter // for faulthandler, at no cost
		if err := callIn(ctx, r.rt.Pending(), "runsignals", "take_over", cfg.Placement == pyhost.Main); err != nil {
			return err
		}
	}
	r.all, r.children = make([]*pyhost.Interpreter, r.interpreters), make([]*os.Process, r.interpreters)
	var group errgroup.Group
	for i := range r.all {
		group.Go(func() (err error) {
			if r.all[i], err = r.rt.NewInterpreter(ctx, cfg); err == nil {
				err = callIn(ctx, r.all[i], "runadapt", "adapt", alone)
			}
			if err == nil && cfg.Placement == pyhost.Process {
				r.children[i], err = prepareChild(ctx, r.all[i])
			}
			return err
		})
	}
	return group.Wait()
}

func prepareChild(ctx context.Context, in *pyhost.Interpreter) (*os.Process, error) {
	if err := callIn(ctx, in, "runsignals", "take_over", true); err != nil {
		return nil, err
	}
	pid, err := pyhost.Call[int](ctx, in, "posix:getpid")
	if err != nil {
		return nil, err
	}
	return os.FindProcess(pid)
}
