package main

import (
	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost/internal/worker"
)

func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "worker",
		Short: "Be the child process of a program that was built without cgo",
		Long: `Be the child process of a program that was built without cgo.

The library runs this command itself, for the Process placement. It finds it on
PATH, or where ProcessConfig.Worker says. Started by hand it has no host to talk
to, and fails.`,
		Example: `  # The children of this command are workers:
  pyhost run --in process -c 'import os; print(os.getpid(), "serves", os.getppid())'`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return worker.Serve() },
	}
}
