package actors

import "sync/atomic"

// Once is sync.OnceFunc, except that later calls do not wait for the first. A
// function that sends runs inline actors, and one of those may call it again.
func Once(fn func()) func() {
	var called atomic.Bool
	return func() {
		if !called.Swap(true) {
			fn()
		}
	}
}
