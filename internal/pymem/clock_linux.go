package pymem

import (
	"bytes"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// cpuClock returns the CPU time of one of this process's threads.
func cpuClock(osThread uint64) (used time.Duration, known bool) {
	const ofThread, exact = 4, 2 // as pthread_getcpuclockid numbers its clocks
	var now syscall.Timespec
	_, _, failed := syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, uintptr(^osThread<<3|ofThread|exact), uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano()), failed == 0
}

// asleep reports whether a thread is known to wait for something other than a core.
// Its calls are raw for the reason that Self's are.
func asleep(osThread uint64) bool {
	path := []byte("/proc/self/task/" + strconv.FormatUint(osThread, 10) + "/stat\x00")
	fd, _, failed := syscall.RawSyscall(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&path[0])), syscall.O_RDONLY|syscall.O_CLOEXEC)
	if failed != 0 {
		return false
	}
	var stat [64]byte // the id, the name in brackets, the state, and then numbers
	_, _, failed = syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&stat)), uintptr(len(stat)))
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, fd, 0, 0)
	return failed == 0 && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat[:], ')')+1:], []byte(" R"))
}
