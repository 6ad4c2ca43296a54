package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pyhost/pyhost"
	"github.com/pyhost/pyhost/pyprof"
)

// createProfile comes before anything runs, so a bad path wastes no run, and os.chdir
// cannot move the file. It returns nil if no profile is wanted.
func createProfile(path string) (*os.File, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, fmt.Errorf("--profile: %w", err)
	}
	return file, nil
}

func startProfile(ctx context.Context, rt *pyhost.Runtime, file *os.File) (finish func() error, err error) {
	if file == nil {
		return func() error { return nil }, nil
	}
	profiler, err := pyprof.Start(ctx, rt, pyprof.Config{})
	return func() error { return errors.Join(profiler.Stop(file), file.Close()) }, err
}
