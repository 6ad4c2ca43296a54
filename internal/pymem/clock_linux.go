package pymem

import (
	"bytes"
	"os"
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
func asleep(osThread uint64) bool {
	stat, err := os.ReadFile("/proc/self/task/" + strconv.FormatUint(osThread, 10) + "/stat")
	return err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" R"))
}
