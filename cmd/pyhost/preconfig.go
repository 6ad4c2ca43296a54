package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost/preconfig"
)

func newPreconfigCommand() *cobra.Command {
	var (
		initializer string
		assignments []string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "preconfig [--init python|isolated|compat] [--set FIELD=N]... [--json] -- ARGV...",
		Short: "Show the pre-configuration that Python would choose, and why",
		Long: `Show the allocator, locale and encoding that CPython 3.14 would choose for a
command line in this environment, and what decided each. It needs no Python.

ARGV starts with the program's name. FIELD is a name in the output, and a
negative N leaves it undecided.

The exit status is 1 if Python would refuse a setting, and 2 for bad flags.`,
		Example: `  pyhost preconfig -- python -X dev script.py
  LC_ALL=C PYTHONUTF8=0 pyhost preconfig -- python -E
  pyhost preconfig --init isolated --set configure_locale=1 --set utf8_mode=-1 --json`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, argv []string) error {
			config, err := preconfigFromFlags(initializer, assignments)
			if err != nil {
				return usage(err)
			}
			if len(argv) > 0 && strings.HasPrefix(argv[0], "-") {
				complain(fmt.Errorf("%q is taken as the program's name; put python before it to make it an option", argv[0]))
			}
			result, err := config.Resolve(preconfig.Input{Argv: argv})
			if err != nil {
				return err
			}
			if asJSON {
				return writePreconfigJSON(cmd.OutOrStdout(), result)
			}
			return writePreconfigTable(cmd.OutOrStdout(), result)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.SetInterspersed(false)
	f.StringVar(&initializer, "init", string(preconfig.InitPython), "start from the defaults of `NAME`: python, isolated or compat")
	f.StringArrayVar(&assignments, "set", nil, "then assign `FIELD=N`; may be repeated")
	f.BoolVar(&asJSON, "json", false, "print JSON instead of a table")
	return cmd
}

func preconfigFromFlags(initializer string, assignments []string) (preconfig.Config, error) {
	config, ok := preconfig.Initializer(initializer).Config()
	if !ok {
		return config, fmt.Errorf("--init is %q; want python, isolated or compat", initializer)
	}
	for _, assignment := range assignments {
		name, number, _ := strings.Cut(assignment, "=")
		value, err := strconv.Atoi(number)
		if err != nil {
			return config, fmt.Errorf("--set is %q; want FIELD=N, where N is an integer", assignment)
		}
		if err := config.Set(name, value); err != nil {
			return config, fmt.Errorf("--set: %w", err)
		}
	}
	return config, nil
}

func writePreconfigJSON(w io.Writer, result preconfig.Result) error {
	reasons := map[string]preconfig.Reason{"lc_ctype": result.LCCTypeReason}
	object := map[string]any{"lc_ctype": result.LCCType, "reasons": reasons}
	for f := range result.Fields() {
		object[f.Name], reasons[f.Name] = f.Value, f.Reason
	}
	if result.Warning != "" {
		object["warning"] = result.Warning
	}
	return json.NewEncoder(w).Encode(object)
}

func writePreconfigTable(w io.Writer, result preconfig.Result) error {
	var b strings.Builder
	b.WriteString("FIELD\tVALUE\tDECIDED BY\n")
	for f := range result.Fields() {
		value := strconv.Itoa(f.Value)
		if f.Name == "allocator" {
			value += " (" + result.Allocator.String() + ")"
		}
		fmt.Fprintf(&b, "%s\t%s\t%s\n", f.Name, value, f.Reason)
	}
	fmt.Fprintf(&b, "LC_CTYPE\t%s\t%s\n", result.LCCType, result.LCCTypeReason)
	if result.Warning != "" {
		fmt.Fprintf(&b, "\nPython would warn:\n%s\n", result.Warning)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, b.String()); err != nil {
		return err
	}
	return table.Flush()
}
