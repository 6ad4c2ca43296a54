//go:build cgo && !linux

package cpython

// #include "glue.h"
import "C"

func takeOverThreads() bool { return false }

func keepCallbacksHome(*C.PyObject) {}

func watchChild(int) (fd int, ok bool) { return 0, false }
