//go:build !(darwin && cgo)

package pymem

import (
	"errors"
	"syscall"
	"unsafe"
)

// Self is this process's Memory. The kernel copies it through a pipe, so a wild
// address is a failed system call, whoever handles SIGSEGV.
//
// The calls never block, and are raw because any other wakes Go's monitor thread,
// which costs a sampler more than all of its own work.
type Self struct{ r, w int }

// OpenSelf returns a Self, which is to be closed.
func OpenSelf() (Self, error) {
	var ends [2]int
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := syscall.Pipe(ends[:]); err != nil {
		return Self{}, err
	}
	self := Self{ends[0], ends[1]}
	for _, end := range ends {
		syscall.CloseOnExec(end)
		if err := syscall.SetNonblock(end, true); err != nil {
			return Self{}, errors.Join(err, self.Close())
		}
	}
	return self, nil
}

// Close releases the pipe.
func (s Self) Close() error { return errors.Join(syscall.Close(s.r), syscall.Close(s.w)) }

// Read implements Memory.
func (s Self) Read(address uint64, buf []byte) bool {
	return s.copy([]span{{address, uint64(len(buf))}}, buf)
}

// gather fills buf with scattered words, hundreds to a system call.
func (s Self) gather(words []span, buf []byte) bool {
	for len(words) > 0 {
		n := min(len(words), pageSize/wordSize)
		if !s.copy(words[:n], buf[:n*wordSize]) {
			return false
		}
		words, buf = words[n:], buf[n*wordSize:]
	}
	return true
}

func (s Self) copy(from []span, buf []byte) bool {
	// After a failure too, the read leaves the pipe empty.
	_, _, failed := syscall.RawSyscall(syscall.SYS_WRITEV, uintptr(s.w), uintptr(unsafe.Pointer(&from[0])), uintptr(len(from)))
	n, _, _ := syscall.RawSyscall(syscall.SYS_READ, uintptr(s.r), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
	return failed == 0 && int(n) == len(buf)
}
