//go:build !cgo

package pymem

import "time"

// Without cgo the process has no CPython, and so no thread to ask about.

func cpuClock(uint64) (used time.Duration, known bool) { return 0, false }
func asleep(uint64) bool                               { return false }
