// Package callback is a Go function for Python, written by hand against the C API.
package callback

// int baseline_install(void);
import "C"

//export baselineAdd
func baselineAdd(a, b C.long) C.long { return a + b }

// Install defines by_hand(a, b) in __main__. It drops the GIL while Go adds. The
// goroutine must be attached.
func Install() {
	if C.baseline_install() == 0 {
		panic("baseline: cannot define by_hand")
	}
}
