package cpython

// #include "glue.h"
import "C"

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// globalsRules take turns at the C library's environment, locale and user lists. A change frees
// memory that a reader may be using, and one GIL no longer keeps the two apart.
var globalsRules = []rule{
	{owner: "posix", names: "putenv unsetenv", before: takeGlobals(allShares), after: leaveGlobals},
	{owner: "_locale", names: "setlocale localeconv", before: takeGlobals(allShares), after: leaveGlobals},
	{owner: "pwd", names: "getpwall", before: takeGlobals(allShares), after: leaveGlobals},
	{owner: "grp", names: "getgrall", before: takeGlobals(allShares), after: leaveGlobals},
	{owner: "time", names: "tzset", before: takeGlobals(allShares), after: leaveGlobals},
	{owner: "posix", names: "posix_spawn posix_spawnp", before: takeGlobals(1), after: leaveGlobals},
	{owner: "_posixsubprocess", names: "fork_exec", before: takeGlobals(1), after: leaveGlobals},
	{owner: "_imp", names: "exec_builtin", before: takeGlobals(1), after: leaveGlobals}, // posix copies the environment
}

const allShares = 1 << 20

var globals = semaphore.NewWeighted(allShares)

// shareOfGlobals returns what it got. It gives up in the end, because a hook inside
// one of these functions may call another.
func shareOfGlobals(shares int64) int64 {
	if globals.TryAcquire(shares) {
		return shares
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	withoutGIL(func() {
		if globals.Acquire(ctx, shares) != nil {
			shares = 0
		}
	})
	return shares
}

func takeGlobals(shares int64) func(*invocation) bool {
	return func(c *invocation) bool {
		c.note = C.int64_t(shareOfGlobals(shares))
		return false
	}
}

func leaveGlobals(c *invocation) { globals.Release(int64(c.note)) }
