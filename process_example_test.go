package pyhost_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/pyhost/pyhost"
)

func ExampleCrashError() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer rt.Close(ctx)

	in, err := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{Placement: pyhost.Process})
	if err != nil {
		log.Panic(err)
	}
	defer in.Close(ctx)
	err = in.Exec(ctx, "import ctypes; ctypes.string_at(0)")
	if crash, ok := errors.AsType[*pyhost.CrashError](err); ok {
		fmt.Println(crash.Signal) // and crash.Stack has the Python stack
	}
	// Output: segmentation fault
}
