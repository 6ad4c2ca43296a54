//go:build linux

// Package soak checks that long use costs nothing that lasts. `make test` runs
// it briefly, and `make soak` at full length.
package soak

import (
	"flag"
	"log/slog"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost"
)

var (
	length       = flag.Duration("soak.for", 4*time.Second, "how long the mixed load runs")
	cycles       = flag.Int("soak.cycles", 12, "how many interpreters are created and closed")
	interpreters = flag.Int("soak.interpreters", 30, "how many interpreters live at once")
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T) *pyhost.Runtime {
	rt, err := pyhost.Start(t.Context(), pyhost.Config{Logger: slog.New(slog.DiscardHandler)}) // each kill is logged
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, rt.Close(background)) })
	return rt
}

// usage is what the process has of each resource.
type usage map[string]int

const resident = "resident KiB"

func processUsage(t *testing.T) usage {
	debug.FreeOSMemory()
	self, err := procfs.Self()
	require.NoError(t, err)
	stat, err := self.Stat()
	require.NoError(t, err)
	descriptors, err := self.FileDescriptorsLen()
	require.NoError(t, err)
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	return usage{
		resident: stat.ResidentMemory() >> 10, "Go heap objects": int(heap.HeapObjects),
		"goroutines": runtime.NumGoroutine(), "OS threads": stat.NumThreads, "descriptors": descriptors,
	}
}
