package cpython

// The waits that have no timeout to cut into slices. They wait here until the original will not.

// #include "glue.h"
import "C"

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func awaitSocket(c *invocation) bool {
	timeout, ok := take[*float64](attribute(c.self, "timeout"))
	if !ok || (timeout != nil && *timeout <= slice.Seconds()) {
		return false
	}
	fd := int(C.py_PyObject_AsFileDescriptor(c.self))
	if C.py_PyErr_Clear(); fd < 0 || isReadable(fd, 0) || !c.wouldBlock(fd, timeout != nil) {
		return false
	}
	return c.awaitReadable(fd, timeout)
}

// awaitPipe is for a file, which is always readable if it is on a disk.
func awaitPipe(c *invocation) bool {
	fd := int(C.py_PyObject_AsFileDescriptor(c.self))
	if C.py_PyErr_Clear(); fd < 0 || isReadable(fd, 0) {
		return false
	}
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err == nil && flags&(unix.O_NONBLOCK|unix.O_WRONLY) == 0 && (c.name == "readall" || (c.count == 1 && hasRoom(c.arg(0, "")))) && c.awaitReadable(fd, nil)
}

func awaitChild(c *invocation) bool {
	pid, _ := c.integer(0, "")
	if options, ok := c.integer(1, ""); !ok || options != 0 || pid <= 0 {
		return false
	}
	fd, ok := watchChild(pid)
	if !ok {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	return c.awaitReadable(fd, nil)
}

// awaitReadable answers the call only with an exception. timeout is in seconds, or nil.
func (c *invocation) awaitReadable(fd int, timeout *float64) bool {
	t, start := waiter(), time.Now()
	for ready := t == nil; !ready; {
		wait := slice.Seconds()
		if timeout != nil {
			if wait = min(wait, *timeout-time.Since(start).Seconds()); wait <= 0 {
				C.py_PyErr_SetRaisedException(instantiate(findException("TimeoutError"), "timed out"))
				return c.answer(nil)
			}
		}
		t.sleeping = true
		withoutGIL(func() { ready = isReadable(fd, wait) })
		if t.sleeping = false; t.interrupted() {
			return c.answer(nil)
		}
	}
	return false
}

func isReadable(fd int, seconds float64) bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(math.Ceil(seconds*1000)))
	return n > 0
}

// wouldBlock is for a socket that is not readable.
func (c *invocation) wouldBlock(fd int, hasTimeout bool) bool {
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || (flags&unix.O_NONBLOCK != 0) != hasTimeout {
		return false
	}
	accepts := c.name == "_accept"
	limit, err := unix.GetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO)
	switch {
	case err != nil || limit.Nano() != 0 || accepts != isListening(fd):
		return false
	case accepts:
		return true
	case c.argCount() != 1 || c.count != 1: // flags change what is waited for
		return false
	case c.name == "recv_into":
		return hasRoom(c.arg(0, ""))
	}
	size, ok := c.integer(0, "")
	return ok && size > 0
}

func hasRoom(buffer *C.PyObject) bool {
	room := (*C.Py_buffer)(C.malloc(C.sizeof_Py_buffer)) // it points into itself, which cgo forbids in Go's memory
	defer C.free(unsafe.Pointer(room))
	if C.py_PyObject_GetBuffer(buffer, room, C.PYHOST_BUF_CONTIGUOUS_FORMAT) < 0 {
		C.py_PyErr_Clear()
		return false
	}
	defer C.py_PyBuffer_Release(room)
	return room.readonly == 0 && room.len > 0
}
