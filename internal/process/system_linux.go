package process

import (
	"fmt"
	"os"
	"syscall"
)

const measuresMemory = true

// ownProgram stays right when the file has been replaced or removed.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// apart keeps the terminal's Ctrl-C for the host. The signal tells the child, even a stopped
// one, that the host has died. SIGKILL would leave it no time to kill what it has started.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
}

// resident returns 0 for a process that is gone.
func resident(pid int) int64 {
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, pages int64
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
