package pyhost_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/pyhost/pyhost"
)

func ExamplePool() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close(ctx)

	pool, err := rt.NewPool(ctx, pyhost.PoolConfig{
		Size:        4,
		MaxAge:      time.Hour,
		Interpreter: pyhost.InterpreterConfig{Setup: "def scale(x): return 2 * x"},
	})
	if err != nil {
		log.Panic(err)
	}
	defer pool.Close(ctx)
	n, err := pyhost.Call[int](ctx, pool, "scale", 21)
	fmt.Println(n, err)

	fmt.Println(pool.Reload(ctx, pyhost.InterpreterConfig{Setup: "1 / 0"}))
	fmt.Println(pool.Reload(ctx, pyhost.InterpreterConfig{Setup: "def scale(x): return 10 * x"}))

	for n, err := range pyhost.Map[int](ctx, pool, "scale", slices.Values([]int{1, 2, 3})) {
		fmt.Println(n, err)
	}

	lease, err := pool.Lease(ctx)
	if err != nil {
		log.Panic(err)
	}
	defer lease.Release()
	if err := lease.Exec(ctx, "total = scale(4)"); err != nil {
		log.Panic(err)
	}
	total, err := pyhost.Eval[int](ctx, lease, "total + 2")
	fmt.Println(total, err)
	// Output:
	// 42 <nil>
	// pyhost: setup: ZeroDivisionError: division by zero
	// <nil>
	// 10 <nil>
	// 20 <nil>
	// 30 <nil>
	// 42 <nil>
}
