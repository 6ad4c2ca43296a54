// Package fuzzing gives a fuzz target a short, seeded run in an ordinary go test,
// because Go's fuzzer takes no seed. Only tests import it.
package fuzzing

import (
	"flag"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var seed = flag.Int("fuzzing.seed", 1, "the seed of the mutated inputs")

// Run checks property with the examples, and then with n mutations of them or,
// under -fuzz, with what the fuzzer finds. Each input is a subtest that -run can name.
func Run(f *testing.F, n int, examples [][]byte, property func(t *testing.T, data []byte)) {
	for _, example := range examples {
		f.Add(example)
	}
	if flag.Lookup("test.fuzz").Value.String() == "" {
		inputs := mutations(examples)
		for i := range n {
			f.Add(inputs.Example(*seed*n + i))
		}
	}
	f.Fuzz(property)
}

func mutations(examples [][]byte) *rapid.Generator[[]byte] {
	anyByte := rapid.OneOf(rapid.Byte(), rapid.SampledFrom(slices.Concat(examples...)))
	return rapid.Custom(func(t *rapid.T) []byte {
		// Scattered, because rapid prefers small numbers.
		below := func(n int) int { return int(rapid.Uint64().Draw(t, "") * 0x9e3779b97f4a7c15 >> 32 % uint64(n)) }
		cut := func(b []byte) (from, to int) {
			from = below(len(b) + 1)
			return from, min(from+rapid.IntRange(0, 64).Draw(t, ""), len(b))
		}
		data := slices.Clone(examples[below(len(examples))])
		for range 1 + below(3) {
			from, to := cut(data)
			switch below(6) {
			case 0:
				data = slices.Delete(data, from, to)
			case 1:
				data = slices.Insert(data, from, anyByte.Draw(t, ""))
			case 2:
				other := examples[below(len(examples))]
				start, end := cut(other)
				data = slices.Replace(data, from, to, other[start:end]...)
			default: // most keep the length, so that what follows still parses
				copy(data[from:], []byte{anyByte.Draw(t, "")})
			}
		}
		return data
	})
}

// CommandLines returns examples for Words, from lines with spaces between their words.
func CommandLines(lines ...string) (examples [][]byte) {
	for _, line := range lines {
		examples = append(examples, []byte(strings.ReplaceAll(line, " ", "\x00")))
	}
	return examples
}

// Words splits an input at its NULs, which no word of a command line can hold.
func Words(data []byte) []string { return strings.Split(string(data), "\x00") }

// Allocated returns how many bytes the process allocates while fn runs.
func Allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
