//go:build !linux

package pymem

import "time"

func cpuClock(uint64) (used time.Duration, known bool) { return 0, false }
func asleep(uint64) bool                               { return false }
