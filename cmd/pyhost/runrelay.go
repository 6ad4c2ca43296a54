package main

import (
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	// fromTerminal are the signals that a terminal sends to a program and all that it has started.
	fromTerminal = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT}
	relayed      = append([]os.Signal{syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM}, fromTerminal...)
)

// relaySignals passes this process's signals on to children, which have sessions of their own.
func relaySignals(children []*os.Process) (stop func()) {
	received := make(chan os.Signal, len(relayed))
	for _, sig := range relayed {
		if !signal.Ignored(sig) {
			signal.Notify(received, sig)
		}
	}
	var relay sync.WaitGroup
	relay.Go(func() {
		for sig := range received {
			pass(sig.(syscall.Signal), children)
		}
	})
	return func() {
		signal.Stop(received)
		close(received)
		relay.Wait()
	}
}

func pass(sig syscall.Signal, children []*os.Process) {
	toGroup := sig == syscall.SIGCONT || (slices.Contains(fromTerminal, os.Signal(sig)) && inForeground())
	if sig == syscall.SIGTSTP { // which does not stop a session's leader
		sig = syscall.SIGSTOP
		defer func() { _ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) }()
	}
	for _, child := range children { // one that has ended needs no signal
		if !toGroup {
			_ = child.Signal(sig)
		} else if child.Signal(syscall.Signal(0)) == nil { // so its id is not another's by now
			_ = syscall.Kill(-child.Pid, sig)
		}
	}
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(terminal) }() // it was not written to
	group, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
