package codec

import (
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
)

// Owner is an interpreter as the holder of handles. Any goroutine may use it.
type Owner interface {
	// Drop gives up handles, and ignores those that are gone. It does not wait:
	// they go at the start of the interpreter's next request.
	Drop(ids ...uint64)
	// Keeper returns the interpreter's engine.Keeper.
	Keeper() any
}

// Handle is an object that stays in its interpreter. It is a plain value.
type Handle struct {
	// ID is never reused within a process.
	ID    uint64
	Owner Owner
	// Via is Cargo.Via, in a Handle that was decoded.
	Via any
	// Done, in a Handle that is encoded, is called once no buffer needs it, as
	// Construct.Release is.
	Done func()
}

// Cargo is what goes with one buffer and cannot be bytes: what the buffer keeps
// alive, and the handles that come back. A nil Cargo has none of that.
//
//	loaded ──Claim──▶ claimed ──Unload, Deliver──▶ delivered ──▶ Settle
//	   └─────────────────┴──────────Abandon────────────┘
//
// The caller owns it, except that the engine calls Claim, Unload and Deliver. The
// caller may Abandon it at any moment, and whichever side is last cleans up.
type Cargo struct {
	// Shape says where in the result objects are to stay in Python.
	Shape []byte
	// Via is for the Adopt functions.
	Via any
	// Lends is set if the buffer has a Loan.
	Lends bool

	state    atomic.Uint32
	owner    Owner
	holds    []func()
	releases []func() // in the order in which Python builds
	// longTexts counts those of the holds.
	longTexts int
	// delivered has the result's handles, and whether each was adopted.
	delivered map[uint64]bool
}

const (
	loaded uint32 = iota
	claimed
	delivered
	abandoned
)

var (
	errAbandoned = errors.New("pyhost: the caller has left")
	errForeign   = errors.New("it belongs to another interpreter")
)

// Scalar reports whether T is one of the usual results, which need no Shape. It
// is cheaper than asking for that.
func Scalar[T any]() bool {
	switch any((*T)(nil)).(type) {
	case *int, *float64, *string, *bool:
		return true
	}
	return false
}

// WithShape returns c, or a new Cargo, with the result of Shape or ArgsShape. It
// stays nil if that is.
func (c *Cargo) WithShape(shape []byte) *Cargo {
	if shape == nil {
		return c
	}
	if c == nil {
		c = new(Cargo)
	}
	c.Shape = shape
	return c
}

// Received returns the Cargo of arguments that an interpreter has flattened with
// shape. It is nil if that is.
func Received(from Owner, shape, args []byte) (c *Cargo) {
	if c = c.WithShape(shape); c != nil {
		_ = c.Claim(from) // nobody else has it
		c.Deliver(args)
	}
	return c
}

// Holding returns the Cargo of a buffer that another process has encoded. done is
// called once it is built, or abandoned.
func Holding(done func()) *Cargo { return &Cargo{holds: []func(){done}} }

// Owner returns the interpreter whose handles a buffer that has yet to be sent holds, or nil.
func (c *Cargo) Owner() Owner {
	if c == nil {
		return nil
	}
	return c.owner
}

func (c *Cargo) hold(done func()) {
	if done != nil {
		c.holds = append(c.holds, done)
	}
}

// referred has the loans and long texts that are in buffers, by the id that stands for them there.
var referred struct {
	sync.Map
	last atomic.Uint64
}

// refer encodes an id for value, which lasts until done, if that is not nil, is called.
func (e *encoder) refer(t tag, value any, done func()) {
	id := referred.last.Add(1)
	referred.Store(id, value)
	e.header(t, id)
	e.load().hold(func() {
		if referred.Delete(id); done != nil {
			done()
		}
	})
}

func (c *Cargo) carry(h Handle) *pathError {
	c.hold(h.Done)
	if c.owner != nil && c.owner != h.Owner {
		return failf("%w than the Objects before it", errForeign)
	}
	c.owner = h.Owner
	return nil
}

// counted grows with each part that has to be encoded wherever it occurs.
func (c *Cargo) counted() int {
	if c == nil {
		return 0
	}
	return len(c.releases) + c.longTexts
}

// Claim gives the buffer to an interpreter. Unless it fails, Unload must follow.
func (c *Cargo) Claim(by Owner) error {
	if !c.state.CompareAndSwap(loaded, claimed) {
		return errAbandoned
	}
	if c.owner != nil && c.owner != by {
		c.Unload(0)
		return failure(errForeign).rooted("an Object")
	}
	c.owner = by
	return nil
}

// Unload lets go of what the buffer needed. built counts the Constructs with a
// Release that gave a result, which may be another process's.
func (c *Cargo) Unload(built int) {
	for _, release := range c.releases[min(built, len(c.releases)):] {
		release()
	}
	for _, done := range c.holds {
		done()
	}
	c.releases, c.holds = nil, nil
}

// TakeHolds spares Unload what the buffer holds, and returns the function that
// lets go of that instead. Any goroutine may call it, also again.
func (c *Cargo) TakeHolds() (letGo func()) {
	held := Cargo{holds: c.holds}
	c.holds = nil
	return sync.OnceFunc(func() { held.Unload(0) })
}

// Deliver takes charge of the handles in a result.
func (c *Cargo) Deliver(result []byte) {
	if c.Shape == nil {
		return
	}
	c.delivered = map[uint64]bool{}
	r := newReader(result)
	for h := (header{}); r.at < len(result) && r.next(&h) == nil; {
		if h.tag == tagHandle {
			c.delivered[h.word] = false
		}
	}
	if !c.state.CompareAndSwap(claimed, delivered) {
		c.Settle(false)
	}
}

// Abandon is for a caller who will decode no result.
func (c *Cargo) Abandon() {
	if c == nil {
		return
	}
	switch c.state.Swap(abandoned) {
	case loaded:
		c.Unload(0)
	case delivered:
		c.Settle(false)
	}
}

// Settle follows decoding. It drops the handles that nothing adopted, or all of
// them if the decoded value is not kept.
func (c *Cargo) Settle(kept bool) {
	if c == nil || c.delivered == nil {
		return
	}
	var unwanted []uint64
	for id, adopted := range c.delivered {
		if !kept || !adopted {
			unwanted = append(unwanted, id)
		}
	}
	if c.delivered = nil; unwanted != nil {
		c.owner.Drop(unwanted...)
	}
}

func (c *Cargo) adopt(id uint64, p *plan, v reflect.Value) *pathError {
	if c == nil {
		return malformed()
	}
	if adopted, ok := c.delivered[id]; !ok || adopted {
		return malformed()
	}
	c.delivered[id] = true
	return failure(p.extension.Adopt(Handle{ID: id, Owner: c.owner, Via: c.Via}, v))
}
