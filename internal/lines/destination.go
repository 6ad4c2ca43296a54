package lines

import (
	"fmt"
	"io"
	"reflect"
	"sync"
)

// destination is one use of an io.Writer that need not be goroutine-safe.
type destination struct {
	w    io.Writer
	key  any
	turn *turn
}

type turn struct {
	sync.Mutex
	users int // guarded by turnsMu
}

var (
	turnsMu sync.Mutex
	turns   = map[any]*turn{}
)

func openDestination(w io.Writer) *destination {
	var key any = w
	if v := reflect.ValueOf(w); !v.Comparable() {
		key = v.Type() // any two funcs may be the same one
	}
	turnsMu.Lock()
	defer turnsMu.Unlock()
	if turns[key] == nil {
		turns[key] = new(turn)
	}
	turns[key].users++
	return &destination{w, key, turns[key]}
}

func (d *destination) close() {
	turnsMu.Lock()
	defer turnsMu.Unlock()
	if d.turn.users--; d.turn.users == 0 {
		delete(turns, d.key)
	}
}

// write turns a panic into an error, because its caller may be under C frames.
func (d *destination) write(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	d.turn.Lock()
	defer d.turn.Unlock()
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the Writer panicked: %v", r)
		}
	}()
	n, err := d.w.Write(text)
	if err == nil && n < len(text) {
		return io.ErrShortWrite
	}
	return err
}
