package alarm

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// New returns a sleep that ends early with ctx, for one goroutine that wakes often.
// ctx is to end in any case.
//
// It is a timer of the kernel's, behind the poller. One of Go's would also wake the
// runtime's monitor thread each time, which doubles the cost of sampling.
func New(ctx context.Context) (sleep func(time.Duration)) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return withGoTimer(ctx)
	}
	file := os.NewFile(uintptr(fd), "alarm")
	context.AfterFunc(ctx, func() { _ = file.Close() }) // nothing was written
	conn, _ := file.SyscallConn()                       // the file is not nil
	fallback := withGoTimer(ctx)
	return func(d time.Duration) {
		// Setting it again makes it unreadable, so it need not be read.
		set, when := false, unix.ItimerSpec{Value: unix.NsecToTimespec(int64(max(d, 1)))}
		var failed error
		err := conn.Read(func(fd uintptr) (over bool) {
			if over, set = set, true; !over {
				failed = unix.TimerfdSettime(int(fd), 0, &when, nil)
			}
			return over || failed != nil
		})
		if err != nil || failed != nil {
			fallback(d)
		}
	}
}
