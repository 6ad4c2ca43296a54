package cpython

// #include "glue.h"
import "C"

import (
	"runtime"
	"sync"

	"github.com/pyhost/pyhost/internal/codec"
)

// views has the loans that Python has a view of, by ticket.
var views sync.Map // of uint64 to *view

type view struct {
	loan *codec.Loan
	weak codec.Handle
	pin  runtime.Pinner
}

//export pyhostOpenView
func pyhostOpenView(id, ticket C.uint64_t, out *C.pyhost_memory) C.int {
	v := &view{weak: codec.Handle{ID: uint64(ticket), Owner: currentInterpreter()}}
	if v.loan = codec.OpenView(uint64(id), v.weak); v.loan == nil {
		return 0
	}
	m := v.loan.Memory
	v.pin.Pin(m.Address)
	views.Store(v.weak.ID, v)
	out.address, out.items, out.item_size, out.format[0] = m.Address, C.Py_ssize_t(m.Items), C.Py_ssize_t(m.ItemSize), C.char(m.Format)
	if m.Writable {
		out.writable = 1
	}
	return 1
}

//export pyhostCloseView
func pyhostCloseView(ticket C.uint64_t) {
	if found, ok := views.LoadAndDelete(uint64(ticket)); ok {
		v := found.(*view)
		v.pin.Unpin()
		v.weak.Owner.Drop(v.weak.ID)
		v.loan.CloseView(v.weak)
	}
}

// closeViews gives back what an ended interpreter did not free. It is not for one
// that left threads behind, which may be blocked in a read into such memory.
func (in *interpreter) closeViews() {
	for ticket, found := range views.Range {
		if found.(*view).weak.Owner == in {
			pyhostCloseView(C.uint64_t(ticket.(uint64)))
		}
	}
}
