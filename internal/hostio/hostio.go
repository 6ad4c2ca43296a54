// Package hostio is Go's side of an interpreter's fs.FS, output and logger: the
// functions that pylib's _importer, _output and _logging call. Any goroutine may use it.
package hostio

import (
	"errors"
	"io"
	"io/fs"
	"sync"
	"syscall"

	"github.com/pyhost/pyhost/engine"
)

// Permit guards Python's use of something of the host's. The main interpreter
// keeps its Go functions after their holder has closed. The zero value permits.
type Permit struct{ users sync.RWMutex }

// enter never waits, so a use may nest in another while Revoke is waiting.
func (p *Permit) enter() bool { return p.users.TryRLock() }
func (p *Permit) leave()      { p.users.RUnlock() }

// Revoke waits for the uses in progress. It is called once.
func (p *Permit) Revoke() { p.users.Lock() }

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
	return &engine.Exception{Class: class, Message: err.Error(), Err: err}
}
