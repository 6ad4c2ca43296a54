package pyhost

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/pyhost/pyhost/internal/hostio"
)

// attachments are the FS, writers and logger of one Interpreter.
type attachments struct {
	main    bool
	permit  hostio.Permit // for the FS and the logger
	outputs []*hostio.Output
	// undo names the Python functions that make way for the next holder.
	undo []string

	once    sync.Once
	revoked chan struct{}
	err     error
}

// attach gives the interpreter what cfg has of an FS, writers and a logger.
func (in *Interpreter) attach(ctx context.Context, cfg InterpreterConfig) error {
	if cfg.Placement == Main {
		if last := in.rt.mainAttached.Load(); last != nil {
			if err := last.remove(ctx, in); err != nil {
				return fmt.Errorf("pyhost: taking over the main interpreter: %w", err)
			}
			in.rt.mainAttached.Store(nil)
		}
	}
	if cfg.FS == nil && cfg.Stdout == nil && cfg.Stderr == nil && cfg.Logger == nil {
		return nil
	}
	a := &attachments{main: cfg.Placement == Main, revoked: make(chan struct{})}
	if in.attached = a; a.main {
		in.rt.mainAttached.Store(a)
	}
	var err error
	add := func(field, module string, args ...any) {
		if err != nil {
			return
		}
		a.undo = append(a.undo, module+".detach")
		if _, err = Call[any](ctx, in, module+".attach", args...); err != nil {
			err = fmt.Errorf("pyhost: InterpreterConfig.%s: %w", field, err)
		}
	}
	if cfg.Stdout != nil {
		a.outputs = append(a.outputs, hostio.NewOutput(cfg.Stdout, os.Stdout))
		add("Stdout", "pyhost:_output", "stdout", a.outputs[0].Functions())
	}
	if cfg.Stderr != nil {
		a.outputs = append(a.outputs, hostio.NewOutput(cfg.Stderr, os.Stderr))
		add("Stderr", "pyhost:_output", "stderr", a.outputs[len(a.outputs)-1].Functions())
	}
	if cfg.Logger != nil { // before the FS, whose modules could hide those that logging imports
		add("Logger", "pyhost:_logging", hostio.Logging(cfg.Logger.Handler(), &a.permit))
	}
	if cfg.FS != nil {
		add("FS", "pyhost:_importer", hostio.Importer(cfg.FS, &a.permit, &in.rt.bytecode))
	}
	if err != nil {
		_ = a.revoke(ctx) // Python may never have had the writers, and so cannot release them
	}
	return err
}

// closed takes what closing the interpreter came to, and returns Close's result.
func (a *attachments) closed(ctx context.Context, err error) error {
	switch {
	case a == nil:
		return err
	case err == nil:
		if err := a.revoke(ctx); err != nil {
			return err
		}
		return a.err
	case a.main && errors.Is(err, ctx.Err()): // a subinterpreter still has its exit to make
		_ = a.revoke(ctx)
	}
	return err
}

// revoke fails only if ctx ends while a Writer, the FS or the logger is busy, and goes on even so.
func (a *attachments) revoke(ctx context.Context) error {
	a.once.Do(func() {
		go func() {
			defer close(a.revoked)
			a.permit.Revoke()
			for _, o := range a.outputs {
				a.err = errors.Join(a.err, o.Finish())
			}
		}()
	})
	select {
	case <-a.revoked:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// remove is run by the next holder of the main interpreter, since a closed one cannot run Python.
func (a *attachments) remove(ctx context.Context, next *Interpreter) error {
	if err := a.revoke(ctx); err != nil {
		return err
	}
	for _, function := range a.undo {
		if _, err := Call[any](ctx, next, function); err != nil {
			return err
		}
	}
	return nil
}
