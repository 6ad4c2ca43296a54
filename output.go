package pyhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/pyhost/pyhost/internal/gofunc"
	"github.com/pyhost/pyhost/internal/lines"
)

// output is Go's side of sys.stdout or sys.stderr. Unfinished lines wait here
// and not in Python, where a cancellation could lose or repeat them.
type output struct {
	permit permit
	lines  *lines.Writer
	// process takes what is written after finish.
	process io.Writer
	finish  func() error

	// pipe is nil until Python asks for a file descriptor.
	pipe    atomic.Pointer[lines.Pipe]
	opening sync.Mutex
}

func newOutput(w, process io.Writer) *output {
	o := &output{lines: lines.NewWriter(w), process: process}
	o.finish = sync.OnceValue(func() error {
		o.permit.revoke()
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

func (o *output) functions() map[string]any {
	write, flush := gofunc.Typed(o.write), gofunc.Typed(o.flush)
	write.ByThread, flush.ByThread = true, true
	// This comes after the last finalizer that could print, however the interpreter ends.
	write.Release = func() { _ = o.finish() } // Close reports it
	return map[string]any{"write": write, "flush": flush, "pipe_path": gofunc.Typed(o.pipePath)}
}

// pipePath returns bytes, since a path need not be UTF-8, and none after finish.
func (o *output) pipePath(context.Context, struct{}) ([]byte, error) {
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

func (o *output) write(ctx context.Context, args struct{ Data []byte }) (int, error) {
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

func (o *output) flush(ctx context.Context, _ struct{}) (none struct{}, err error) {
	if o.permit.enter() {
		defer o.permit.leave()
		if pipe := o.pipe.Load(); pipe != nil {
			err = pipe.Flush()
		}
		err = osError(errors.Join(err, o.lines.Flush(gofunc.ThreadOf(ctx))))
	}
	return none, err
}

// osError makes err an OSError in Python, which still matches it on the way back.
func osError(err error) error {
	class := "OSError"
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		class = "FileNotFoundError"
	case errors.Is(err, fs.ErrPermission):
		class = "PermissionError"
	case errors.Is(err, syscall.EPIPE), errors.Is(err, io.ErrClosedPipe):
		class = "BrokenPipeError"
	}
	return &Error{Type: class, Message: err.Error(), origin: err}
}
