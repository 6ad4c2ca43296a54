package preconfig

import "strconv"

// Allocator is a PyMemAllocatorName. Any goroutine may use it.
type Allocator int

// The allocators. Those with Debug in their name add CPython's memory checks.
const (
	AllocatorNotSet Allocator = iota
	AllocatorDefault
	AllocatorDebug
	AllocatorMalloc
	AllocatorMallocDebug
	AllocatorPymalloc
	AllocatorPymallocDebug
	AllocatorMimalloc
	AllocatorMimallocDebug
)

// allocatorNames are the values of PYTHONMALLOC, from AllocatorDefault on.
var allocatorNames = []string{
	"default", "debug", "malloc", "malloc_debug", "pymalloc", "pymalloc_debug", "mimalloc", "mimalloc_debug",
}

func (a Allocator) valid() bool { return a >= AllocatorNotSet && a <= AllocatorMimallocDebug }

// String returns the name that PYTHONMALLOC has for a. Any goroutine may call it.
func (a Allocator) String() string {
	switch {
	case a == AllocatorNotSet:
		return "not set"
	case a.valid():
		return allocatorNames[a-AllocatorDefault]
	}
	return "Allocator(" + strconv.Itoa(int(a)) + ")"
}
