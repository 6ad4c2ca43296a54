package cpython

/*
#include <libproc.h>
#include <sys/socket.h>
#include <unistd.h>

static int is_kqueue(int fd) {
	struct kqueue_fdinfo info;
	return proc_pidfdinfo(getpid(), fd, PROC_PIDFDKQUEUEINFO, &info, sizeof info) == sizeof info;
}

static int is_listening(int fd) {
	struct socket_fdinfo info;
	return proc_pidfdinfo(getpid(), fd, PROC_PIDFDSOCKETINFO, &info, sizeof info) == sizeof info && (info.psi.soi_options & SO_ACCEPTCONN);
}
*/
import "C"

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost/internal/kqueue"
)

// watchChild returns a descriptor that is readable once a running child of this process has ended.
func watchChild(pid int) (fd int, ok bool) {
	if child, err := unix.SysctlKinfoProc("kern.proc.pid", pid); err != nil || int(child.Eproc.Ppid) != os.Getpid() {
		return 0, false
	}
	fd, err := kqueue.WatchExit(pid)
	return fd, err == nil
}

func isPoller(fd int) bool { return C.is_kqueue(C.int(fd)) != 0 }

// isListening cannot use getsockopt, which on macOS refuses SO_ACCEPTCONN.
func isListening(fd int) bool { return C.is_listening(C.int(fd)) != 0 }
