package process

/*
#include <libproc.h>

static int64_t footprint(int pid) {
	struct rusage_info_v0 usage;
	return proc_pid_rusage(pid, RUSAGE_INFO_V0, (rusage_info_t *)&usage) == 0 ? usage.ri_phys_footprint : 0;
}
*/
import "C" //nolint:depguard // the linter sees the unsafe import that cgo generates

const measuresMemory = true

// resident returns 0 for a process that is gone. It includes what macOS has
// compressed, or a growing child would stay under its limit when memory is short.
func resident(pid int) int64 { return int64(C.footprint(C.int(pid))) }
