package pymem

/*
#cgo noescape copy_own
#cgo nocallback copy_own
#include <mach/mach.h>

static int copy_own(uint64_t from, void *to, size_t size) {
	vm_size_t copied = 0;
	return vm_read_overwrite(mach_task_self(), from, size, (vm_address_t)to, &copied) == KERN_SUCCESS && copied == size;
}
*/
import "C"

import "unsafe"

// Self is this process's Memory. The kernel copies it, so a wild address is a
// failed call, whoever handles SIGSEGV.
type Self struct{}

// OpenSelf returns a Self, which is to be closed.
func OpenSelf() (Self, error) { return Self{}, nil }

// Close has nothing to release.
func (Self) Close() error { return nil }

// Read implements Memory.
func (Self) Read(address uint64, buf []byte) bool {
	return C.copy_own(C.uint64_t(address), unsafe.Pointer(&buf[0]), C.size_t(len(buf))) != 0
}

// gather fills buf with scattered words.
func (s Self) gather(words []span, buf []byte) bool {
	for i, word := range words {
		if !s.Read(word.address, buf[i*wordSize:][:wordSize]) {
			return false
		}
	}
	return true
}
