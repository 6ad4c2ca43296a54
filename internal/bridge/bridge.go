// Package bridge joins package pyhost to cluster, pyprof and pydebug, so that it imports
// neither gRPC nor HTTP and exports nothing for them. Requests cross it encoded, and an
// exception as an engine.Raised. Any goroutine may use its values, but for a Cursor.
package bridge

import (
	"context"

	"github.com/pyhost/pyhost/engine"
)

// Package pyhost sets these when it is initialized.
var (
	// NewTarget returns the pyhost.Target for a Runner.
	NewTarget func(Runner) any
	// Serve returns the Pool for a *pyhost.Pool.
	Serve func(pool any) Pool
)

// Runner runs requests that have no Cargo.
type Runner interface {
	// Run returns the result. It may keep r.Data, or write to it.
	Run(ctx context.Context, r engine.Request) ([]byte, error)
	// Open is Run for a result that is to be iterated over.
	Open(ctx context.Context, r engine.Request) (Cursor, error)
}

// Cursor is an open stream. One goroutine uses it at a time.
type Cursor interface {
	// Step returns a list that has the next item, and is empty at the end.
	Step(ctx context.Context) ([]byte, error)
	// Close runs the generator's finally blocks, and waits for them until ctx ends.
	Close(ctx context.Context)
}

// Route says where in a pool a request runs. Its zero value means anywhere.
type Route struct {
	Key   string
	Keyed bool
	// Interpreter, unless it is 0, is the id of the only one that will do.
	Interpreter int64
	// Pending makes the request a pending call.
	Pending bool
}

// Pool is a pool as a node serves it.
type Pool interface {
	At(Route) Runner
	// Locate returns the id of the interpreter that a route leads to, and how many
	// calls that can have at once.
	Locate(ctx context.Context, route Route) (id int64, width int, err error)
	// Room is how many more calls could start at once, and negative if some wait.
	Room() int
}

// Mark is embedded, beside the result of NewTarget, by a type that stands for it.
type Mark struct{ runner Runner }

// MarkOf returns the Mark for a Runner.
func MarkOf(r Runner) Mark { return Mark{r} }

func (m Mark) marked() Runner { return m.runner }

// RunnerOf returns nil unless target has a Mark.
func RunnerOf(target any) Runner {
	if m, ok := target.(interface{ marked() Runner }); ok {
		return m.marked()
	}
	return nil
}
