package cpython

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

import (
	"sync/atomic"
	"time"
)

const trimEvery = 2 * time.Second

var lastTrim atomic.Int64

// trimHeap is for after an interpreter has ended. glibc keeps what that has freed in
// the arena of each thread, and as threads come and go the process would grow.
func trimHeap() {
	if last, now := lastTrim.Load(), time.Now().UnixNano(); now-last >= int64(trimEvery) && lastTrim.CompareAndSwap(last, now) {
		C.trim()
	}
}
