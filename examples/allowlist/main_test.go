package main

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// import good: <nil>
	// import bad: PermissionError: bad.py is not listed: permission denied
	// import sourceless: PermissionError: sourceless.pyc is not listed: permission denied
	// approved <nil>
}
