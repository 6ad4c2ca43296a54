package worker

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pyhost/pyhost/internal/kqueue"
)

// outlive returns once the host has died. macOS has no signal for that, so a
// child that is stopped at the time ends only when it is continued.
func outlive(host int) {
	if fd, err := kqueue.WatchExit(host); err == nil {
		for os.Getppid() == host {
			if _, err := unix.Kevent(fd, nil, make([]unix.Kevent_t, 1), nil); err != unix.EINTR { //nolint:errorlint // it is a bare errno
				break
			}
		}
	}
	// The event comes just before the child gets its new parent.
	for os.Getppid() == host {
		time.Sleep(50 * time.Millisecond)
	}
}
