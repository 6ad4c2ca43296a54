package pyhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/pyhost/pyhost/internal/codec"
	"github.com/pyhost/pyhost/interpactor"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/threadactor"
)

var errNilObject = errors.New("pyhost: the Object is nil, which stands for None")

// Object is a Python object that stays in its interpreter. Ask for one as a
// result, or as part of one, and pass it back as an argument. None is a nil
// *Object. Any goroutine may use it; one that is a thread of its interpreter
// does so directly, and any other goes through the queue of calls.
//
// An Object keeps its Python object alive until Close, until Go collects it, or
// until the interpreter ends. A [Pool] does not close an interpreter that it has
// replaced while that has Objects.
type Object struct{ ref *reference }

type reference struct {
	held
	home
	// users counts the calls that have the handle, and one more until Close.
	users   atomic.Int64
	closed  atomic.Bool
	cleanup runtime.Cleanup
}

// held is what an Object has to give up.
type held struct {
	handle codec.Handle
	// pinned is the pool member that stays open for the handle, or nil.
	pinned *threadactor.Member
}

func (h held) drop() {
	h.handle.Owner.Drop(h.handle.ID)
	h.pinned.Unpin()
}

// home is the way to a handle's interpreter.
type home struct{ client *interpactor.Client }

func homeOf(owner codec.Owner) home { return home{owner.Keeper().(*interpactor.Client)} }

// target returns where the calling goroutine's work runs.
func (h home) target() Target {
	if entry := h.client.Home().OwnEntry(); entry != nil {
		return &Thread{entry}
	}
	return &Interpreter{client: h.client}
}

func init() {
	objects := &codec.Extension{Encode: encodeObject, Adopt: adoptObject}
	codec.Extend(func(t reflect.Type) *codec.Extension {
		if t == reflect.TypeFor[*Object]() {
			return objects
		}
		return nil
	})
}

func adoptObject(h codec.Handle, v reflect.Value) error {
	v.Set(reflect.ValueOf(newObject(h)))
	return nil
}

func newObject(h codec.Handle) *Object {
	ref := &reference{held: held{handle: codec.Handle{ID: h.ID, Owner: h.Owner}}, home: homeOf(h.Owner)}
	if in, ok := h.Via.(*Interpreter); ok { // which may be a lease, and close sooner
		ref.client = in.client
	}
	ref.users.Store(1)
	ref.pinned = ref.client.Home().Member()
	ref.pinned.Pin()
	ref.cleanup = runtime.AddCleanup(ref, held.drop, ref.held)
	return &Object{ref}
}

func encodeObject(v reflect.Value) (any, error) {
	o := v.Interface().(*Object)
	if o == nil {
		return nil, nil
	}
	if o.ref == nil || !o.ref.enter() {
		return nil, ErrObjectClosed
	}
	h := o.ref.handle
	h.Done = o.ref.leave
	return h, nil
}

func (r *reference) enter() bool {
	for n := r.users.Load(); n > 0 && !r.closed.Load(); n = r.users.Load() {
		if r.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (r *reference) leave() {
	if r.users.Add(-1) == 0 {
		r.cleanup.Stop()
		r.drop()
	}
}

// Close gives up the reference, once the calls that were already given the Object
// are over. It does not wait: the interpreter drops the reference before it starts
// another call, or within moments. It never fails, and may be called again or on nil.
func (o *Object) Close() error {
	if o != nil && o.ref != nil && !o.ref.closed.Swap(true) {
		o.ref.leave()
	}
	return nil
}

// Attr returns an attribute of o as a T. Any goroutine may call it.
func Attr[T any](ctx context.Context, o *Object, name string) (T, error) {
	return onObject[T](ctx, o, codec.Attribute{Owner: o, Name: name})
}

// SetAttr sets an attribute of o.
func (o *Object) SetAttr(ctx context.Context, name string, value any) error {
	_, err := onObject[any](ctx, o, codec.Construct{Function: "builtins:setattr", Args: []any{o, name, value}})
	return err
}

// Invoke calls o, like [Call]. Any goroutine may call it.
func Invoke[T any](ctx context.Context, o *Object, args ...any) (T, error) {
	return onObject[T](ctx, o, codec.Construct{Callee: o, Args: args})
}

// CallMethod calls a method of o, like [Call]. Any goroutine may call it.
func CallMethod[T any](ctx context.Context, o *Object, name string, args ...any) (T, error) {
	return onObject[T](ctx, o, methodCall(o, name, args...))
}

func methodCall(o *Object, name string, args ...any) codec.Construct {
	return codec.Construct{Callee: codec.Attribute{Owner: o, Name: name}, Args: args}
}

// As returns a copy of o's value as a T, or for *Object another reference. Any
// goroutine may call it.
func As[T any](ctx context.Context, o *Object) (T, error) { return onObject[T](ctx, o, o) }

func onObject[T any](ctx context.Context, o *Object, expression any) (T, error) {
	target, err := o.target()
	if err != nil {
		var zero T
		return zero, err
	}
	return build[T](ctx, target, expression)
}

// target returns where the calling goroutine's work on o runs.
func (o *Object) target() (Target, error) {
	switch {
	case o == nil:
		return nil, messages.NotRun(errNilObject)
	case o.ref == nil || o.ref.closed.Load():
		return nil, messages.NotRun(ErrObjectClosed)
	}
	return o.ref.target(), nil
}

// String tells Objects apart, without asking Python for a repr.
func (o *Object) String() string {
	if o == nil || o.ref == nil {
		return "None"
	}
	return fmt.Sprintf("<object %d of interpreter %d>", o.ref.handle.ID, o.ref.client.Home().Native.ID())
}
