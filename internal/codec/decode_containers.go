package codec

import (
	"reflect"
)

func (d *decoder) container(h *header, p *plan, v reflect.Value) *pathError {
	n := int(h.word)
	named := layouts[h.tag] == pairs
	ordered := h.tag == tagList || h.tag == tagTuple || h.tag == tagNamedTuple
	set := h.tag == tagSet || h.tag == tagFrozenSet
	sequence := p.form == formList || p.form == formTuple || p.form == formBytes
	switch {
	case p.form == formStruct && named:
		return d.record(p, v, n)
	case p.form == formStruct && h.tag == tagTuple:
		return d.positional(p, v, n)
	case sequence && (ordered || (set && v.Kind() == reflect.Slice)):
		return d.sequence(p, v, n, named)
	case p.form == formSet && (set || h.tag == tagList || h.tag == tagTuple):
		return d.set(p, v, n, set)
	case p.form == formMap && named:
		return d.mapping(p, v, n)
	case p.form == formItems && named:
		return d.items(p, v, n)
	case p.form == formUnsupported:
		return p.unsupported()
	default:
		return mismatch(h, p.t)
	}
}

// resize makes a slice of n zero items, or checks that an array has n.
func (d *decoder) resize(v reflect.Value, n int) *pathError {
	if v.Kind() == reflect.Array {
		if n != v.Len() {
			return failf("got %d items, want %s", n, v.Type())
		}
		return nil
	}
	if err := d.allocate(uint64(n), v.Type().Elem()); err != nil {
		return err
	}
	v.Set(reflect.MakeSlice(v.Type(), n, n))
	return nil
}

func (d *decoder) sequence(p *plan, v reflect.Value, n int, named bool) *pathError {
	if err := d.resize(v, n); err != nil {
		return err
	}
	for i := 0; i < n; i++ {
		if named {
			if err := d.skip(1); err != nil {
				return err
			}
		} else if i += d.quickItems(p, v, i); i == n {
			break
		}
		if err := d.value(p.elem, v.Index(i)); err != nil {
			return err.under("[%d]", i)
		}
	}
	return nil
}

func (d *decoder) record(p *plan, v reflect.Value, n int) *pathError {
	var found []bool
	if p.required {
		found = make([]bool, len(p.fields))
	}
	var key header
	for i := 0; n > 0; n-- {
		if found == nil && i < len(p.fields) {
			quick := d.quickFields(p.fields[i:min(i+n, len(p.fields))], v)
			if i, n = i+quick, n-quick; n == 0 {
				break
			}
		}
		if err := d.next(&key); err != nil {
			return err
		}
		if key.tag != tagStr {
			return mismatch(&key, "a field's name").under("[%s]", "a key")
		}
		known, ok := p.byName[string(key.body)]
		if !ok {
			if err := d.skip(1); err != nil {
				return err
			}
			continue
		}
		i = known
		if err := d.field(&p.fields[i], v); err != nil {
			return err.under(".%s", string(key.body))
		}
		if found != nil {
			found[i] = true
		}
		i++
	}
	for i, ok := range found {
		if !ok && p.fields[i].required {
			return failf("it is required, and missing").under(".%s", p.fields[i].name)
		}
	}
	return nil
}

func (d *decoder) field(f *field, v reflect.Value) *pathError {
	if len(f.index) == 1 {
		return d.value(f.plan, v.Field(f.index[0]))
	}
	v, err := f.reach(v)
	if err != nil {
		return err
	}
	return d.value(f.plan, v)
}

func (d *decoder) positional(p *plan, v reflect.Value, n int) *pathError {
	if n != len(p.fields) {
		return failf("got %d items, want the %d fields of %s", n, len(p.fields), p.t)
	}
	for i := range p.fields {
		if err := d.field(&p.fields[i], v); err != nil {
			return err.under("[%d]", i)
		}
	}
	return nil
}

func (d *decoder) items(p *plan, v reflect.Value, n int) *pathError {
	if err := d.resize(v, n); err != nil {
		return err
	}
	for i := range n {
		if err := d.entry(p, v.Index(i).Field(0), v.Index(i).Field(1)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) entry(p *plan, key, value reflect.Value) *pathError {
	if err := d.value(p.key, key); err != nil {
		return err.under("[%s]", "a key")
	}
	if err := d.value(p.elem, value); err != nil {
		return err.underKey(key)
	}
	return nil
}

// fillMap makes a map of n entries from read. distinct says that Python told
// their keys apart.
func (d *decoder) fillMap(m reflect.Value, n int, distinct bool, read func(key, value reflect.Value) *pathError) *pathError {
	t := m.Type()
	for _, part := range []reflect.Type{t.Key(), t.Elem()} {
		if err := d.allocate(uint64(n)+1, part); err != nil {
			return err
		}
	}
	m.Set(reflect.MakeMapWithSize(t, n))
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	for i := range n {
		key.SetZero()
		value.SetZero()
		if err := read(key, value); err != nil {
			return err
		}
		if key.Kind() != reflect.String && !key.Comparable() {
			return failf("it has a key that a Go %s cannot hold", t)
		}
		if m.SetMapIndex(key, value); distinct && m.Len() <= i {
			return failf("two keys are the same as a Go %s", t.Key()).underKey(key)
		}
	}
	return nil
}

func (d *decoder) mapping(p *plan, m reflect.Value, n int) *pathError {
	return d.fillMap(m, n, true, func(key, value reflect.Value) *pathError { return d.entry(p, key, value) })
}

func (d *decoder) set(p *plan, m reflect.Value, n int, distinct bool) *pathError {
	return d.fillMap(m, n, distinct, func(key, _ reflect.Value) *pathError {
		if err := d.value(p.elem, key); err != nil {
			return err.under("[%s]", "an item")
		}
		return nil
	})
}
