package wire

import (
	"bufio"
	"os"
	"sync/atomic"
	"syscall"
)

// Pair returns the ends of a new socket, which no program inherits by chance.
// Any goroutine may call it.
func Pair() (a, b int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, 0, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
		for _, buffer := range []int{syscall.SO_SNDBUF, syscall.SO_RCVBUF} { // Linux goes by the first, and macOS by both
			_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, buffer, 1<<20) // the kernel takes what it allows
		}
	}
	return fds[0], fds[1], nil
}

// Lane is one thread's socket. It blocks in the kernel: the threads at both ends
// are locked, and a wake-up through Go's poller costs more than a whole call.
// One goroutine uses it at a time, except for Hangup.
type Lane struct {
	file    *os.File
	in      *bufio.Reader
	scratch []byte
	// offered is the other end, until the other side is known to have it.
	offered atomic.Pointer[os.File]
}

// NewLane takes over fd.
func NewLane(fd int) *Lane {
	file := os.NewFile(uintptr(fd), "lane")
	return &Lane{file: file, in: bufio.NewReader(file)}
}

// Send writes a frame.
func (l *Lane) Send(f *Frame) (err error) {
	l.scratch, err = Write(l.file, f, l.scratch)
	return err
}

// Receive is as Read.
func (l *Lane) Receive(f *Frame, data []byte) error {
	if holdsOffers {
		defer l.dropOffer()
	}
	return Read(l.in, f, data)
}

func (l *Lane) dropOffer() {
	if end := l.offered.Swap(nil); end != nil {
		_ = end.Close() // it was never used here
	}
}

// Hangup closes the lane, also under a blocked Receive and whoever else has a copy of it.
func (l *Lane) Hangup() {
	l.dropOffer()
	Shutdown(l.file)
	_ = l.file.Close() // it may be closed already
}

// Shutdown ends a socket's reads once what has arrived is used up. Any goroutine may call it.
func Shutdown(socket syscall.Conn) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) }) // the other end may be gone
	}
}
