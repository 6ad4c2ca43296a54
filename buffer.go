package pyhost

import (
	"context"
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/threadactor"
)

// Number is an item of a buffer, for [Lend] and [Borrow]. It is a constraint only.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Loan is a slice that Python may use with no copy. As an argument, or part of
// one, it arrives as a memoryview, in any number of calls and interpreters. Any
// goroutine may use it.
//
// A Loan that is never reclaimed is collected once Python has let go of it.
type Loan[T Number] struct {
	loan *codec.Loan
	data *atomic.Pointer[[]T] // nil once it has been given back
}

// Lend takes the slice out of *data, leaving nil, and lends it read-only. Only
// [Loan.Reclaim] gives it back. Until then nothing may change its items by way of
// another slice. Any goroutine may call it.
func Lend[T Number](data *[]T) *Loan[T] { return lend(data, false) }

// LendWritable is [Lend] for a slice that Python may change. Until it is
// reclaimed, nothing else may even read its items.
func LendWritable[T Number](data *[]T) *Loan[T] { return lend(data, true) }

func lend[T Number](data *[]T, writable bool) *Loan[T] {
	l := &Loan[T]{codec.NewLoan(*data, writable), new(atomic.Pointer[[]T])}
	l.data.Store(new(*data))
	*data = nil
	return l
}

type lender interface{ lent() (any, error) }

func (l *Loan[T]) lent() (any, error) {
	switch {
	case l == nil:
		return nil, nil
	case l.loan == nil:
		return nil, ErrReclaimed
	}
	return codec.Lent{Loan: l.loan}, nil
}

func init() {
	loans := &codec.Extension{
		Encode:   func(v reflect.Value) (any, error) { return v.Interface().(lender).lent() },
		Annotate: func(*codec.Stubs) string { return "memoryview" },
	}
	codec.Extend(func(t reflect.Type) *codec.Extension {
		if _, ok := ownPointer[lender](t); ok {
			return loans
		}
		return nil
	})
}

// Reclaim ends the loan and returns the slice, to one caller, once Python cannot
// reach it. It waits for the calls that were given the Loan, even those whose
// callers have left. It then releases the memoryviews that they got, so that code
// which kept one gets a ValueError.
//
// It returns no slice and [ErrStillLent] if ctx ends first, or if Python keeps a
// slice, cast or array that it made from a view. Call it again after
// [Loan.Returned], or let go of the Loan and allocate another slice.
func (l *Loan[T]) Reclaim(ctx context.Context) ([]T, error) {
	if l == nil || l.loan == nil {
		return nil, ErrReclaimed
	}
	if err := recall(ctx, l.loan); err != nil {
		return nil, err
	}
	if data := l.data.Swap(nil); data != nil {
		return *data, nil
	}
	return nil, ErrReclaimed
}

// Returned is closed when Reclaim has been called and Python has let go, so that
// Reclaim succeeds at once.
func (l *Loan[T]) Returned() <-chan struct{} { return l.loan.Returned }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func recall(ctx context.Context, loan *codec.Loan) error {
	if loan.Close(); !isClosed(loan.Idle) {
		err := threadactor.Blocking(ctx, func() error {
			select {
			case <-loan.Idle:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if err != nil {
			return fmt.Errorf("%w to a call: %w", ErrStillLent, err)
		}
	}
	// Only the outcome counts: a view may be in use, or go by itself meanwhile.
	owners := map[codec.Owner]Target{}
	for _, weak := range loan.Views() {
		owners[weak.Owner] = homeOf(weak.Owner).target()
		view := codec.Construct{Callee: weak}
		_, _ = build[any](ctx, owners[weak.Owner], codec.Construct{Callee: codec.Attribute{Owner: view, Name: "release"}})
	}
	for _, target := range owners {
		if !isClosed(loan.Returned) { // what is left may be garbage in a cycle
			_, _ = Call[int](ctx, target, "gc:collect")
		}
	}
	switch {
	case isClosed(loan.Returned):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrStillLent, ctx.Err())
	default:
		return fmt.Errorf("%w: Python keeps something that it made from the view", ErrStillLent)
	}
}

// Borrow calls fn with the memory of a Python buffer, such as bytes, an array or a
// numpy array, and returns fn's error. The buffer must be C-contiguous, with items
// of type T; any buffer can be borrowed as bytes. Any goroutine may call it.
//
// fn must not change the items, nor keep the slice. Meanwhile the buffer cannot be
// resized or freed, and closing the interpreter waits. Borrow does not take the GIL
// for fn, so Python code that changes the items at the same time is a data race.
func Borrow[T Number](ctx context.Context, o *Object, fn func(data []T) error) error {
	return borrow(ctx, o, false, fn)
}

// BorrowWritable is [Borrow] for an fn that changes the items. It refuses a
// read-only buffer.
func BorrowWritable[T Number](ctx context.Context, o *Object, fn func(data []T) error) error {
	return borrow(ctx, o, true, fn)
}

func borrow[T Number](ctx context.Context, o *Object, write bool, fn func([]T) error) error {
	if fn == nil {
		return errNilFunc
	}
	if o != nil && o.ref != nil && childOf(o.ref.client) != nil {
		return notInProcess("Borrow")
	}
	exported, err := onObject[codec.Exported[*Object]](ctx, o, codec.Export{Of: o})
	if err != nil {
		return err
	}
	defer func() {
		if o.ref.client.Home().OwnEntry() != nil { // the Python code that called may go on before a sweep
			_, _ = CallMethod[any](ctx, exported.View, "release")
		}
		_ = exported.View.Close()
	}()
	return o.ref.client.WhileOpen(ctx, func() error {
		data, err := codec.Slice[T](exported, write)
		if err != nil {
			return err
		}
		return fn(data)
	})
}
