package main

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/internal/pyfind"
)

// consultDoctor also returns the executable that doctor started, if any.
func consultDoctor(t *testing.T, startErr error, args ...string) (out, started string, err error) {
	t.Helper()
	out, err = stdoutOfCommand(t, newDoctorCommand(func(_ context.Context, python string) error {
		started = python
		return startErr
	}), args...)
	return out, started, err
}

func TestDoctorExplainsEveryCandidate(t *testing.T) {
	dir := hidePythons(t)
	old := writeFakePython(t, dir+"/python3.14", "3.9.1")
	used := writeFakePython(t, dir+"/python3", "3.14.1")
	spare := writeFakePython(t, dir+"/python", "3.14.2")

	out, started, err := consultDoctor(t, nil)
	require.NoError(t, err)
	assert.Equal(t, used, started)
	for _, want := range []string{
		"rejected     PATH: " + old + " is Python 3.9.1",
		"used         PATH: " + used,
		"passed over  PATH: " + spare,
		"/fake/libpython3.14.so",
		"OK:",
	} {
		assert.Contains(t, out, want)
	}
}

func TestDoctorDoesNotLookPastABadChoice(t *testing.T) {
	dir := hidePythons(t)
	spare := writeFakePython(t, dir+"/python3", "3.14.1")

	out, started, err := consultDoctor(t, nil, "--python", dir+"/missing")
	require.ErrorIs(t, err, pyfind.ErrNotFound)
	require.ErrorContains(t, err, "--python: "+dir+"/missing")
	assert.Contains(t, out, "passed over  PATH: "+spare)
	assert.Empty(t, started)
}

func TestDoctorWithoutPython(t *testing.T) {
	hidePythons(t)
	_, started, err := consultDoctor(t, nil)
	require.ErrorIs(t, err, pyfind.ErrNotFound)
	require.ErrorContains(t, err, "Run `pyhost setup`")
	assert.Empty(t, started)
}

func TestDoctorReportsAFailureToStart(t *testing.T) {
	writeFakePython(t, hidePythons(t)+"/python3", "3.14.1")
	failure := errors.New("cannot load")
	out, _, err := consultDoctor(t, failure)
	require.ErrorIs(t, err, failure)
	assert.NotContains(t, out, "OK:")
}
