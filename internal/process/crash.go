package process

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// ErrMemoryLimit is the Reason for killing a child that took too much. Any goroutine may use it.
var ErrMemoryLimit = errors.New("pyhost: the memory limit was exceeded")

// CrashError is documented in package pyhost. It is immutable.
type CrashError struct {
	// Signal ended the process. If it is nil, the process exited with ExitCode, which is -1 if unknown.
	Signal   os.Signal
	ExitCode int
	// Reason is why pyhost killed it, or nil.
	Reason error
	// Stack has the Python stacks of the last moment, if they could be had.
	Stack string
}

func (e *CrashError) Error() string {
	var text string
	switch {
	case e.Reason != nil:
		text = "was killed: " + strings.TrimPrefix(e.Reason.Error(), "pyhost: ")
	case e.Signal != nil:
		text = fmt.Sprintf("died of signal %d (%[1]v)", e.Signal)
	default:
		text = fmt.Sprint("exited with status ", e.ExitCode)
	}
	return strings.TrimSpace("pyhost: the child process " + text + "\n" + e.Stack)
}

// Unwrap returns the Reason.
func (e *CrashError) Unwrap() error { return e.Reason }

func (c *Child) describeExit(stack []byte) *CrashError {
	crash := CrashError{Stack: strings.ToValidUTF8(string(stack), "?")}
	if killed := c.killed.Load(); killed != nil {
		crash = *killed
	}
	if c.cmd.ProcessState == nil { // the host ignores SIGCHLD, or reaps every child itself
		crash.ExitCode = -1
	} else if status := c.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		crash.Signal = status.Signal()
	} else {
		crash.ExitCode = status.ExitStatus()
	}
	return &crash
}
