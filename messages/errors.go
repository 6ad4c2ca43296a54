package messages

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// The errors that the protocols answer with. Package pyhost documents them.
// Any goroutine may use them.
var (
	ErrNotRun         = errors.New("pyhost: did not run")
	ErrMayHaveRun     = errors.New("pyhost: may have run")
	ErrClosed         = errors.New("pyhost: the interpreter or its runtime is closed")
	ErrFailed         = errors.New("pyhost: internal failure")
	ErrStuck          = errors.New("pyhost: threads did not stop")
	ErrWrongGoroutine = errors.New("pyhost: Thread used from another goroutine than the one it belongs to")
	ErrNotInitialized = errors.New("pyhost: the runtime is not initialized that far")
	ErrReleased       = errors.New("pyhost: Thread used after its release")
)

// NotRun reports a request that was given up before it started. Any goroutine
// may call it.
func NotRun(cause error) error { return &unfinished{cause, ErrNotRun, "did not run"} }

// MayHaveRun reports a request that was given up after it started. Any
// goroutine may call it.
func MayHaveRun(cause error) error { return &unfinished{cause, ErrMayHaveRun, "may have run"} }

// IsNotRun reports whether err is itself from NotRun, and does not just wrap the
// failure of some other request. Any goroutine may call it.
func IsNotRun(err error) bool {
	e, ok := err.(*unfinished) //nolint:errorlint // that is the point
	return ok && errors.Is(e.kind, ErrNotRun)
}

// CauseOf undoes NotRun and MayHaveRun. Any goroutine may call it.
func CauseOf(err error) error {
	if e, ok := err.(*unfinished); ok { //nolint:errorlint // only the outermost
		return e.cause
	}
	return err
}

type unfinished struct {
	cause, kind error
	note        string
}

func (e *unfinished) Error() string   { return fmt.Sprintf("%v (the request %s)", e.cause, e.note) }
func (e *unfinished) Unwrap() []error { return []error{e.cause, e.kind} }

// Panicked is the error for a recovered panic, with the stack of the goroutine that calls it.
func Panicked(reason any) error {
	return fmt.Errorf("pyhost: Go function panicked: %v\n\n%s", reason, debug.Stack())
}

// Thrown is an Interrupt that reached Go code. It is a plain value.
type Thrown struct{ Class string }

func (t Thrown) Error() string { return t.Class }

// Over returns why a wait is over, or nil: ctx is the waiter's, and life ends
// when the other side is closed by force or fails. Any goroutine may call it.
func Over(ctx, life context.Context) error {
	if err := ctx.Err(); err != nil {
		if cause := context.Cause(ctx); !errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", err, cause)
		}
		return err
	}
	if life.Err() != nil {
		return context.Cause(life)
	}
	return nil
}
