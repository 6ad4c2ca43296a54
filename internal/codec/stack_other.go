//go:build !amd64 && !arm64

package codec

import "unsafe"

func mayBeOnStack(unsafe.Pointer) bool { return true }
