package codec

import (
	"encoding"
	"math"
	"math/big"
	"reflect"

	fastutf8 "github.com/segmentio/asm/utf8"
)

// AppendValue appends v, which must not come from an unexported field. root
// starts the path in an error. The Cargo is nil unless the value needs one.
func AppendValue(buf []byte, v reflect.Value, root string) ([]byte, *Cargo, error) {
	if out, ok := appendPlain(buf, v); ok {
		return out, nil, nil
	}
	return (&encoder{buf: buf}).root(v, root)
}

// AppendExpression is AppendValue for a request, which like a call's arguments may need Cargo.Spell.
func AppendExpression(buf []byte, expression any) ([]byte, *Cargo, error) {
	return (&encoder{buf: buf, refers: true}).root(reflect.ValueOf(expression), "")
}

func (e *encoder) root(v reflect.Value, name string) ([]byte, *Cargo, error) {
	defer e.abandon()
	return e.finish(e.dynamic(v).rooted(name))
}

// AppendLenient undoes DecodeLenient, for another process to do it again.
func AppendLenient(buf []byte, values []any) []byte {
	buf = appendHeader(buf, tagList, uint64(len(values)))
	for _, v := range values {
		e := encoder{buf: buf, lenient: true}
		if longer, _, err := e.finish(e.dynamic(reflect.ValueOf(v)).rooted("")); err == nil {
			buf = longer
		} else {
			buf = appendBody(buf, tagOpaque, "object")
		}
	}
	return buf
}

type encoder struct {
	// lenient lets an Opaque be encoded.
	lenient bool
	// refers lets long texts stay out of the buffer, and longBytes adds up their lengths.
	refers    bool
	longBytes int
	buf       []byte
	cargo     *Cargo
	depth     int
	// hashable is set inside a dict's key or a set's item.
	hashable bool
	sharing
}

// finish hands over the buffer and the cargo, unless there is an error.
func (e *encoder) finish(err error) ([]byte, *Cargo, error) {
	if err != nil {
		return nil, nil, err
	}
	if len(e.gaps) > 0 {
		e.buf = Fill(nil, e.buf, e.gaps)
	}
	cargo := e.cargo
	e.cargo = nil
	return e.buf, cargo, nil
}

// abandon is deferred, because a user's method may panic.
func (e *encoder) abandon() { e.cargo.Abandon() }

// size is the length that the buffer will have with its gaps filled.
func (e *encoder) size() int { return len(e.buf) + e.skipped }

func (e *encoder) header(t tag, word uint64) { e.buf = appendHeader(e.buf, t, word) }

// reserve makes room for n items of a size.
func (e *encoder) reserve(n, size int) *pathError {
	if n > MaxSize || n*size > MaxSize-e.size()-e.longBytes {
		return tooLarge()
	}
	// With some to spare, so that a large buffer is not left to append.
	if need := n*size + headerSize + min(len(e.buf)/8, minShared); need > cap(e.buf)-len(e.buf) {
		e.buf = Grow(e.buf, need)
	}
	return nil
}

func putBody[T string | []byte](e *encoder, t tag, body T) *pathError {
	if err := e.reserve(len(body), 1); err != nil {
		return err
	}
	e.buf = appendBulk(appendHeader(e.buf, t, uint64(len(body))), []byte(body))
	return nil
}

// text checks each piece while it is in the cache, and with vector instructions:
// the standard library's check takes ten times as long as the copy.
func (e *encoder) text(s string) *pathError {
	const piece = 32 << 10
	if e.refers && len(s) >= minLongText {
		return e.longText(s)
	}
	if err := e.reserve(len(s), 1); err != nil {
		return err
	}
	e.header(tagStr, uint64(len(s)))
	for s != "" {
		n, at := cutAt(bytesOf(s), piece), len(e.buf)
		if e.buf, s = append(e.buf, s[:n]...), s[n:]; !fastutf8.Valid(e.buf[at:]) {
			return invalidUTF8()
		}
	}
	return nil
}

func invalidUTF8() *pathError { return failf("the string is not valid UTF-8; pass it as []byte") }

// appendPlain appends a scalar that has no conversion of its own, and does not
// let v escape. It leaves any other value, and any error, to the encoder.
func appendPlain(buf []byte, v reflect.Value) ([]byte, bool) {
	if !v.IsValid() {
		return appendHeader(buf, tagNone, 0), true
	}
	if kind := v.Kind(); kind > reflect.Float64 && kind != reflect.String {
		return buf, false
	}
	if t := v.Type(); t.PkgPath() != "" {
		if p := planOf(t); p.customOut || !p.scalar() {
			return buf, false
		}
	}
	return appendScalar(buf, v)
}

// appendScalar is for the usual cases, and cannot fail in any other way.
func appendScalar(buf []byte, v reflect.Value) ([]byte, bool) {
	switch v.Kind() {
	case reflect.Bool:
		return appendBool(buf, v.Bool()), true
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return appendHeader(buf, tagInt, uint64(v.Int())), true
	case reflect.Float32, reflect.Float64:
		return appendHeader(buf, tagFloat, math.Float64bits(v.Float())), true
	case reflect.String:
		if s := v.String(); isQuickString(buf, s) {
			return appendBody(buf, tagStr, s), true
		}
	default:
		if n := v.Uint(); n <= math.MaxInt64 {
			return appendHeader(buf, tagInt, n), true
		}
	}
	return buf, false
}

// dynamic encodes a value whose type is not known beforehand.
func (e *encoder) dynamic(v reflect.Value) *pathError {
	var ok bool
	if e.buf, ok = appendPlain(e.buf, v); ok {
		return nil
	}
	return e.value(planOf(v.Type()), v)
}

func (e *encoder) value(p *plan, v reflect.Value) *pathError {
	if p.customOut {
		return e.custom(p, v)
	}
	return e.byForm(p, v)
}

func (e *encoder) byForm(p *plan, v reflect.Value) *pathError {
	if p.scalar() {
		var ok bool
		if e.buf, ok = appendScalar(e.buf, v); ok {
			return nil
		}
	}
	switch p.form {
	case formStruct:
		return e.record(p, v)
	case formArray:
		return e.array(v)
	case formInterface:
		return e.dynamic(v.Elem())
	case formString, formBytes, formList, formTuple, formSet, formMap, formItems, formPointer:
		if v.Kind() == reflect.Array {
			return e.contents(p, v)
		}
		return e.shared(p, v)
	case formUint:
		return e.bigInt(new(big.Int).SetUint64(v.Uint()))
	case formBigInt:
		return e.bigInt(methods(v).(*big.Int))
	case formName:
		e.buf = appendName(e.buf, tagName, v.Interface().(Name).String())
		return nil
	case formText:
		text, err := methods(v).(encoding.TextMarshaler).MarshalText()
		if err != nil {
			return failure(err)
		}
		return e.text(string(text))
	case formComplex, formTime, formDuration, formDecimal, formPath, formUUID:
		body, err := formatRare(p.form, v)
		if err != nil {
			return err
		}
		return putBody(e, tagRare, body)
	case formDirective:
		return e.directive(v.Interface())
	case formOpaque:
		if e.lenient {
			return putBody(e, tagOpaque, v.Field(0).String())
		}
		return p.unsupported()
	default:
		return p.unsupported()
	}
}

func (e *encoder) bigInt(n *big.Int) *pathError {
	if n.IsInt64() {
		e.header(tagInt, uint64(n.Int64()))
		return nil
	}
	return putBody(e, tagBigInt, hexText(n))
}

func hexText(n *big.Int) []byte {
	text := []byte("-0x")
	if n.Sign() > 0 {
		text = text[1:]
	}
	return new(big.Int).Abs(n).Append(text, 16)
}
