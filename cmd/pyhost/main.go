// Command pyhost runs Python programs in pyhost's interpreters, load-tests their
// pending calls, serves pools to a cluster, and installs and checks the Python that
// the library needs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost"
)

// exitStatus is the error of a command that has said all there is to say.
type exitStatus int

const (
	usageError  exitStatus = 2
	flushFailed exitStatus = 120 // as from Python
	timedOut    exitStatus = 124 // as from timeout(1)
	interrupted exitStatus = -2  // run.py's INTERRUPTED; a negative status is death by that signal
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	err := newRootCommand().Execute()
	status, ok := errors.AsType[exitStatus](err)
	if err != nil && !ok {
		status = 1
		complain(err)
	}
	if sig := syscall.Signal(-status); sig > 0 {
		// Like Python, die of the signal, so that a shell loop stops too.
		signal.Reset(sig)
		_ = syscall.Kill(os.Getpid(), sig)
		time.Sleep(time.Second)
		status = 128 + exitStatus(sig)
	}
	os.Exit(int(status))
}

func complain(err error) {
	fmt.Fprintln(os.Stderr, "pyhost:", strings.TrimPrefix(err.Error(), "pyhost: "))
}

// usage reports a wrong command line, unless err is nil.
func usage(err error) error {
	if err == nil {
		return nil
	}
	complain(fmt.Errorf("%w; see --help", err))
	return usageError
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pyhost",
		Short: "Host CPython 3.14 in concurrent subinterpreters",
		Long: `Run Python programs in CPython 3.14 interpreters that have a GIL each, serve pools
of them, and install and check the Python that the Go library of the same name uses.`,
		Example: `  pyhost setup --if-needed
  pyhost doctor
  pyhost run --interpreters 4 script.py
  pyhost help run`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usage(err) })
	root.AddCommand(
		newRunCommand(), cancelOnInterrupt(newLoadCommand()), newPreconfigCommand(),
		cancelOnInterrupt(newSetupCommand()), newDoctorCommand(tryPython), newTryImportCommand(),
		newNodeCommand(), newCertsCommand(), newWorkerCommand(),
	)
	for _, cmd := range root.Commands() {
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error { return usage(check(cmd, args)) }
		}
	}
	return root
}

// version is "(devel)" for a build that knows neither its module's version nor its commit.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// cancelOnInterrupt lets cmd clean up after Ctrl-C.
func cancelOnInterrupt(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt)
		defer stop()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}

// tryPython imports a C extension in a subinterpreter of the given Python.
func tryPython(ctx context.Context, python string) error {
	rt, err := pyhost.Start(ctx, pyhost.Config{Python: python})
	if err != nil {
		return err
	}
	_, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Setup: "import math"})
	return errors.Join(err, rt.Close(ctx))
}
