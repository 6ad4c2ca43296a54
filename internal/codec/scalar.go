package codec

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"reflect"
	"strconv"
)

// setScalar stores h in v if it is a bool or a number that v can hold. It does
// not let v escape, and changes it only if it succeeds.
func (h *header) setScalar(v reflect.Value) *pathError {
	integer := h.tag == tagInt || h.tag == tagBigInt
	switch {
	case h.tag == tagBool && v.Kind() == reflect.Bool:
		v.SetBool(h.word != 0)
		return nil
	case integer && v.CanInt():
		if h.tag == tagInt && !v.OverflowInt(int64(h.word)) {
			v.SetInt(int64(h.word))
			return nil
		}
	case integer && v.CanUint():
		if n, ok := h.unsigned(); ok && !v.OverflowUint(n) {
			v.SetUint(n)
			return nil
		}
	case (integer || h.tag == tagFloat) && v.CanFloat():
		if f, ok := h.float(v.Kind() == reflect.Float32); ok {
			v.SetFloat(f)
			return nil
		}
	case (integer || h.tag == tagFloat) && v.CanComplex():
		if f, ok := h.float(v.Kind() == reflect.Complex64); ok {
			v.SetComplex(complex(f, 0))
			return nil
		}
	default:
		return mismatch(h, v.Type())
	}
	return failf("%s does not fit %s", h.number(), v.Type())
}

func (h *header) unsigned() (uint64, bool) {
	if h.tag == tagInt {
		return h.word, int64(h.word) >= 0
	}
	n, err := h.bigInt()
	return n.Uint64(), err == nil && n.IsUint64()
}

func (h *header) float(narrow bool) (f float64, fits bool) {
	const mantissa = 1 << 53
	if h.tag == tagFloat {
		f = math.Float64frombits(h.word)
		return f, !narrow || fitsFloat32(f)
	}
	if n := int64(h.word); h.tag == tagInt && -mantissa <= n && n <= mantissa {
		f, fits = float64(n), true
	} else if wide, err := h.bigInt(); err == nil {
		var accuracy big.Accuracy
		f, accuracy = wide.Float64()
		fits = accuracy == big.Exact
	}
	return f, fits && (!narrow || float64(float32(f)) == f)
}

// fitsFloat32 accepts what a float32 holds exactly, or prints with the same
// digits, as it does 0.1.
func fitsFloat32(f float64) bool {
	narrow := float64(float32(f))
	if narrow == f || math.IsNaN(f) {
		return true
	}
	var a, b [32]byte
	return bytes.Equal(strconv.AppendFloat(a[:0], narrow, 'e', -1, 32), strconv.AppendFloat(b[:0], f, 'e', -1, 64))
}

// bigInt never returns nil.
func (h *header) bigInt() (*big.Int, *pathError) {
	n := big.NewInt(int64(h.word))
	if h.tag == tagInt {
		return n, nil
	}
	text, negative := bytes.CutPrefix(h.body, []byte("-"))
	digits, ok := bytes.CutPrefix(text, []byte("0x"))
	raw, err := hex.DecodeString("0"[:len(digits)%2] + string(digits))
	if !ok || err != nil {
		return n, malformed()
	}
	if n.SetBytes(raw); negative {
		n.Neg(n)
	}
	return n, nil
}

func (h *header) number() string {
	const maxBitsShown = 256
	if h.tag == tagFloat {
		return strconv.FormatFloat(math.Float64frombits(h.word), 'g', -1, 64)
	}
	n, _ := h.bigInt()
	if n.BitLen() > maxBitsShown {
		return "an int of " + strconv.Itoa(n.BitLen()) + " bits"
	}
	return n.String()
}

var pythonTypes = map[tag]string{
	tagNone: "None", tagBool: "bool", tagInt: "int", tagBigInt: "int", tagFloat: "float", tagStr: "str",
	tagBytes: "bytes", tagList: "list", tagTable: "list", tagTuple: "tuple", tagSet: "set", tagFrozenSet: "frozenset",
	tagDict: "dict", tagRecord: "dataclass", tagNamedTuple: "named tuple", tagLoan: "memoryview",
	tagArray: "numpy.ndarray",
}

func (h *header) pythonType() string {
	if h.tag == tagOpaque || h.tag == tagRefused {
		return string(h.body)
	}
	name := pythonTypes[h.tag]
	if h.tag == tagRare && len(h.body) > 0 {
		name = rareTypes[rareKind(h.body[0])]
	}
	if name == "" {
		return "object"
	}
	return name
}

func (h *header) describe() string {
	name := h.pythonType()
	if h.tag == tagOpaque && name == "str" { // no other str is opaque
		name += " with a lone surrogate"
	}
	if h.tag == tagArray {
		if a, err := h.parseArray(); err == nil {
			name += " " + a.String()
		}
	}
	return "Python " + name
}

func mismatch(h *header, want any) *pathError { return failf("got %s, want %s", h.describe(), want) }
