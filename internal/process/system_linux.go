package process

import (
	"fmt"
	"os"
	"syscall"

	"github.com/pyhost/pyhost/internal/cpython"
)

const (
	// ownProgram stays right when the file has been replaced or removed.
	ownProgram     = "/proc/self/exe"
	canBeChild     = cpython.Available
	measuresMemory = true
)

// apart keeps the terminal's Ctrl-C for the host. The signal comes when the
// starting thread ends, which is the interpreter's first and outlives the child.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// resident returns 0 for a process that is gone.
func resident(pid int) int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, pages int64
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
