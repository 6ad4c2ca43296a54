//go:build cgo

package cpython

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// watchChild returns a descriptor that is readable once a running child of this process has ended.
func watchChild(pid int) (fd int, ok bool) {
	var ended unix.Siginfo
	if unix.Waitid(unix.P_PID, pid, &ended, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || ended.Signo != 0 {
		return 0, false
	}
	fd, err := unix.PidfdOpen(pid, 0)
	return fd, err == nil
}

func isPoller(fd int) bool {
	target, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	return strings.HasPrefix(target, "anon_inode:[event")
}

func isListening(fd int) bool {
	listens, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
	return listens != 0
}
