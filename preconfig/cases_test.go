package preconfig_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/preconfig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// setting is everything that a pre-configuration depends on, but for the locale.
type setting struct {
	Init    preconfig.Initializer
	Set     map[string]int
	Env     map[string]string
	Argv    []string
	Globals preconfig.Globals
}

func (s setting) resolve(t *testing.T, locale preconfig.Locale) (preconfig.Result, error) {
	config, ok := s.Init.Config()
	require.True(t, ok, s.Init)
	for name, value := range s.Set {
		require.NoError(t, config.Set(name, value))
	}
	getenv := func(name string) string { return s.Env[name] }
	return config.Resolve(preconfig.Input{Argv: s.Argv, Getenv: getenv, Locale: locale, Globals: s.Globals})
}

func values(r preconfig.Result) map[string]int {
	values := map[string]int{}
	for f := range r.Fields() {
		values[f.Name] = f.Value
	}
	return values
}

// fakeLocale is a C library in the locale current. Installed maps the names that it
// accepts to those that it reports.
type fakeLocale struct {
	current   string
	installed map[string]string
}

func (l fakeLocale) Current() string { return l.current }

func (l fakeLocale) Lookup(name string) (string, bool) {
	resolved, ok := l.installed[name]
	return resolved, ok
}

// glibc is the system on which the cases were recorded.
var glibc = fakeLocale{"C", map[string]string{"C": "C", "POSIX": "C", "C.UTF-8": "C.UTF-8"}}

func TestRecordedCases(t *testing.T) {
	data, err := os.ReadFile("testdata/cases.jsonl")
	require.NoError(t, err)
	count := 0
	for line := range bytes.Lines(data) {
		count++
		var c struct {
			setting
			Want  map[string]int
			Error string
		}
		require.NoError(t, json.Unmarshal(line, &c))
		result, err := c.resolve(t, glibc)
		if c.Error != "" {
			assert.ErrorContains(t, err, c.Error, "%s", line)
		} else if assert.NoError(t, err, "%s", line) {
			assert.Equal(t, c.Want, values(result), "%s", line)
		}
	}
	assert.Equal(t, 900, count)
}
