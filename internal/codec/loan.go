package codec

import (
	"errors"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// Memory describes numbers that lie side by side. It is a plain value.
type Memory struct {
	Address  unsafe.Pointer
	Items    int
	ItemSize int
	Format   byte // as in Python's struct module
	Writable bool
}

func format(t reflect.Type) byte {
	letters := "..fd" // for items of 1, 2, 4 and 8 bytes
	if zero := reflect.Zero(t); zero.CanInt() {
		letters = "bhiq"
	} else if zero.CanUint() {
		letters = "BHIQ"
	}
	return letters[bits.TrailingZeros(uint(t.Size()))]
}

// Lent is encoded as a new view of the Loan. It is a plain value.
type Lent struct{ Loan *Loan }

// Loan is memory that Python may have views of. Any goroutine may use it.
//
//	open ──Close──▶ closed ──last call is over──▶ idle ──last view is gone──▶ returned
type Loan struct {
	Memory Memory
	// Idle and Returned are closed on reaching those states.
	Idle, Returned chan struct{}

	mu     sync.Mutex
	closed bool
	calls  int
	// views has a weak reference to each view that has yet to be released, with
	// all that were made from it.
	views map[uint64]Handle
}

// NewLoan returns an open loan of data, whose items are integers or floats.
func NewLoan[T any](data []T, writable bool) *Loan {
	t := reflect.TypeFor[T]()
	if len(data) == 0 {
		data = make([]T, 1)[:0] // Python wants an address
	}
	return &Loan{
		Memory: Memory{unsafe.Pointer(unsafe.SliceData(data)), len(data), int(t.Size()), format(t), writable},
		Idle:   make(chan struct{}), Returned: make(chan struct{}), views: map[uint64]Handle{},
	}
}

// ErrLoanClosed is the answer to encoding a closed Loan.
var ErrLoanClosed = errors.New("pyhost: the Loan has been reclaimed")

func (e *encoder) loan(l *Loan) *pathError {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return failure(ErrLoanClosed)
	}
	l.calls++
	e.refer(tagLoan, l, func() { l.change(func() { l.calls-- }) })
	e.cargo.Lends = true
	return nil
}

// OpenView records a view of the loan that a claimed buffer has as id. weak is
// to refer to it. The result is nil if this process has no such loan.
func OpenView(id uint64, weak Handle) *Loan {
	found, _ := referred.Load(id)
	l, _ := found.(*Loan)
	if l != nil {
		l.change(func() { l.views[weak.ID] = weak })
	}
	return l
}

// CloseView undoes OpenView, once Python cannot reach the memory that way.
func (l *Loan) CloseView(weak Handle) { l.change(func() { delete(l.views, weak.ID) }) }

// Close refuses further calls.
func (l *Loan) Close() { l.change(func() { l.closed = true }) }

// Views returns the weak references to the open views.
func (l *Loan) Views() []Handle {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.views))
}

func (l *Loan) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	states := func() (idle, returned bool) {
		idle = l.closed && l.calls == 0
		return idle, idle && len(l.views) == 0
	}
	wasIdle, wasReturned := states()
	apply()
	idle, returned := states()
	if returned && !wasReturned { // first, for whoever wakes on Idle
		close(l.Returned)
	}
	if idle && !wasIdle {
		close(l.Idle)
	}
}

// Export is encoded as an Exported, for Of's buffer. It is a plain value.
type Export struct{ Of any }

// Exported describes a Python buffer in this process. It is valid while View,
// a memoryview, is alive. It is a plain value.
type Exported[H any] struct {
	View            H
	Address         uintptr
	Bytes, ItemSize int
	Format          string
	Writable        bool
}

// Slice returns the buffer as integers or floats of its own format, or as bytes.
func Slice[T, H any](x Exported[H], write bool) ([]T, error) {
	t := reflect.TypeFor[T]()
	size := int(t.Size())
	letter := strings.TrimLeft(x.Format, "@=<")
	same := slices.ContainsFunc([]string{"bhilqn", "BHILQN", "fd"}, func(kind string) bool {
		return len(letter) == 1 && strings.Contains(kind, letter) && strings.IndexByte(kind, format(t)) >= 0
	})
	var err *pathError
	switch {
	case t.Kind() != reflect.Uint8 && (!same || size != x.ItemSize):
		err = failf("its items have the format %q, want %s", x.Format, t)
	case write && !x.Writable:
		err = failf("it is read-only")
	case x.Bytes == 0:
		return []T{}, nil
	case x.Address%uintptr(t.Align()) != 0:
		err = failf("it is not aligned for %s", t)
	default:
		return unsafe.Slice(*(**T)(unsafe.Pointer(&x.Address)), x.Bytes/size), nil
	}
	return nil, err.rooted("the buffer")
}
