package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyhost/pyhost"
)

// site is somewhere that a module may load.
type site struct {
	name   string
	config pyhost.InterpreterConfig
	advice string
}

// sites is in order of preference. A shared GIL is last: an extension is allowed
// there unless it says no, so loading proves little.
var sites = []site{
	{"subinterpreter", pyhost.InterpreterConfig{}, "Nothing to configure."},
	{"process", pyhost.InterpreterConfig{Placement: pyhost.Process}, "Set Placement: pyhost.Process."},
	{"main", pyhost.InterpreterConfig{Placement: pyhost.Main}, "Set Placement: pyhost.Main."},
	{"shared GIL", pyhost.InterpreterConfig{SharedGIL: true}, "Set SharedGIL: true."},
}

// finding is how an import went. It is zero if the module loads.
type finding struct {
	Problem string
	Missing bool // the module itself was not found
}

// tryInChild runs the try-import command, so that a crash or a hang is a finding.
func tryInChild(ctx context.Context, python string, at site, module string, limit time.Duration) (finding, error) {
	self, err := os.Executable()
	if err != nil {
		return finding{}, err
	}
	// A file, because the module may print, or leave a process that holds a pipe open.
	report, err := os.CreateTemp("", "pyhost-doctor")
	if err != nil {
		return finding{}, err
	}
	defer func() { _ = report.Close() }() // it has been read
	if err := os.Remove(report.Name()); err != nil {
		return finding{}, err
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(bounded, self, "try-import", "--", python, at.name, module)
	cmd.ExtraFiles = []*os.File{report}
	ended := cmd.Run()
	var found finding
	unreported := json.NewDecoder(io.NewSectionReader(report, 0, 1<<20)).Decode(&found)
	switch {
	case ctx.Err() != nil || (cmd.ProcessState == nil && bounded.Err() == nil):
		return found, cmp.Or(ctx.Err(), ended)
	case found.Problem != "" || (ended == nil && unreported == nil):
		return found, nil
	case bounded.Err() != nil:
		return finding{Problem: fmt.Sprintf("hangs: no answer within %v", limit)}, nil
	case unreported == nil:
		return finding{Problem: fmt.Sprintf("loads, but closing ends the host (%v)", cmd.ProcessState)}, nil
	default:
		return finding{Problem: fmt.Sprintf("ends the host (%v)", cmd.ProcessState)}, nil
	}
}

func newTryImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "try-import PYTHON SITE MODULE",
		Short:  "Import a module for doctor, and report on descriptor 3",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, at := range sites {
				if at.name == args[1] {
					return tryImport(cmd.Context(), args[0], at.config, args[2], os.NewFile(3, "the report"))
				}
			}
			return fmt.Errorf("%q is no site", args[1])
		},
	}
}

func tryImport(ctx context.Context, python string, cfg pyhost.InterpreterConfig, module string, report io.Writer) error {
	rt, err := pyhost.Start(ctx, pyhost.Config{Python: python})
	if err != nil {
		return json.NewEncoder(report).Encode(diagnose(err, module))
	}
	err = importAnew(ctx, rt, cfg, module)
	if err == nil && cfg.Placement == pyhost.Subinterpreter { // some accept the first alone
		err = importAnew(ctx, rt, cfg, module)
	}
	return errors.Join(json.NewEncoder(report).Encode(diagnose(err, module)), rt.Close(ctx))
}

func importAnew(ctx context.Context, rt *pyhost.Runtime, cfg pyhost.InterpreterConfig, module string) error {
	in, err := rt.NewInterpreter(ctx, cfg)
	if err == nil {
		_, err = pyhost.Call[*pyhost.Object](ctx, in, "importlib:import_module", module)
	}
	return err
}

func diagnose(err error, module string) finding {
	if err == nil {
		return finding{}
	}
	if refusal, ok := errors.AsType[*pyhost.PlacementError](err); ok {
		reason, _, _ := strings.Cut(refusal.Error(), ";") // the advice comes once, at the end
		err = errors.New(reason)
	}
	line, _, _ := strings.Cut(strings.Join(strings.Fields(err.Error()), " "), " Fatal Python error") // a stack follows
	found := finding{Problem: fmt.Sprintf("%.200s", strings.TrimPrefix(line, "pyhost: "))}
	if raised, ok := errors.AsType[*pyhost.Error](err); ok && raised.Type == "ModuleNotFoundError" {
		_, name, _ := strings.Cut(raised.Message, "'")
		name, _, _ = strings.Cut(name, "'")
		found.Missing = strings.HasPrefix(module+".", name+".")
	}
	return found
}
