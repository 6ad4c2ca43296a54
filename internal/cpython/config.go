// Package cpython is the engine for CPython 3.14, which it loads at run time.
// It is the only package of the library with cgo or unsafe. Its types follow
// the goroutine rules of package engine.
package cpython

import (
	"errors"
	"time"

	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/preconfig"
)

// Config says which Python to start, and how. It is a plain value.
type Config struct {
	Python pyfind.Python
	// Flags are options as on Python's command line.
	Flags []string
	// Preconfig is resolved.
	Preconfig      preconfig.Config
	SwitchInterval time.Duration
	// Dedicated says that Python may end and change the process.
	Dedicated bool
	// CountMemory makes the interpreters engine.Weighers, at a small cost.
	CountMemory bool
	// InInit says that the program will never finish initializing its packages.
	InInit bool
}

// ErrRuntimeLive is the answer to a second runtime in one process. Any
// goroutine may use it.
var ErrRuntimeLive = errors.New("pyhost: this process already has a live CPython runtime; share it, or close it first")
