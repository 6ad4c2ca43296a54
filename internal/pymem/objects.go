package pymem

import (
	"encoding/binary"
	"strings"
)

// Anything longer is taken for garbage.
const (
	maxText      = 1 << 14
	maxLineTable = 1 << 24
)

// code is what a frame needs of its code object.
type code struct {
	file, name string
	firstLine  int
	lineTable  []byte
}

func (r *reader) is(object, class uint64) bool {
	return r.require(r.word(object+r.at["pyobject.ob_type"]) == class)
}

func (r *reader) code(address uint64) code {
	c, known := r.codes[address]
	if known || !r.is(address, r.CodeType) {
		return c
	}
	c = code{
		file:      r.str(r.word(address + r.at["code_object.filename"])),
		name:      r.str(r.word(address + r.at["code_object.qualname"])),
		firstLine: r.int32(address + r.at["code_object.firstlineno"]),
		lineTable: r.bytes(r.word(address + r.at["code_object.linetable"])),
	}
	if !r.torn {
		r.codes[address] = c
	}
	return c
}

func (r *reader) bytes(address uint64) []byte {
	size := r.word(address + r.at["bytes_object.ob_size"])
	if !r.require(size <= maxLineTable) {
		return nil
	}
	return r.read(address+r.at["bytes_object.ob_sval"], make([]byte, size))
}

func (r *reader) str(address uint64) string {
	state := r.int32(address + r.at["unicode_object.state"])
	if r.FreeThreaded { // where the first field has a whole byte
		state >>= 6
	}
	width, compact, ascii := uint64(state>>2&7), state>>5&1 == 1, state>>6&1 == 1
	length := r.word(address + r.at["unicode_object.length"])
	if !r.require(length <= maxText && (width == 1 || width == 2 || width == 4)) {
		return ""
	}
	data := address + r.at["unicode_object.asciiobject_size"]
	if !compact {
		data = r.word(data + compactUnicodeExtra)
	} else if !ascii {
		data += compactUnicodeExtra
	}
	var text strings.Builder
	for units := r.read(data, make([]byte, length*width)); len(units) > 0; units = units[width:] {
		var unit [4]byte
		copy(unit[:], units[:width])
		text.WriteRune(rune(binary.LittleEndian.Uint32(unit[:])))
	}
	return text.String()
}

func (r *reader) typeName(object uint64) string {
	const longest = 256
	at := r.word(r.word(object+r.at["pyobject.ob_type"]) + r.at["type_object.tp_name"])
	var name []byte
	for c := r.byte(at); c != 0 && len(name) < longest; c = r.byte(at + uint64(len(name))) {
		name = append(name, c)
	}
	return strings.ToValidUTF8(string(name), "?")
}

// line returns the line of the instruction with the given index, or 0.
//
// Each entry of the table starts with the only byte that has its high bit set.
// That byte holds the entry's form, and how many instructions it covers.
func (c code) line(instruction int) int {
	const oneLine, noColumns, long, none = 10, 13, 14, 15
	line := c.firstLine
	for i, first := range c.lineTable {
		if first < 0x80 {
			continue
		}
		form := int(first >> 3 & 15)
		switch {
		case form == noColumns || form == long:
			line += signedVarint(c.lineTable[i+1:])
		case form >= oneLine && form < noColumns:
			line += form - oneLine
		}
		if instruction -= int(first&7) + 1; instruction < 0 {
			if form == none {
				return 0
			}
			return line
		}
	}
	return 0
}

// signedVarint has six bits to a byte, lowest first, and its sign in the lowest bit.
func signedVarint(data []byte) int {
	n := 0
	for i, b := range data {
		if n |= int(b&63) << (6 * i); b&64 == 0 {
			break
		}
	}
	if n&1 == 1 {
		return -(n >> 1)
	}
	return n >> 1
}
