package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/fuzzing"
)

// words returns a plain command line that means the same as o.
func (o *runOptions) words() []string {
	program := map[string][]string{"code": {"-c"}, "module": {"-m"}, "file": {"--"}}[o.kind]
	own := []string{fmt.Sprint("--interpreters=", o.interpreters), "--in=" + o.in, "--timeout=" + o.timeout.String(), "--python=" + o.python}
	return slices.Concat(own, o.pythonFlags, program, []string{o.target}, o.args)
}

func FuzzRunFlags(f *testing.F) {
	examples := fuzzing.CommandLines(
		"app.py -c x", "-uOO -W error -Xdev -m module --in main", "--interpreters 3 --in=process --timeout 1s -c pass a",
		"--python /usr/bin -Ibc pass -- b", "-- -c", "- a", "-W -c app.py", "--code=pass --help",
	)
	fuzzing.Run(f, 500, examples, func(t *testing.T, line []byte) {
		words := fuzzing.Words(line)
		o, err := parseRunOptions(words)
		if err != nil {
			return
		}
		require.Equal(t, words[len(words)-len(o.args):], o.args, "the program gets the last words as they are")
		plain, err := parseRunOptions(o.words())
		require.NoError(t, err)
		require.Equal(t, o, plain)

		more := []string{"--in", "nowhere", "-c"}
		longer, err := parseRunOptions(slices.Concat(words, more))
		require.NoError(t, err)
		o.args = slices.Concat(o.args, more)
		require.Equal(t, o, longer, "a flag after the program counted")
	})
}
