//go:build amd64 || arm64

package codec

import "unsafe"

// mayBeOnStack reports whether p is within the calling goroutine's stack. Its
// bounds are the first two words of the goroutine, where cgo relies on them too.
//
//go:noescape
func mayBeOnStack(p unsafe.Pointer) bool
