package codec

import (
	"encoding/hex"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// rareKind is a type that crosses as text. values.py has Python's side.
type rareKind byte

const (
	rareComplex  rareKind = 'c' // the two parts, with a space between
	rareDatetime rareKind = 't' // ISO 8601 with an offset, then a space and the zone's key if it has one
	rareNaive    rareKind = 'n' // ISO 8601
	rareDate     rareKind = 'd' // ISO 8601
	rareTime     rareKind = 'o' // ISO 8601
	rareDelta    rareKind = 'e' // microseconds
	rareDecimal  rareKind = 'm'
	rareUUID     rareKind = 'u'
	rarePath     rareKind = 'p' // as the file system has it, which need not be UTF-8
)

var rareTypes = map[rareKind]string{
	rareComplex: "complex", rareDatetime: "datetime.datetime", rareNaive: "datetime.datetime",
	rareDate: "datetime.date", rareTime: "datetime.time", rareDelta: "datetime.timedelta",
	rareDecimal: "decimal.Decimal", rareUUID: "uuid.UUID", rarePath: "pathlib.Path",
}

// Old zones have offsets with seconds.
const isoLayout, isoLayoutWithSeconds = "2006-01-02T15:04:05.999999-07:00", "2006-01-02T15:04:05.999999-07:00:00"

// Python allows larger exponents, but not on every platform.
var decimalSyntax = regexp.MustCompile(`^(?i)[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,17})?|inf(inity)?|s?nan\d*)$`)

func formatRare(f form, v reflect.Value) ([]byte, *pathError) {
	switch f {
	case formComplex:
		return fmt.Appendf(nil, "%c%v %v", rareComplex, real(v.Complex()), imag(v.Complex())), nil
	case formDuration:
		return strconv.AppendInt([]byte{byte(rareDelta)}, time.Duration(v.Int()).Microseconds(), 10), nil
	case formDecimal:
		if !decimalSyntax.MatchString(v.String()) {
			return nil, failf("%.40q is not a decimal number", v.String())
		}
		return append([]byte{byte(rareDecimal)}, v.String()...), nil
	case formPath:
		return append([]byte{byte(rarePath)}, v.String()...), nil
	case formUUID:
		return append([]byte{byte(rareUUID)}, formatUUID(addressable(v).Bytes())...), nil
	default:
		return formatTime(*methods(v).(*time.Time))
	}
}

func formatUUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func formatTime(t time.Time) ([]byte, *pathError) {
	const day = 24 * 60 * 60
	layout := isoLayout
	_, offset := t.Zone()
	if offset%60 != 0 {
		layout = isoLayoutWithSeconds
	}
	if t.Year() < 1 || t.Year() > 9999 || offset <= -day || offset >= day {
		return nil, failf("%s does not fit datetime.datetime", t.Format(layout))
	}
	text := t.AppendFormat([]byte{byte(rareDatetime)}, layout)
	if offset < 0 && offset > -60 { // Go takes the sign from the minutes
		text = fmt.Appendf(t.AppendFormat(text[:1], "2006-01-02T15:04:05.999999"), "-00:00:%02d", -offset)
	}
	if zone := t.Location().String(); zoneKey.MatchString(zone) {
		text = append(append(text, ' '), zone...)
	}
	return text, nil
}

var zoneKey = regexp.MustCompile(`^[A-Z][A-Za-z]{1,15}(/[\w+-]{1,32}){1,2}$`)

// zones spares reading a file for each value. Names come from data, so it is bounded.
var zones struct {
	sync.Map // of string to *time.Location, which is nil if there is none
	count    atomic.Int64
}

func loadZone(key string) *time.Location {
	const maxZones = 2048
	if zone, ok := zones.Load(key); ok {
		return zone.(*time.Location)
	}
	if !zoneKey.MatchString(key) || zones.count.Add(1) > maxZones {
		return nil
	}
	zone, _ := time.LoadLocation(key)
	zones.Store(key, zone)
	return zone
}

func parseTime(text string) (time.Time, *pathError) {
	text, key, _ := strings.Cut(text, " ")
	sign := max(strings.LastIndexAny(text, "+-"), 0)
	wall, err := time.Parse("2006-01-02T15:04:05", text[:sign])
	if err != nil {
		return wall, malformed()
	}
	// Not by a layout, which would lose the sign of an offset under a minute.
	clock, err := time.Parse(time.TimeOnly, (text[sign+1:] + ":00")[:min(len(text)-sign+2, len(time.TimeOnly))])
	if err != nil || len(text)-sign-1 > len(time.TimeOnly) {
		return wall, failf("the offset %.20q is not in whole seconds", text[sign:])
	}
	offset := clock.Hour()*3600 + clock.Minute()*60 + clock.Second()
	if text[sign] == '-' {
		offset = -offset
	}
	t := wall.Add(-time.Duration(offset) * time.Second)
	if zone := loadZone(key); zone != nil {
		if _, agreed := t.In(zone).Zone(); agreed == offset {
			return t.In(zone), nil
		}
	}
	if offset == 0 {
		return t, nil
	}
	return t.In(time.FixedZone("", offset)), nil
}

// parseRare returns the Go value that stands for a rare type in an interface.
func (h *header) parseRare() (any, *pathError) {
	if len(h.body) == 0 {
		return nil, malformed()
	}
	switch text := string(h.body[1:]); rareKind(h.body[0]) {
	case rareComplex:
		first, second, _ := strings.Cut(text, " ")
		re, err1 := strconv.ParseFloat(first, 64)
		if im, err2 := strconv.ParseFloat(second, 64); err1 == nil && err2 == nil {
			return complex(re, im), nil
		}
	case rareDatetime:
		return parseTime(text)
	case rareDate:
		if t, err := time.Parse(time.DateOnly, text); err == nil {
			return t, nil
		}
	case rareNaive, rareTime:
		return nil, failf("the %s %.40s is no instant: give it a date and a time zone, or ask for a string", h.pythonType(), text)
	case rareDelta:
		const most = math.MaxInt64 / int64(time.Microsecond)
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n > most || n < -most {
			return nil, failf("%.40s µs does not fit time.Duration", text)
		}
		return time.Duration(n) * time.Microsecond, nil
	case rareDecimal:
		return Decimal(text), nil
	case rarePath:
		return Path(text), nil
	case rareUUID:
		if raw, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(raw) == len(UUID{}) {
			return UUID(raw), nil
		}
	}
	return nil, malformed()
}

var rareForms = map[rareKind]form{
	rareComplex: formComplex, rareDatetime: formTime, rareNaive: formTime, rareDate: formTime,
	rareDelta: formDuration, rareDecimal: formDecimal, rareUUID: formUUID, rarePath: formPath,
}

func (h *header) setRare(p *plan, v reflect.Value) *pathError {
	if len(h.body) == 0 {
		return malformed()
	}
	kind, text := rareKind(h.body[0]), h.body[1:]
	if rareForms[kind] != p.form {
		switch kind {
		case rareComplex, rareDelta: // their text is only the codec's
			return mismatch(h, p.t)
		case rareDatetime:
			iso, _, _ := strings.Cut(string(text), " ")
			text = text[:len(iso)]
		default:
		}
		return h.setText(p, v, text)
	}
	parsed, err := h.parseRare()
	if err != nil {
		return err
	}
	if c, ok := parsed.(complex128); ok && v.Kind() == reflect.Complex64 && (!fitsFloat32(real(c)) || !fitsFloat32(imag(c))) {
		return failf("%v does not fit %s", c, p.t)
	}
	if id, ok := parsed.(UUID); ok {
		copy(v.Bytes(), id[:])
	} else {
		v.Set(reflect.ValueOf(parsed).Convert(p.t))
	}
	return nil
}
