package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost/internal/pyfind"
	"github.com/pyhost/pyhost/internal/pyinstall"
)

// examplePackages are for the examples and the tests. pandas brings numpy.
var examplePackages = map[string]func(context.Context, string, io.Writer) (string, error){
	"jinja2": pyinstall.Package, "pandas": pyinstall.NativePackage, "pytest": pyinstall.Package,
}

func newSetupCommand() *cobra.Command {
	var ifNeeded, examples bool
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Install Python 3.14 for pyhost to use",
		Long: `Install Python 3.14 and its shared library into pyhost's directory in your user
cache, with the first of micromamba, mamba, conda and uv that is on PATH. The
conda tools use conda-forge only.

pyhost uses this Python when it finds no other. Running setup again keeps a
working installation and replaces a broken one.`,
		Example: `  pyhost setup
  pyhost setup --if-needed
  pyhost setup --if-needed --examples`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := setUpPython(cmd, ifNeeded); err != nil || !examples {
				return err
			}
			for name, install := range examplePackages {
				if _, err := install(cmd.Context(), name, cmd.ErrOrStderr()); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&ifNeeded, "if-needed", false, "do nothing if a usable Python is already found")
	cmd.Flags().BoolVar(&examples, "examples", false, "also install jinja2, numpy, pandas and pytest, for the examples and tests, apart from any Python")
	return cmd
}

func setUpPython(cmd *cobra.Command, ifNeeded bool) error {
	if ifNeeded {
		if _, err := pyfind.Find(cmd.Context(), ""); err == nil {
			return nil
		}
	}
	installed, err := pyinstall.Install(cmd.Context(), cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	// Installing cannot mend a bad PYHOST_PYTHON or PYTHONHOME, and a user who
	// was sent here by one should not leave thinking that it has.
	used, err := pyfind.Find(cmd.Context(), "")
	if err != nil {
		return fmt.Errorf("%s is installed, but the environment keeps pyhost from using it: %w", installed.Executable, err)
	}
	report := fmt.Sprintf("Python %s is installed at %s\n", installed.Version, installed.Executable)
	if used.Executable != installed.Executable {
		report += fmt.Sprintf("pyhost will use %s, because %s comes first\n", used.Executable, used.Source)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), report)
	return err
}
