package pymem

import (
	"encoding/binary"
	"errors"
	"os"
	"syscall"
)

const (
	pageSize = 4096 // or a divisor of it
	wordSize = 8
)

// Memory is an address space. One goroutine uses it at a time.
type Memory interface {
	// Read fills buf, of at most 4,096 bytes, or returns false.
	Read(address uint64, buf []byte) bool
}

// Self is this process's Memory. The kernel copies it through a pipe, so a wild
// address is a failed system call, whoever handles SIGSEGV.
type Self struct{ r, w *os.File }

// OpenSelf returns a Self, which is to be closed.
func OpenSelf() (Self, error) {
	r, w, err := os.Pipe()
	return Self{r, w}, err
}

// Close releases the pipe.
func (s Self) Close() error { return errors.Join(s.r.Close(), s.w.Close()) }

// Read implements Memory.
func (s Self) Read(address uint64, buf []byte) bool {
	written, _, errno := syscall.Syscall(syscall.SYS_WRITE, s.w.Fd(), uintptr(address), uintptr(len(buf)))
	if errno != 0 || written == 0 {
		return false
	}
	n, _ := s.r.Read(buf)
	return n == len(buf)
}

// view reads whole pages, once each, so that neighbouring frames are from one moment.
type view struct {
	mem   Memory
	pages map[uint64]*[pageSize]byte
	// torn is set once something was unreadable or made no sense. Reads then give zeros.
	torn bool
}

func (v *view) reset() {
	clear(v.pages)
	v.torn = false
}

// require tears the view unless ok, and reports whether it is whole.
func (v *view) require(ok bool) bool {
	v.torn = v.torn || !ok
	return !v.torn
}

func (v *view) read(address uint64, buf []byte) []byte {
	for rest := buf; len(rest) > 0 && !v.torn; {
		base := address &^ (pageSize - 1)
		page := v.pages[base]
		if page == nil {
			page = new([pageSize]byte)
			if !v.require(v.mem.Read(base, page[:])) {
				break
			}
			v.pages[base] = page
		}
		n := copy(rest, page[address-base:])
		address, rest = address+uint64(n), rest[n:]
	}
	return buf
}

func (v *view) word(address uint64) uint64 {
	return binary.NativeEndian.Uint64(v.read(address, make([]byte, wordSize)))
}

func (v *view) int32(address uint64) int {
	return int(int32(binary.NativeEndian.Uint32(v.read(address, make([]byte, 4)))))
}

func (v *view) byte(address uint64) byte { return v.read(address, make([]byte, 1))[0] }
