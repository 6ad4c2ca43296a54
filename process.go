package pyhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/process"
	_ "github.com/pyhost/pyhost/internal/worker" // so that the program can be its own child
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
)

const defaultKillAfter = 2 * time.Second

// ProcessConfig configures the [Process] placement. It is a plain value, and its
// zero value works.
type ProcessConfig struct {
	// KillAfter is how long a call may go on after its context has ended, before
	// the child is killed. The default is 2 seconds.
	KillAfter time.Duration
	// MemoryLimit is how many bytes the child may have resident before it is
	// killed. The default is no limit.
	MemoryLimit int64
	// Worker is the pyhost command, to run as the child instead of this program.
	// A program without cgo needs it, and by default looks on $PATH.
	Worker string
}

func (rt *Runtime) childEngine(ctx context.Context, cfg InterpreterConfig) (engine.Engine, error) {
	p := cfg.Process
	switch {
	case cfg.Placement != Process && p != ProcessConfig{}:
		return nil, errors.New("pyhost: InterpreterConfig.Process is set, but the Placement is not Process")
	case cfg.Placement != Process:
		return nil, nil
	case cfg.SharedGIL:
		return nil, errors.New("pyhost: a child process cannot share a GIL")
	case p.KillAfter < 0 || p.MemoryLimit < 0:
		return nil, fmt.Errorf("pyhost: InterpreterConfig.Process is %+v; want nothing negative", p)
	}
	return rt.family.ChildEngine(ctx, process.Options{Worker: p.Worker, MemoryLimit: p.MemoryLimit, KillAfter: cmp.Or(p.KillAfter, defaultKillAfter)})
}

// childOf returns nil for an interpreter in this process.
func childOf(client *interpactor.Client) *process.Child {
	child, _ := client.Home().Native.(*process.Child)
	return child
}

func notInProcess(what string) error {
	return messages.NotRun(fmt.Errorf("pyhost: %s needs an interpreter in this process, not the Process placement: %w", what, errors.ErrUnsupported))
}
