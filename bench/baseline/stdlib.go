package baseline

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"time"
)

//go:embed stdlib.py
var stdlibSource string

// Stdlib times work, a function of stdlib.py, in a plain Python process, in
// nanoseconds for each operation. Any goroutine may call it.
func Stdlib(ctx context.Context, python, work string, d time.Duration) (wall, cpu float64, err error) {
	out, err := exec.CommandContext(ctx, python, "-c", stdlibSource, work, fmt.Sprint(d.Seconds())).Output()
	if err == nil {
		_, err = fmt.Sscan(string(out), &wall, &cpu)
	}
	return wall * 1e9, cpu * 1e9, err
}
