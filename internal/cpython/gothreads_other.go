//go:build cgo && !linux

package cpython

func takeOverThreads() bool { return false }
