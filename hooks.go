package pyhost

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

// AuditEvent is one audited operation. Its Args are shared by the hooks: any
// goroutine may read them.
type AuditEvent struct {
	Name string
	// Args are converted as for an any. What has no Go counterpart is an [Opaque].
	Args []any
	// Interpreter is the id of the one that raised the event, or -1 for the
	// runtime's own, which come from adding a hook.
	Interpreter int64
	// Thread is lent to the hook. It is nil while the interpreter starts or
	// ends, and for the events that come from adding a hook.
	Thread *Thread
}

// AuditHook sees events on the thread that raises them, which holds its GIL, and
// so on many goroutines at once. An error or a panic vetoes the operation, and
// later hooks do not see it. A hook does not see the events that it causes itself.
//
// Audit hooks observe cooperative code. They are not a sandbox.
type AuditHook func(e AuditEvent) error

// AddAuditHook adds a hook for the named events, or with no names for all, in
// every interpreter. No event after it returns misses the hook, and it waits for
// no GIL. Hooks stay until finalization, run in the order in which they were
// added, and see this call as the event "sys.addaudithook".
func (rt *Runtime) AddAuditHook(ctx context.Context, hook AuditHook, events ...string) error {
	return rt.addAuditHook(ctx, engine.EveryInterpreter, hook, events)
}

// AddAuditHook is [Runtime.AddAuditHook] for this interpreter. Its hooks run
// after the runtime's, and before those of Python's sys.addaudithook.
func (in *Interpreter) AddAuditHook(ctx context.Context, hook AuditHook, events ...string) error {
	return in.client.WhileOpen(ctx, func() error { return in.rt.addAuditHook(ctx, in.ID(), hook, events) })
}

func (rt *Runtime) addAuditHook(ctx context.Context, interpreter int64, hook AuditHook, events []string) error {
	if hook == nil {
		return errNilFunc
	}
	for _, name := range events {
		if name == "" || strings.ContainsRune(name, 0) {
			return fmt.Errorf("pyhost: %q is not the name of an audit event", name)
		}
	}
	return rt.client.AddAuditHook(ctx, &messages.AuditHook{
		Interpreter: interpreter, Events: slices.Clone(events),
		Func: func(entry any, interpreter int64, event string, args []any) error {
			return hook(AuditEvent{event, args, interpreter, lent(entry)})
		},
	})
}

// lent returns the Thread of an engine.Callback, if there is one.
func lent(entry any) *Thread {
	if entry == nil {
		return nil
	}
	return &Thread{entry.(*threadactor.Entry)}
}

// Audit raises an event in target's interpreter, like sys.audit, and returns a
// hook's veto. Any goroutine that may use target may call it.
func Audit(ctx context.Context, target Target, event string, args ...any) error {
	_, err := Call[any](ctx, target, "sys:audit", append([]any{event}, args...)...)
	if err != engine.ErrBare { //nolint:errorlint // wrapped, it is a hook's
		return err
	}
	return Do(ctx, target, func(th *Thread) error {
		return th.withVM(ctx, func(t *engine.BareThread) error { return t.Audit(event, args...) })
	})
}

// SetOpenCode makes imports and io.open_code, in every interpreter, read what
// hook returns for a path, and closes that if it is an [io.Closer]. It can be
// set once, and is dropped by Close. Like an [AuditHook], it runs on the thread
// that asks. An error that matches fs.ErrNotExist or fs.ErrPermission is an OSError.
func (rt *Runtime) SetOpenCode(ctx context.Context, hook func(path string) (io.Reader, error)) error {
	if hook == nil {
		return errNilFunc
	}
	return rt.client.SetOpenCode(ctx, hook)
}

// AtExit registers fn to run when the interpreter closes, after Python's atexit
// callbacks and last first. The Thread is lent to it. Close returns the errors.
func (in *Interpreter) AtExit(ctx context.Context, fn func(th *Thread) error) error {
	if fn == nil {
		return errNilFunc
	}
	return in.client.AtExit(ctx, func(entry any) error { return fn(lent(entry)) })
}

// AtExit registers fn to run when the runtime closes, once Python is gone and
// last first. Close returns the errors.
func (rt *Runtime) AtExit(ctx context.Context, fn func() error) error {
	if fn == nil {
		return errNilFunc
	}
	return rt.client.AtExit(ctx, func(any) error { return fn() })
}
