package main

import (
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Example() {
	main()
	// Output:
	// 0 | def collatz(n):
	// 1 |     if n < 1:
	// 0 |         raise ValueError(n)
	// 9 |     while n > 1:
	// 8 |         n = 3 * n + 1 if n % 2 else n // 2
	// 1 |     return n
}
