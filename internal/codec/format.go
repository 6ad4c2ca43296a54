// Package codec turns Go values into the flat buffer that crosses into Python,
// and back. Any goroutine may use its functions.
//
// A value is a tag byte and a little-endian 64-bit word, then a body or further
// values if the tag has them. A buffer holds no pointers and needs no table to be
// read, so it can leave the process unless it has a loan or a long text. The engine's C files
// have Python's side.
package codec

import (
	"encoding/binary"
	"math"
)

type tag byte

const (
	tagNone     tag = 'N'
	tagBool     tag = '?' // word: 0 or 1
	tagInt      tag = 'i' // word: the value
	tagFloat    tag = 'f' // word: the IEEE 754 bits
	tagHandle   tag = 'h' // word: an id in the interpreter's table
	tagLoan     tag = 'l' // word: an id for OpenView
	tagLongText tag = 'S' // word: an id for LongTextOf

	// The word is the length of a body.
	tagBigInt  tag = 'I' // text as from Python's hex()
	tagStr     tag = 's' // UTF-8
	tagBytes   tag = 'b'
	tagRare    tag = 'x' // a rareKind, then text
	tagArray   tag = 'a' // see arrayPrefix
	tagOpaque  tag = '!' // the name of a type that has no encoding
	tagRefused tag = '#' // which limit the value was past, in words

	// A str for the table of names. The word is its hash<<32 | length.
	tagName        tag = 'n'
	tagDynamicName tag = 'd' // it may come from data, so it has less room there

	// The word counts items.
	tagList      tag = '['
	tagTuple     tag = '('
	tagSet       tag = '<'
	tagFrozenSet tag = '>'

	// The word counts pairs of a key and a value.
	tagDict       tag = '{'
	tagRecord     tag = 'R' // a dataclass
	tagNamedTuple tag = 'T'

	// A list of dicts with the same keys. The word is columns<<32 | rows; the names
	// follow, and then each row's values.
	tagTable tag = 't'

	// Python works these out while it builds.
	tagGlobal tag = 'g' // word: count; a module's name or None, then attribute names
	tagAttr   tag = '.' // an object and a name
	tagExport tag = '&' // word: 1; an object that has a buffer
	tagCall   tag = '@' // word: 1 if Cargo counts it; a callable and its arguments
	tagArgs   tag = 'A' // word: keywords<<32 | positional; the values, then names and values
)

const headerSize = 9

// The limits on one call's arguments, and on its result.
const (
	MaxDepth = 512
	MaxSize  = 1 << 30
)

// maxHops bounds the pointers and user methods on the way to a value, which add
// no depth in the buffer.
const maxHops = 4 * MaxDepth

func appendHeader(buf []byte, t tag, word uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(buf, byte(t)), word)
}

func appendBody[T string | []byte](buf []byte, t tag, body T) []byte {
	return append(appendHeader(buf, t, uint64(len(body))), body...)
}

// header is a value without the values inside it.
type header struct {
	tag  tag
	word uint64
	body []byte
}

// layout says what follows a tag's word.
type layout uint8

const (
	unknownTag layout = iota
	nothing
	body
	nameBody
	items
	pairs
	twoValues
	arguments
	table
)

var layouts = [256]layout{
	tagNone: nothing, tagBool: nothing, tagInt: nothing, tagFloat: nothing, tagHandle: nothing, tagLoan: nothing, tagLongText: nothing,
	tagBigInt: body, tagStr: body, tagBytes: body, tagRare: body, tagArray: body, tagOpaque: body, tagRefused: body,
	tagName: nameBody, tagDynamicName: nameBody,
	tagList: items, tagTuple: items, tagSet: items, tagFrozenSet: items, tagGlobal: items, tagExport: items,
	tagDict: pairs, tagRecord: pairs, tagNamedTuple: pairs,
	tagAttr: twoValues, tagCall: twoValues, tagArgs: arguments, tagTable: table,
}

// children counts the values directly inside h.
func (h *header) children() uint64 {
	switch layouts[h.tag] {
	case items:
		return h.word
	case pairs:
		return 2 * min(h.word, math.MaxUint32)
	case twoValues:
		return 2
	case arguments:
		return h.word&math.MaxUint32 + 2*(h.word>>32)
	case table:
		return (h.word&math.MaxUint32 + 1) * (h.word >> 32)
	default:
		return 0
	}
}

// reader takes a buffer apart, whatever its bytes.
type reader struct {
	data []byte
	at   int
	// unclaimed is how many more values the buffer has room for. Each container
	// claims its own, so that nested counts cannot promise the same bytes twice.
	unclaimed uint64
}

func newReader(data []byte) reader {
	return reader{data: data, unclaimed: uint64(len(data) / headerSize)}
}

// next reads a header. Names come back as tagStr.
func (r *reader) next(h *header) *pathError {
	rest := r.data[r.at:]
	if len(rest) < headerSize {
		return malformed()
	}
	h.tag, h.word = tag(rest[0]), binary.LittleEndian.Uint64(rest[1:])
	r.at += headerSize
	switch layouts[h.tag] {
	case nothing:
	case nameBody:
		h.tag, h.word = tagStr, h.word&math.MaxUint32
		fallthrough
	case body:
		if h.word > uint64(len(rest)-headerSize) {
			return malformed()
		}
		h.body = rest[headerSize : headerSize+h.word]
		r.at += len(h.body)
	case unknownTag:
		return malformed()
	default:
		n := h.children()
		if n > r.unclaimed {
			return malformed()
		}
		r.unclaimed -= n
	}
	return nil
}

// skip passes over n values.
func (r *reader) skip(n uint64) *pathError {
	var h header
	for ; n > 0; n += h.children() - 1 {
		if err := r.next(&h); err != nil {
			return err
		}
	}
	return nil
}
