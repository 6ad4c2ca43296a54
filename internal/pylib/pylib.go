// Package pylib has the Python side of the module pyhost. Each file is the
// attribute of that name, and an interpreter loads it on first use.
package pylib

import "embed"

// Files holds the sources and the stub. Any goroutine may read it.
//
//go:embed _*.py pyhost.pyi
var Files embed.FS
