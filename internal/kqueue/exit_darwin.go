package kqueue

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// WatchExit returns a descriptor that is readable once a process has ended. If it has
// already, the error is unix.ESRCH. No fork inherits a kqueue. Any goroutine may call it.
func WatchExit(pid int) (fd int, err error) {
	if fd, err = unix.Kqueue(); err != nil {
		return 0, os.NewSyscallError("kqueue", err)
	}
	exit := unix.Kevent_t{Ident: uint64(pid), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	if _, err := unix.Kevent(fd, []unix.Kevent_t{exit}, nil, nil); err != nil {
		return 0, errors.Join(os.NewSyscallError("kevent", err), unix.Close(fd))
	}
	return fd, nil
}
