package pyinstall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A blocking flock cannot be cancelled, so a waiter polls.
const lockPoll = 50 * time.Millisecond

// lock excludes other installers. The kernel drops it when its holders die, so
// an interrupted installer never leaves it stuck.
type lock struct{ file *os.File }

func acquire(ctx context.Context, path string, log io.Writer) (lock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return lock{}, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return lock{}, err
	}
	if err := waitForLock(ctx, file, log); err != nil {
		return lock{}, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return lock{file}, nil
}

func waitForLock(ctx context.Context, file *os.File, log io.Writer) error {
	for first := true; ; first = false {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
			return err
		}
		if first {
			_, _ = fmt.Fprintln(log, "Waiting for another `pyhost setup` to finish")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
}

// release unlocks explicitly: closing is not enough while a process that the
// package manager left behind still has the descriptor.
func (l lock) release() {
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
	_ = l.file.Close()
}
