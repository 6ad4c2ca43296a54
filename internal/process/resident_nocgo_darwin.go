//go:build !cgo

package process

// measuresMemory is false because only libproc, a C library, tells of another process's memory.
const measuresMemory = false

func resident(int) int64 { panic("pyhost: ChildEngine let a memory limit through") }
