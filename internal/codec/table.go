package codec

import (
	"math"
	"reflect"
	"slices"
)

// minRows is the length from which a slice of structs is encoded as a table.
const minRows = 8

// tabular reports whether every value of the type is a dict with the same keys.
func (p *plan) tabular() bool {
	return p.form == formStruct && !p.customOut && len(p.fields) > 0 &&
		!slices.ContainsFunc(p.fields, func(f field) bool { return f.optional() })
}

// table encodes a slice of the struct that p describes.
func (e *encoder) table(p *plan, rows reflect.Value) *pathError {
	n, columns := rows.Len(), len(p.fields)
	e.depth++ // for the rows
	if err := e.open(tagTable, uint64(columns)<<32|uint64(n), n*columns); err != nil {
		return err
	}
	for i := range p.fields {
		e.buf = append(e.buf, p.fields[i].encoded...)
	}
	for row := range n {
		if err := e.reserve(columns, headerSize); err != nil {
			return err
		}
		for i := e.quickCells(p, rows, row, 0); i < columns; i = e.quickCells(p, rows, row, i+1) {
			f := &p.fields[i]
			if err := e.value(f.plan, f.in(rows.Index(row))); err != nil {
				return err.under(".%s", f.name).under("[%d]", row)
			}
		}
	}
	e.depth--
	return e.close(nil)
}

// expand reads a table, and returns a decoder for it as a list of dicts. Only a
// buffer that goes from Go to Go has one.
func (d *decoder) expand(h *header) (decoder, *pathError) {
	rows, columns := h.word&math.MaxUint32, h.word>>32
	if columns == 0 {
		return decoder{}, failf("the table has no columns")
	}
	next := func() ([]byte, *pathError) {
		from := d.at
		err := d.skip(1)
		return d.data[from:d.at], err
	}
	names := make([][]byte, columns)
	var err *pathError
	for i := range names {
		if names[i], err = next(); err != nil {
			return decoder{}, err
		}
	}
	buf := appendHeader(nil, tagList, rows)
	for i := range rows * columns {
		if i%columns == 0 {
			buf = appendHeader(buf, tagDict, columns)
		}
		value, err := next()
		if err != nil {
			return decoder{}, err
		}
		if buf = append(append(buf, names[i%columns]...), value...); uint64(len(buf)) > min(d.room, MaxSize) {
			return decoder{}, failf("the table would take too much memory")
		}
	}
	list := *d
	list.reader, list.room, list.strings = newReader(buf), d.room-min(d.room, uint64(len(buf))), nil
	return list, nil
}
