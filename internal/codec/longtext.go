package codec

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
	"unsafe"

	fastutf8 "github.com/segmentio/asm/utf8"
)

// minLongText is the length from which a call's string is not copied into the
// buffer. It cannot change, so Python's str is made straight from it.
const minLongText = 64 << 10

// LongText is valid UTF-8, measured for a str. It is immutable.
type LongText struct {
	// Length counts the characters. Widest is the last that is stored as they are:
	// that of ASCII, of Latin-1, of 16 bits, or of all.
	Length int
	Widest rune

	text   string
	chunks []textChunk
}

type textChunk struct {
	utf8          []byte
	first, length int // in characters
	widest        rune
}

// LongTextOf returns the text that a claimed buffer has as id, or nil.
func LongTextOf(id uint64) *LongText {
	found, _ := referred.Load(id)
	text, _ := found.(*LongText)
	return text
}

func (e *encoder) longText(s string) *pathError {
	if len(s) > MaxSize-e.size()-e.longBytes {
		return tooLarge()
	}
	text := measure(s)
	if text == nil {
		return invalidUTF8()
	}
	e.longBytes += len(s)
	e.refer(tagLongText, text, nil)
	e.cargo.longTexts++
	return nil
}

// measure returns nil if s is not valid.
func measure(s string) *LongText {
	t := &LongText{text: s}
	for rest := bytesOf(s); len(rest) > 0; {
		n := cutAt(rest, chunkSize)
		t.chunks, rest = append(t.chunks, textChunk{utf8: rest[:n]}), rest[n:]
	}
	var invalid atomic.Bool
	eachChunk(len(t.chunks), func(i int) {
		c := &t.chunks[i]
		switch found := fastutf8.Validate(c.utf8); {
		case found.IsASCII():
			c.length, c.widest = len(c.utf8), unicode.MaxASCII
		case found.IsUTF8():
			c.length, c.widest = countRunes(c.utf8)
		default:
			invalid.Store(true)
		}
	})
	if invalid.Load() {
		return nil
	}
	for i := range t.chunks {
		c := &t.chunks[i]
		c.first, t.Length, t.Widest = t.Length, t.Length+c.length, max(t.Widest, c.widest)
	}
	return t
}

// cutAt returns the length of a first piece of about size, which splits no character.
func cutAt(text []byte, size int) int {
	n := min(len(text), size)
	for n < len(text) && n < size+utf8.UTFMax && !utf8.RuneStart(text[n]) {
		n++
	}
	return n
}

const highBits = 0x8080808080808080

// countRunes is for valid text that is not ASCII. It looks at eight bytes at once: a
// character's later bytes are 10xxxxxx, and its first says how wide it is.
func countRunes(text []byte) (n int, widest rune) {
	var pastLatin1, past16Bits uint64
	for n = len(text); len(text) > 0; {
		var x uint64
		if len(text) >= 8 {
			x, text = binary.LittleEndian.Uint64(text), text[8:]
		} else {
			x, text = uint64(text[0]), text[1:]
		}
		n -= bits.OnesCount64(x &^ (x << 1) & highBits)
		first := x & (x << 1)
		pastLatin1 |= first & (x<<2 | x<<3 | x<<4 | x<<5)
		past16Bits |= first & (x << 2) & (x << 3)
	}
	switch {
	case past16Bits&highBits != 0:
		return n, unicode.MaxRune
	case pastLatin1&highBits != 0:
		return n, 0xffff
	}
	return n, unicode.MaxLatin1
}

// Write fills the items of a new str, which are as wide as Widest needs.
func (t *LongText) Write(items unsafe.Pointer) {
	eachChunk(len(t.chunks), func(i int) {
		switch c := t.chunks[i]; {
		case t.Widest > 0xffff:
			decodeRunes(unsafe.Slice((*uint32)(items), t.Length)[c.first:][:c.length], c.utf8)
		case t.Widest > unicode.MaxLatin1:
			decodeRunes(unsafe.Slice((*uint16)(items), t.Length)[c.first:][:c.length], c.utf8)
		case c.widest > unicode.MaxASCII:
			decodeRunes(unsafe.Slice((*byte)(items), t.Length)[c.first:][:c.length], c.utf8)
		default:
			copy(unsafe.Slice((*byte)(items), t.Length)[c.first:], c.utf8)
		}
	})
}

// decodeRunes checks nothing but its bounds, since measure has checked the rest.
func decodeRunes[T byte | uint16 | uint32](to []T, text []byte) {
	n, at := 0, 0
	for n+8 <= len(to) && at+8 <= len(text) {
		w, b := (*[8]T)(unsafe.Pointer(&to[n])), (*[8]byte)(unsafe.Pointer(&text[at]))
		switch x := binary.LittleEndian.Uint64(b[:]); {
		case x&0x80 == 0: // it writes eight, and keeps as many as are ASCII
			w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7] = T(b[0]), T(b[1]), T(b[2]), T(b[3]), T(b[4]), T(b[5]), T(b[6]), T(b[7])
			run := bits.TrailingZeros64(x&highBits) / 8
			n, at = n+run, at+run
		case x&0x20 == 0:
			w[0] = T(x&0x1f<<6 | x>>8&0x3f)
			n, at = n+1, at+2
		case x&0x10 == 0:
			w[0] = T(x&0x0f<<12 | x>>2&0xfc0 | x>>16&0x3f)
			n, at = n+1, at+3
		default:
			w[0] = T(x&0x07<<18 | x<<4&0x3f000 | x>>10&0xfc0 | x>>24&0x3f)
			n, at = n+1, at+4
		}
	}
	for ; n < len(to); n++ {
		r, size := utf8.DecodeRune(text[at:])
		to[n], at = T(r), at+size
	}
}

// OnlyText reports whether c is for nothing but long texts, which Spell puts in the buffer.
func (c *Cargo) OnlyText() bool {
	return c == nil || (c.longTexts == len(c.holds) && c.Shape == nil && c.owner == nil && c.releases == nil)
}

// Spell returns c's buffer with its long texts in it, so that it can leave the process.
func (c *Cargo) Spell(data []byte) []byte {
	if c == nil || c.longTexts == 0 {
		return data
	}
	var gaps []Gap
	r := newReader(data)
	for h := (header{}); r.at < len(data) && r.next(&h) == nil; {
		if h.tag == tagLongText {
			text := LongTextOf(h.word).text
			appendHeader(data[:r.at-headerSize], tagStr, uint64(len(text)))
			gaps = append(gaps, Gap{At: r.at, Body: bytesOf(text)})
		}
	}
	return Fill(nil, data, gaps)
}
