package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost/internal/pyfind"
)

// newDoctorCommand takes the function that tries out the Python it finds.
func newDoctorCommand(start func(ctx context.Context, python string) error) *cobra.Command {
	var explicit string
	var limit time.Duration
	cmd := &cobra.Command{
		Use:   "doctor [MODULE...]",
		Short: "Show which Python pyhost uses, and where modules load",
		Long: `Show which Python pyhost uses and why each other one was rejected or passed
over, then load it and run code in a subinterpreter.

The order is --python, PYHOST_PYTHON, the active venv, the active conda
environment, PATH (python3.14, python3, python), and what "pyhost setup"
installed. If --python or PYHOST_PYTHON names an unusable Python, no other is
used. The exit status is non-zero unless Python ran.

Each MODULE is then imported in a subinterpreter, in a child process, in the main
interpreter and under a shared GIL. Every try has a process of its own, so a
crash or a hang is a finding. The report says what to configure, and the exit
status is non-zero if a module loads nowhere.`,
		Example: `  pyhost doctor
  pyhost doctor --python .venv
  pyhost doctor numpy lxml.etree
  PYTHONPATH=src pyhost doctor --timeout 5m myapp`,
		Args: checkModuleNames,
		RunE: func(cmd *cobra.Command, modules []string) error {
			if limit <= 0 {
				return usage(fmt.Errorf("--timeout is %v; want more than 0", limit))
			}
			ctx, out := cmd.Context(), cmd.OutOrStdout()
			candidates := slices.Collect(pyfind.Candidates(ctx, explicit))
			for i := range candidates {
				if candidates[i].Source == pyfind.SourceExplicit {
					candidates[i].Source = "--python"
				}
			}
			python, findErr := pyfind.Choose(ctx, slices.Values(candidates))
			// Printed before the library is loaded, in case loading it crashes.
			if _, err := fmt.Fprint(out, describeCandidates(candidates)); err != nil {
				return err
			}
			if findErr != nil {
				return findErr
			}
			if _, err := fmt.Fprint(out, describePython(python)); err != nil {
				return err
			}
			if err := start(ctx, python.Executable); err != nil {
				return fmt.Errorf("%s was found but did not run: %w", python.Executable, err)
			}
			if _, err := fmt.Fprintln(out, "\nOK: the library loads and runs code in a subinterpreter."); err != nil {
				return err
			}
			return examineModules(ctx, out, python.Executable, modules, limit)
		},
	}
	cmd.Flags().StringVar(&explicit, "python", "", "check the executable, command or venv at `PATH`, as Config.Python would")
	cmd.Flags().DurationVar(&limit, "timeout", time.Minute, "how long one try at a module may take")
	return cmd
}

func describeCandidates(candidates []pyfind.Candidate) string {
	var b strings.Builder
	b.WriteString("Candidates, in order:\n")
	decider := slices.IndexFunc(candidates, func(c pyfind.Candidate) bool { return c.Err == nil || c.Required })
	for i, c := range candidates {
		switch {
		case c.Err != nil:
			fmt.Fprintf(&b, "  rejected     %s: %v\n", c.Source, c.Err)
		case i == decider:
			fmt.Fprintf(&b, "  used         %s: %s\n", c.Source, c.Python.Executable)
		default:
			fmt.Fprintf(&b, "  passed over  %s: %s is usable, but an earlier choice from %s takes precedence\n",
				c.Source, c.Python.Executable, candidates[decider].Source)
		}
	}
	return b.String()
}

func describePython(p pyfind.Python) string {
	return fmt.Sprintf(`
Python %s
  executable   %s
  library      %s
  prefix       %s
  base prefix  %s
`, p.Version, p.Executable, p.Library, p.Prefix, p.BasePrefix)
}
