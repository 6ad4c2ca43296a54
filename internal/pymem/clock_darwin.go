package pymem

/*
#include <libproc.h>
#include <mach/thread_info.h>
#include <unistd.h>

// No thread has the run state 0, which stands for one that is gone.
static struct proc_threadinfo describe(uint64_t thread) {
	struct proc_threadinfo info, gone = {0};
	return proc_pidinfo(getpid(), PROC_PIDTHREADID64INFO, thread, &info, sizeof info) == sizeof info ? info : gone;
}
*/
import "C"

import "time"

// cpuClock returns the CPU time of one of this process's threads, given its id from pthread_threadid_np.
func cpuClock(osThread uint64) (used time.Duration, known bool) {
	info := C.describe(C.uint64_t(osThread))
	return time.Duration(info.pth_user_time + info.pth_system_time), info.pth_run_state != 0
}

// asleep reports whether a thread is known to wait for something other than a core.
func asleep(osThread uint64) bool {
	state := C.describe(C.uint64_t(osThread)).pth_run_state
	return state != 0 && state != C.TH_STATE_RUNNING
}
