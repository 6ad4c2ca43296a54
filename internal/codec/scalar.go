package codec

import (
	"math"
	"math/big"
	"reflect"
	"strconv"
)

// setScalar stores h in v if it is a bool or a number that v holds exactly.
func (h header) setScalar(v reflect.Value) *pathError {
	integer := h.tag == tagInt || h.tag == tagBigInt
	exact := true
	switch {
	case h.tag == tagBool && v.Kind() == reflect.Bool:
		v.SetBool(h.word != 0)
	case integer && v.CanInt():
		exact = h.tag == tagInt && !v.OverflowInt(int64(h.word))
		v.SetInt(int64(h.word))
	case integer && v.CanUint():
		n := h.word
		if exact = int64(n) >= 0; h.tag == tagBigInt {
			wide := h.bigInt()
			n, exact = wide.Uint64(), wide.IsUint64()
		}
		exact = exact && !v.OverflowUint(n)
		v.SetUint(n)
	case (integer || h.tag == tagFloat) && v.CanFloat():
		var f float64
		f, exact = h.float()
		v.SetFloat(f)
		exact = exact && (v.Float() == f || math.IsNaN(f))
	default:
		return failf("got %s, want %s", h.describe(), v.Type())
	}
	if !exact {
		return failf("%s does not fit %s", h.number(), v.Type())
	}
	return nil
}

func (h header) float() (f float64, exact bool) {
	const mantissa = 1 << 53
	if h.tag == tagFloat {
		return math.Float64frombits(h.word), true
	}
	if n := int64(h.word); h.tag == tagInt && -mantissa <= n && n <= mantissa {
		return float64(n), true
	}
	f, accuracy := h.bigInt().Float64()
	return f, accuracy == big.Exact
}

func (h header) number() string {
	const maxBitsShown = 256
	if h.tag == tagFloat {
		return strconv.FormatFloat(math.Float64frombits(h.word), 'g', -1, 64)
	}
	n := h.bigInt()
	if n.BitLen() > maxBitsShown {
		return "an int of " + strconv.Itoa(n.BitLen()) + " bits"
	}
	return n.String()
}

var pythonNames = map[tag]string{
	tagNone: "None", tagBool: "bool", tagInt: "int", tagBigInt: "int", tagFloat: "float", tagStr: "str",
	tagBytes: "bytes", tagList: "list", tagTuple: "tuple", tagDict: "dict",
}

func (h header) describe() string {
	if h.tag == tagOpaque {
		return "Python " + string(h.body)
	}
	return "Python " + pythonNames[h.tag]
}
