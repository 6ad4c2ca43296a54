package cluster

import (
	"errors"

	"github.com/pyhost/pyhost/internal/wire"
	"github.com/pyhost/pyhost/poolactor"
)

// Errors to test for with [errors.Is], from any goroutine.
var (
	// ErrNodeLost means that a call's node died, went silent or was cut off.
	ErrNodeLost = errors.New("pyhost: lost the node")
	// ErrStateLost means that a pinned key's interpreter no longer serves. See [Key.Pin].
	ErrStateLost = poolactor.ErrStateLost
	// ErrNotExposed means that the node does not let clients run what was asked for.
	ErrNotExposed = wire.ErrNotExposed
	// ErrVersion means that a client and a node are from releases that cannot work together.
	ErrVersion = wire.ErrVersion
)
