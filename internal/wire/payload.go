package wire

import (
	"context"
	"errors"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/poolactor"
	"github.com/pyhost/pyhost/preconfig"
)

// The descriptors that a child inherits.
const (
	LinkFD  = 3
	CrashFD = 4 // for faulthandler
)

// Variable is set in the environment of a program that is to be a child instead of itself.
const Variable = "PYHOST_CHILD"

// Config is how a child starts. It is a plain value.
type Config struct {
	Python         pyfind.Python
	Flags          []string
	Preconfig      preconfig.Config
	SwitchInterval time.Duration
	// Number tells the child from the host's others.
	Number uint64
	// Events are as for Listen.
	Events []string
}

// Thread is one of a child's threads. It is a plain value.
type Thread struct {
	engine.ThreadState
	// Lane is 0 unless it serves one of the host's threads.
	Lane uint64
}

// Failure is an error on its way to the other side, and there that error. It is immutable.
type Failure struct {
	Text string
	// Sentinels has a bit for each that it matches.
	Sentinels uint32
	// What Python is to see, and a number for the host's own error.
	Class, Message string
	Origin         uint64
	// From the child: an engine.Raised.
	Description []byte
	Origins     []uint64
}

// The errors that package cluster documents. Any goroutine may use them.
var (
	ErrNotExposed = errors.New("pyhost: the node does not expose")
	ErrVersion    = errors.New("pyhost: version mismatch")
)

var sentinels = []error{
	messages.ErrNotRun, messages.ErrMayHaveRun, messages.ErrClosed, messages.ErrStuck, messages.ErrFailed,
	codec.ErrConversion, pyfind.ErrNotFound, context.Canceled, context.DeadlineExceeded, errors.ErrUnsupported,
	interpactor.ErrQueueFull, poolactor.ErrDown, poolactor.ErrStateLost, ErrNotExposed, ErrVersion,
}

func (f *Failure) Error() string { return f.Text }

// Is matches the sentinels that the original did.
func (f *Failure) Is(target error) bool {
	for i, sentinel := range sentinels {
		if target == sentinel { //nolint:errorlint // errors.Is does the unwrapping
			return f.Sentinels&(1<<i) != 0
		}
	}
	return false
}

// As makes a host's error raise what the host chose.
func (f *Failure) As(target any) bool {
	chosen, ok := target.(**engine.Exception)
	if ok {
		*chosen = &engine.Exception{Class: f.Class, Message: f.Message, Err: f}
	}
	return ok
}

func originOf(err error) uint64 {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f.Origin
	}
	return 0
}

// Answer returns the Reply for a request's outcome.
func Answer(id uint64, data []byte, err error) *Frame {
	if err == nil {
		return &Frame{Kind: Reply, ID: id, Data: data}
	}
	f := Failure{Text: err.Error(), Origin: originOf(err)}
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinels |= 1 << i
		}
	}
	if chosen, ok := err.(*engine.Exception); ok { //nolint:errorlint // as below
		f.Class, f.Message = chosen.Class, chosen.Message
	}
	if raised, ok := err.(*engine.Raised); ok { //nolint:errorlint // wrapped, it is part of a longer story
		f.Description = raised.Description
		for _, origin := range raised.Origins {
			f.Origins = append(f.Origins, originOf(origin))
		}
	}
	return f.Reply(id)
}

// Reply returns the Frame that carries f.
func (f *Failure) Reply(id uint64) *Frame {
	return &Frame{Kind: Reply, Flags: Failed, ID: id, Data: Pack(f)}
}

// Failure returns nil unless f carries one.
func (f *Frame) Failure() *Failure {
	if f.Flags&Failed == 0 {
		return nil
	}
	failure, err := Unpack[Failure](f.Data)
	if err != nil {
		failure.Text = "pyhost: an error was garbled between the processes: " + err.Error()
	}
	return &failure
}

// Err returns the error of the request that f answers, or nil. origin returns this
// side's own error with a number, or nil.
func (f *Frame) Err(origin func(number uint64) error) error {
	failure := f.Failure()
	if failure == nil {
		return nil
	}
	if len(failure.Origins) > 0 {
		raised := &engine.Raised{Description: failure.Description, Summary: failure.Text}
		for _, number := range failure.Origins {
			raised.Origins = append(raised.Origins, origin(number))
		}
		return raised
	}
	err := &remoteError{failure, origin(failure.Origin)}
	if failure.Class != "" {
		return &engine.Exception{Class: failure.Class, Message: failure.Message, Err: err}
	}
	return err
}

// remoteError is a Failure that raises no particular exception if a callback returns it.
type remoteError struct {
	failure *Failure
	origin  error
}

func (e *remoteError) Error() string        { return e.failure.Text }
func (e *remoteError) Is(target error) bool { return e.failure.Is(target) }
func (e *remoteError) Unwrap() error        { return e.origin }
