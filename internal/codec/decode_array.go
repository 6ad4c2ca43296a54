package codec

import (
	"encoding/binary"
	"math"
	"math/big"
	"reflect"
	"unsafe"
)

// array stores an ndarray. An Array wants its very dtype. Anything else gets what
// it would from the array's tolist().
func (d *decoder) array(h *header, p *plan, v reflect.Value) *pathError {
	a, err := h.parseArray()
	switch {
	case err != nil:
		return err
	case p.form == formArray:
		data := v.Field(dataField)
		if want := dtypeOf(data.Type().Elem()); want != a.dtype {
			return mismatch(h, "an array of "+want.String())
		}
		v.Field(shapeField).Set(reflect.ValueOf(a.shape()))
		return d.copyItems(a, data)
	case a.rank() == 0:
		return d.instead(a.appendItem(nil), p, v)
	case p.form != formList && p.form != formTuple && p.form != formBytes:
		return h.setLeaf(p, v)
	case a.rank() == 1 && dtypeOf(p.elem.t) == a.dtype && !p.elem.customIn && p.elem.form != formDuration:
		return d.copyItems(a, v)
	}
	list, err := d.unfold(a)
	if err != nil {
		return err
	}
	return d.instead(list, p, v)
}

func (d *decoder) naturalArray(h *header) (any, *pathError) {
	a, err := h.parseArray()
	if err != nil {
		return nil, err
	}
	v := reflect.New(arrayTypes[a.dtype]).Elem()
	err = d.array(h, planOf(v.Type()), v)
	return v.Interface(), err
}

// copyItems fills a slice or an array whose items have a's dtype.
func (d *decoder) copyItems(a ndarray, v reflect.Value) *pathError {
	n, item := len(a.items)/int(a.dtype.size), v.Type().Elem()
	first := unsafe.Pointer(unsafe.SliceData(a.items))
	if d.owned && v.Kind() == reflect.Slice && n > 0 && uintptr(first)%uintptr(item.Align()) == 0 {
		v.Set(reflect.SliceAt(item, first, n))
	} else if err := d.resize(v, n); err != nil {
		return err
	} else {
		appendBulk(memoryOf(v)[:0], a.items)
	}
	if a.dtype.kind == 'b' { // numpy takes any byte but 0 for true, and Go does not
		bools := memoryOf(v)
		for i, b := range bools {
			bools[i] = min(b, 1)
		}
	}
	return nil
}

// unfold encodes a as the list of its rows, or of its items.
func (d *decoder) unfold(a ndarray) ([]byte, *pathError) {
	n, row := a.dim(0), ndarray{dtype: a.dtype, dims: a.dims[8:]}
	each, appendRow := row.encodedSize(), ndarray.appendTo
	if row.rank() == 0 {
		each, appendRow = headerSize, ndarray.appendItem
	}
	// An empty array can have any number of rows.
	if uint64(n) > d.room/uint64(each) {
		return nil, failf("%d rows would take too much memory", n)
	}
	d.room -= uint64(n * each)
	size := headerSize + n*each
	if row.rank() > 0 {
		size += len(a.items)
	}
	list, step := appendHeader(make([]byte, 0, size), tagList, uint64(n)), len(a.items)/max(n, 1)
	for i := range n {
		row.items = a.items[i*step : (i+1)*step]
		list = appendRow(row, list)
	}
	return list, nil
}

// instead decodes other data in place of the value that has just been read.
func (d *decoder) instead(data []byte, p *plan, v reflect.Value) *pathError {
	other := decoder{reader: newReader(data), depth: d.depth, hops: d.hops, room: d.room}
	err := other.value(p, v)
	d.room = other.room
	return err
}

// appendItem encodes the one item of an array that has no dimensions.
func (a ndarray) appendItem(buf []byte) []byte {
	if a.dtype.kind == 'c' {
		half := len(a.items) / 2
		text, _ := formatRare(formComplex, reflect.ValueOf(complex(floatIn(a.items[:half]), floatIn(a.items[half:]))))
		return appendBody(buf, tagRare, text)
	}
	var padded [8]byte
	unused := 64 - 8*copy(padded[:], a.items)
	switch word := binary.LittleEndian.Uint64(padded[:]); {
	case a.dtype.kind == 'b':
		return appendBool(buf, word != 0)
	case a.dtype.kind == 'f':
		return appendHeader(buf, tagFloat, math.Float64bits(floatIn(a.items)))
	case a.dtype.kind == 'i':
		return appendHeader(buf, tagInt, uint64(int64(word)<<unused>>unused))
	case word > math.MaxInt64:
		return appendBody(buf, tagBigInt, hexText(new(big.Int).SetUint64(word)))
	default:
		return appendHeader(buf, tagInt, word)
	}
}

func floatIn(item []byte) float64 {
	if len(item) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(item)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(item))
}
