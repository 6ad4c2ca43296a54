package pyhost_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/pyhost/pyhost"
)

func ExampleInterpreterConfig_fs() {
	ctx := context.Background()
	rt, err := pyhost.Start(ctx, pyhost.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	var output strings.Builder
	_, err = rt.NewInterpreter(ctx, pyhost.InterpreterConfig{
		FS:     fstest.MapFS{"greet.py": {Data: []byte("print('hello from', __file__)")}},
		Stdout: &output,
		Setup:  "import greet",
	})
	fmt.Print(output.String(), err)
	// Output:
	// hello from /dev/null/fs/greet.py
	// <nil>
}
