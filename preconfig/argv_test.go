package preconfig

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pyhost/pyhost/internal/fuzzing"
)

// OddCommandLines is exported for the comparison with CPython.
var OddCommandLines = fuzzing.CommandLines(
	"", "-bEI", "-X", "-Xdev -X utf8=0 app.py -I", "-W -E -I", "-c -E", "-b- -I", "--Isolated",
	"--check-hash-based-pycs", "-b-check-hash-based-pycs -E -I", "-\xffE  -I", "-X=\xc3 -- -E",
	"--help-env --version -Xutf8 -X utf8=2", "-sX dev=0 -m -I",
)

func FuzzScan(f *testing.F) {
	fuzzing.Run(f, 2000, OddCommandLines, func(t *testing.T, line []byte) {
		words := fuzzing.Words(line)
		scanAfter := func(first ...string) options { return scan(slices.Concat(first, words)) }
		got := scanAfter("python")

		assert.Equal(t, got, scanAfter("-EIXdev"), "the program's name counted")
		assert.Equal(t, got, scanAfter("python", "-bW", "-I", "--check-hash-based-pycs", "-E"), "a value counted as an option")
		for _, end := range []string{"-c", "-m", "-", "--", "app.py"} {
			assert.Zero(t, scanAfter("python", end), "the scan went past %s", end)
		}
		for _, option := range got.x {
			assert.True(t, slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix(word, option) }),
				"-X %q is not the end of a word", option)
		}
		head := scan(append([]string{"python"}, words[:len(words)-1]...))
		assert.True(t, (got.isolate || !head.isolate) && (got.ignoreEnvironment || !head.ignoreEnvironment) &&
			len(got.x) >= len(head.x) && slices.Equal(head.x, got.x[:len(head.x)]), "the last word undid an earlier one")
	})
}
