package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/cpython"
	"github.com/pyhost/pyhost/internal/wire"
)

// command starts this very program unless it cannot be a child: it has no cgo, or it is a library.
func command(worker string) (*exec.Cmd, error) {
	info, _ := debug.ReadBuildInfo()
	library := info != nil && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-buildmode" && s.Value != "exe" && s.Value != "pie"
	})
	if worker == "" && cpython.Available && !library {
		path, err := ownProgram()
		if err != nil {
			return nil, fmt.Errorf("pyhost: this program cannot find its own file, to be its own child; set ProcessConfig.Worker: %w", err)
		}
		cmd := &exec.Cmd{Path: path, Args: []string{os.Args[0]}}
		cmd.Env = append(cmd.Environ(), wire.Variable+"=1")
		return cmd, nil
	}
	if worker == "" {
		worker = "pyhost"
	}
	cmd := exec.Command(worker, "worker") //nolint:noctx // it outlives any context
	if cmd.Err != nil {
		return nil, fmt.Errorf("pyhost: a child process needs the pyhost command, on PATH or in ProcessConfig.Worker: %w", cmd.Err)
	}
	return cmd, nil
}

func (f *Family) spawn(opts Options, b engine.Breaker) (*Child, error) {
	cmd, err := command(opts.Worker)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, apart()
	var ours []int // the link, and where a crash is reported
	for err == nil && len(ours) < 2 {
		var mine, theirs int
		if mine, theirs, err = wire.Pair(); err == nil {
			inherited := os.NewFile(uintptr(theirs), "inherited")
			defer func() { _ = inherited.Close() }() // the child has its copy
			ours, cmd.ExtraFiles = append(ours, mine), append(cmd.ExtraFiles, inherited)
		}
	}
	c := &Child{
		family: f, id: firstID + int64(lastNumber.Add(1)), opts: opts, cmd: cmd,
		lock: make(chan struct{}, 1), inspecting: make(chan struct{}, 1), gone: make(chan struct{}),
	}
	if err == nil {
		c.link, err = wire.NewLink(ours[0])
		ours = ours[1:]
	}
	if err == nil {
		if err = cmd.Start(); err != nil {
			c.link.Close()
		}
	}
	if err != nil {
		for _, fd := range ours {
			_ = syscall.Close(fd) // it was never used
		}
		return nil, fmt.Errorf("pyhost: starting a child process: %w", err)
	}
	var die context.CancelCauseFunc
	c.life, die = context.WithCancelCause(context.Background())
	c.stopping, c.stop = context.WithCancel(c.life)
	c.first = c.newThread(b)
	c.link.Plug(f.System)
	f.join(c)
	go c.supervise(os.NewFile(uintptr(ours[0]), "crash report"), die)
	return c, nil
}
