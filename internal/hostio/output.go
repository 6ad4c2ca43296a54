package hostio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/lines"
)

// Output is Go's side of sys.stdout or sys.stderr. Unfinished lines wait here
// and not in Python, where a cancellation could lose or repeat them.
type Output struct {
	permit Permit
	lines  *lines.Writer
	// process takes what is written after Finish.
	process io.Writer
	finish  func() error

	// pipe is nil until Python asks for a file descriptor.
	pipe    atomic.Pointer[lines.Pipe]
	opening sync.Mutex
}

// NewOutput returns an Output to w, and after Finish to process.
func NewOutput(w, process io.Writer) *Output {
	o := &Output{lines: lines.NewWriter(w), process: process}
	o.finish = sync.OnceValue(func() error {
		o.permit.Revoke()
		var err error
		if pipe := o.pipe.Load(); pipe != nil {
			err = pipe.Close()
		}
		if err = errors.Join(err, o.lines.Close()); err != nil {
			return fmt.Errorf("pyhost: writing the last of the output: %w", err)
		}
		return nil
	})
	return o
}

// Finish writes what is left, and lets go of the Writer. It may be called again.
func (o *Output) Finish() error { return o.finish() }

// Functions returns those for Python's stream.
func (o *Output) Functions() map[string]any {
	write, flush := gofunc.Typed(o.write), gofunc.Typed(o.flush)
	write.ByThread, flush.ByThread = true, true
	// This comes after the last finalizer that could print, however the interpreter ends.
	write.Release = func() { _ = o.finish() } // Close reports it
	return map[string]any{"write": write, "flush": flush, "pipe_path": gofunc.Typed(o.pipePath)}
}

// pipePath returns bytes, since a path need not be UTF-8, and none after Finish.
func (o *Output) pipePath(context.Context, struct{}) ([]byte, error) {
	if !o.permit.enter() {
		return nil, nil
	}
	defer o.permit.leave()
	o.opening.Lock()
	defer o.opening.Unlock()
	if o.pipe.Load() == nil {
		pipe, err := o.lines.OpenPipe()
		if err != nil {
			return nil, osError(err)
		}
		o.pipe.Store(pipe)
	}
	return []byte(o.pipe.Load().Path), nil
}

func (o *Output) write(ctx context.Context, args struct{ Data []byte }) (int, error) {
	if !o.permit.enter() {
		n, err := o.process.Write(args.Data)
		return n, osError(err)
	}
	defer o.permit.leave()
	if pipe := o.pipe.Load(); pipe != nil {
		pipe.CatchUp()
	}
	return len(args.Data), osError(o.lines.Write(gofunc.ThreadOf(ctx), args.Data))
}

func (o *Output) flush(ctx context.Context, _ struct{}) (none struct{}, err error) {
	if o.permit.enter() {
		defer o.permit.leave()
		if pipe := o.pipe.Load(); pipe != nil {
			err = pipe.Flush()
		}
		err = osError(errors.Join(err, o.lines.Flush(gofunc.ThreadOf(ctx))))
	}
	return none, err
}
