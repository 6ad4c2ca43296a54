package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

func checkModuleNames(_ *cobra.Command, modules []string) error {
	moduleName := regexp.MustCompile(`^[\pL\pN\pM_]+(\.[\pL\pN\pM_]+)*$`) // here, so that no other command pays for it
	for _, module := range modules {
		if !moduleName.MatchString(module) {
			return fmt.Errorf("%q is not a module's name; write it as after import, such as numpy or lxml.etree", module)
		}
	}
	return nil
}

// examineModules reports where each module loads, and fails if one loads nowhere.
func examineModules(ctx context.Context, out io.Writer, python string, modules []string, limit time.Duration) error {
	var nowhere []string
	for _, module := range modules {
		report, loads, err := examine(ctx, python, module, limit)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "\n%s\n%s", module, report); err != nil {
			return err
		}
		if !loads {
			nowhere = append(nowhere, module)
		}
	}
	if nowhere != nil {
		return fmt.Errorf("no placement loads %s", strings.Join(nowhere, ", "))
	}
	return nil
}

func examine(ctx context.Context, python, module string, limit time.Duration) (report string, loads bool, err error) {
	var advice string
	missing := true
	for _, at := range sites {
		found, err := tryInChild(ctx, python, at, module, limit)
		if err != nil {
			return "", false, err
		}
		missing = missing && found.Missing
		verdict := "no: " + found.Problem
		if found.Problem == "" {
			verdict, advice = "loads", cmp.Or(advice, at.advice)
		}
		report += fmt.Sprintf("  %-15s %s\n", at.name, verdict)
	}
	if missing {
		return "  Not found. Install it for this Python, or put its directory on PYTHONPATH.\n", false, nil
	}
	return report + "  " + cmp.Or(advice, "It loads nowhere.") + "\n", advice != "", nil
}
