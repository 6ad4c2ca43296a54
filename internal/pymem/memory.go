package pymem

import "encoding/binary"

const (
	pageSize = 4096 // or a divisor of it
	wordSize = 8
)

// Memory is an address space. One goroutine uses it at a time.
type Memory interface {
	// Read fills buf, of at most 4,096 bytes, or returns false.
	Read(address uint64, buf []byte) bool
}

// span is laid out as an iovec.
type span struct{ address, size uint64 }

// view reads whole pages, once each, so that neighbouring frames are from one moment.
type view struct {
	mem   Memory
	pages map[uint64]*[pageSize]byte
	spare []*[pageSize]byte
	// torn is set once something was unreadable or made no sense. Reads then give zeros.
	torn bool
}

func (v *view) reset() {
	for _, page := range v.pages {
		v.spare = append(v.spare, page)
	}
	clear(v.pages)
	v.torn = false
}

func (v *view) newPage() (page *[pageSize]byte) {
	if len(v.spare) == 0 {
		return new([pageSize]byte)
	}
	page, v.spare = v.spare[len(v.spare)-1], v.spare[:len(v.spare)-1]
	return page
}

// require tears the view unless ok, and reports whether it is whole.
func (v *view) require(ok bool) bool {
	v.torn = v.torn || !ok
	return !v.torn
}

func (v *view) read(address uint64, buf []byte) []byte {
	for rest := buf; len(rest) > 0 && !v.torn; {
		base := address &^ (pageSize - 1)
		page := v.pages[base]
		if page == nil {
			page = v.newPage()
			if !v.require(v.mem.Read(base, page[:])) {
				break
			}
			v.pages[base] = page
		}
		n := copy(rest, page[address-base:])
		address, rest = address+uint64(n), rest[n:]
	}
	return buf
}

func (v *view) word(address uint64) uint64 {
	return binary.NativeEndian.Uint64(v.read(address, make([]byte, wordSize)))
}

func (v *view) int32(address uint64) int {
	return int(int32(binary.NativeEndian.Uint32(v.read(address, make([]byte, 4)))))
}

func (v *view) byte(address uint64) byte { return v.read(address, make([]byte, 1))[0] }
