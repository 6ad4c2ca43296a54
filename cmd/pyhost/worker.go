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
PATH, or where ProcessConfig.Worker says.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return worker.Serve() },
	}
}
