// Dataframe runs numpy and pandas, which refuse a subinterpreter, in a pool of
// child processes.
//
//	make packages
//	go run ./examples/dataframe
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/pyhost/pyhost"
)

//go:embed sales.py
var code embed.FS

type summary struct {
	Best    string
	Weekly  pyhost.Array[float64]
	Medians map[string]float64
}

var shops = []string{"Harbour", "Market", "Station"}

// takings makes up a table with a row for each day and a column for each shop.
func takings(days int) pyhost.Array[float64] {
	table := pyhost.Array[float64]{Shape: []int{days, len(shops)}}
	for day := range days {
		table.Data = append(table.Data, 100, float64(10*day), float64(50+day%7*10))
	}
	return table
}

func run(ctx context.Context, out io.Writer) (err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(ctx)) }()

	// The directory is where `make packages` puts pandas, in case Python has none.
	packages := filepath.Join(cache, "pyhost", "packages", "pandas")
	cfg := pyhost.InterpreterConfig{FS: code, Setup: fmt.Sprintf("import sys; sys.path.append(%q + sys.abiflags); import sales", packages)}
	_, err = rt.NewInterpreter(ctx, cfg)
	if refusal, ok := errors.AsType[*pyhost.PlacementError](err); ok {
		_, _ = fmt.Fprintln(out, refusal)
		cfg.Placement = refusal.Placement
	} else if err != nil {
		return fmt.Errorf("%w; `make packages` installs numpy and pandas", err)
	}

	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{Size: 2, Interpreter: cfg})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close(ctx)) }()
	for _, days := range []int{14, 28} {
		s, err := pyhost.Call[summary](ctx, pool, "sales:summarize", shops, takings(days))
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintf(out, "%d days: %s leads with a median of %v; weekly %v starts %v\n",
			days, s.Best, s.Medians[s.Best], s.Weekly.Shape, s.Weekly.Data[:len(shops)])
	}
	return nil
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
