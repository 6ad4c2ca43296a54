package pyhost_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"

	"github.com/pyhost/pyhost"
)

func ExampleRuntime_AddAuditHook() {
	ctx := context.Background()
	rt, err := pyhost.New(ctx, pyhost.Config{}) // nothing has started
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close(ctx)

	err = rt.AddAuditHook(ctx, func(e pyhost.AuditEvent) error {
		return fmt.Errorf("%s %q: %w", e.Name, e.Args[0], fs.ErrPermission)
	}, "os.system", "subprocess.Popen")
	fmt.Println(err)

	err = rt.Advance(ctx, pyhost.Initialized)
	fmt.Println(err, rt.Phase())
	in, _ := rt.NewInterpreter(ctx, pyhost.InterpreterConfig{})
	fmt.Println(in.Exec(ctx, "import subprocess; subprocess.run('ls')"))
	// Output:
	// <nil>
	// <nil> initialized
	// PermissionError: subprocess.Popen "ls": permission denied
}
