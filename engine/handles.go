package engine

// HandleOwner is an Interpreter that holds objects for callers, and drops those
// that they gave up at the start of its next Request. Any goroutine may use it.
type HandleOwner interface {
	// SetKeeper is called once, before the first Request.
	SetKeeper(Keeper)
}

// Keeper is the callers' side of a HandleOwner. Any goroutine may use it.
type Keeper interface {
	// Sweep sees to it that the owner gets a Request soon, if due then still says
	// so. It does not wait.
	Sweep(due func() bool)
}
