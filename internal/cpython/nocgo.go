//go:build !cgo

package cpython

import (
	"fmt"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/pymem"
)

// Available says whether this build can load Python.
const Available = false

// New says why this build cannot load Python.
func New(Config) (engine.Engine, error) {
	return nil, fmt.Errorf("%w: this program was built without cgo (CGO_ENABLED=0); "+
		"rebuild it with CGO_ENABLED=1 and a C compiler, or use the bare engine, with the Process placement for Python", pyfind.ErrNotFound)
}

// DebugOffsets has no library to describe in this build.
func DebugOffsets() pymem.Offsets { return pymem.Offsets{} }

// NativeQueue has no CPython to offer in this build.
func NativeQueue(int64, func(uint64)) (func(uint64) bool, error) { return nil, pyfind.ErrNotFound }
