// Package exception reads a Python exception as the engine's describe.py encodes
// it, and tells whether an extension's refusal led to it. Any goroutine may use it.
package exception

import (
	"errors"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/messages"
)

// Chain is an exception, and then those that led to it. It is never empty.
type Chain []Link

// Link is one exception of a Chain.
type Link struct {
	Type, Message, Traceback string
	Frames                   []engine.Frame
	ExitCode                 int
	// Cause and Context are the indexes of later links, or 0.
	Cause, Context int
	// Origin is the Go error that it was raised for, or nil.
	Origin error

	// importing is the module that an ImportError was raised for, if that is known.
	importing string
}

// Decode reports false if the description is not one. It may be from another process.
func Decode(raised *engine.Raised) (Chain, bool) {
	described, err := codec.Decode[[][8]any](raised.Description)
	if err != nil || len(described) == 0 {
		return nil, false
	}
	chain := make(Chain, len(described))
	for i, d := range described {
		later := func(index any) int { // so that no walk of the chain can loop
			if j := as[int64](index); j > int64(i) && j < int64(len(chain)) {
				return int(j)
			}
			return 0
		}
		link := Link{
			Type: as[string](d[0]), Message: as[string](d[1]), Traceback: as[string](d[2]),
			ExitCode: int(as[int64](d[4])), Cause: later(d[5]), Context: later(d[6]), importing: as[string](d[7]),
		}
		if i < len(raised.Origins) {
			if link.Origin = raised.Origins[i]; errors.Is(link.Origin, messages.ErrNotRun) {
				link.Origin = nested{link.Origin}
			}
		}
		for _, frame := range as[[]any](d[3]) {
			if f := as[[]any](frame); len(f) == 3 {
				link.Frames = append(link.Frames, engine.Frame{File: as[string](f[0]), Line: int(as[int64](f[1])), Function: as[string](f[2])})
			}
		}
		chain[i] = link
	}
	return chain, true
}

// as forgives a wrong type: an exception's class can override its attributes.
func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// nested is a Go function's error, except that it does not say ErrNotRun of the call that ran the function.
type nested struct{ error }

func (n nested) Is(target error) bool {
	return target != messages.ErrNotRun && errors.Is(n.error, target) //nolint:errorlint // only the sentinel itself
}

func (n nested) As(target any) bool { return errors.As(n.error, target) }
