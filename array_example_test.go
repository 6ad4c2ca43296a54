package pyhost_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pyhost/pyhost"
)

func ExampleArray() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close(ctx)
	cache, _ := os.UserCacheDir() // `make packages` puts numpy there, in case Python has none
	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
		Placement: pyhost.Process,
		Setup:     fmt.Sprintf("import sys; sys.path.append(%q + sys.abiflags)", cache+"/pyhost/packages/pandas"),
	})
	if err != nil {
		log.Panic(err)
	}

	table := pyhost.Array[float64]{Shape: []int{2, 3}, Data: []float64{1, 2, 3, 4, 5, 6}}
	turned, err := pyhost.Call[pyhost.Array[float64]](ctx, in, "numpy:transpose", table)
	fmt.Println(turned.Shape, turned.Data, err)
	// Output: [3 2] [1 4 2 5 3 6] <nil>
}
