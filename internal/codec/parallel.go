package codec

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// One core can use neither all of the memory's speed nor all of the kernel's for
// fresh pages. So megabytes are moved in chunks, by up to maxHands goroutines.
const (
	chunkSize = 128 << 10
	// chunksPerHand is the work that repays waking a core.
	chunksPerHand = 8
	maxHands      = 4
)

// eachChunk calls do for 0 to n-1. It waits for no goroutine that has yet to
// start, so it loses nothing when no core is free.
func eachChunk(n int, do func(i int)) {
	var next atomic.Int64
	var done sync.WaitGroup
	done.Add(n)
	work := func() {
		for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
			do(i - 1)
			done.Done()
		}
	}
	for range min(n/chunksPerHand, runtime.GOMAXPROCS(0), maxHands) - 1 {
		go work()
	}
	work()
	done.Wait()
}

// appendBulk is append for what may be megabytes.
func appendBulk(buf, bulk []byte) []byte {
	if len(bulk) < 2*chunksPerHand*chunkSize || len(bulk) > cap(buf)-len(buf) {
		return append(buf, bulk...)
	}
	to := buf[len(buf) : len(buf)+len(bulk)]
	eachChunk((len(bulk)+chunkSize-1)/chunkSize, func(i int) {
		copy(to[i*chunkSize:], bulk[i*chunkSize:min((i+1)*chunkSize, len(bulk))])
	})
	return buf[:len(buf)+len(bulk)]
}

// uncleared returns an empty buffer of at least size, which is not 0. Unlike make,
// a Builder does not write all of it first.
func uncleared(size int) []byte {
	var b strings.Builder
	b.Grow(size)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), b.Cap())[:0]
}

// bytesOf returns memory that must not be written.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
