// Package codec turns Go values into the flat buffer that crosses into Python,
// and back. Any goroutine may use it.
//
// A value is a tag byte and a little-endian 64-bit word, then a body if the tag
// has one. The engine's values.c reads and writes the same format.
package codec

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
)

type tag byte

const (
	tagNone   tag = 'N'
	tagBool   tag = '?' // word: 0 or 1
	tagInt    tag = 'i' // word: the value
	tagFloat  tag = 'f' // word: the IEEE 754 bits
	tagBigInt tag = 'I' // word: length; body: text as from Python's hex()
	tagStr    tag = 's' // word: length; body: UTF-8
	tagBytes  tag = 'b' // word: length; body: the bytes
	tagList   tag = '[' // word: count; body: the items
	tagTuple  tag = '(' // word: count; body: the items
	tagDict   tag = '{' // word: count; body: each key, then its value
	tagOpaque tag = '!' // word: length; body: what Python had instead, in words
)

const headerSize = 9

// The limits on one call's arguments, and on its result.
const (
	MaxDepth = 512
	MaxSize  = 1 << 30
)

// ErrConversion matches every error of this package.
var ErrConversion = errors.New("pyhost: cannot convert")

var bigIntType = reflect.TypeFor[big.Int]()

// pathError gathers its path on the way out, so that success pays nothing.
type pathError struct{ path, reason string }

const maxPathShown = 200

func failf(format string, args ...any) *pathError {
	return &pathError{reason: fmt.Sprintf(format, args...)}
}

func (e *pathError) under(format string, step any) *pathError {
	e.path = fmt.Sprintf(format, step) + e.path
	if len(e.path) > maxPathShown {
		e.path = e.path[:maxPathShown] + "..."
	}
	return e
}

func (e *pathError) Error() string { return fmt.Sprintf("%v %s: %s", ErrConversion, e.path, e.reason) }
func (e *pathError) Unwrap() error { return ErrConversion }
