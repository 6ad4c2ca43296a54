package tests

import (
	"errors"
	"math"
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

const valuesSource = `
import array, collections, dataclasses, datetime as dt, decimal, enum, pathlib, types, typing, uuid
def same(x): return x
def seen(*args, **kwargs): return ascii((args, kwargs))
@dataclasses.dataclass(frozen=True, slots=True)
class Point:
    x: int
    y: int = 7
class Pair(typing.NamedTuple):
    x: int
    y: int
class Color(enum.Enum):
    RED = 1
    GREEN = 2
class Mode(enum.StrEnum):
    FAST = 'fast'
@dataclasses.dataclass
class User:
    user_id: int
    http_host: str
    extra: object
`

type point struct {
	X int `py:"x,required"`
	Y int `py:"y,omitempty"`
}

type classPoint point

func (classPoint) PythonClass() string { return "Point" }

type color int

func (color) PythonClass() string { return "__main__:Color" }

type day string

func (day) PythonClass() string { return "datetime:date.fromisoformat" }

type stamp struct {
	Made time.Duration `py:"made"`
	Note string        `py:"note"` // hidden by row's
}

type Labels struct {
	Label string `py:"label"`
}

type row struct {
	stamp
	*Labels
	Note    string `py:"note"`
	Score   uint8  `py:"score"`
	Tags    []int  `py:"tags,omitempty"`
	Secret  string `py:"-"`
	Untaged *bool
}

// celsius crosses as "21.5C", and also takes a bare number.
type celsius struct{ degrees float64 }

var errTooCold = errors.New("too cold")

func (c celsius) MarshalPython() (any, error) {
	if c.degrees < -274 {
		return nil, errTooCold
	}
	return strconv.FormatFloat(c.degrees, 'f', -1, 64) + "C", nil
}

func (c *celsius) UnmarshalPython(decode func(any) error) (err error) {
	var text string
	if decode(&text) != nil {
		return decode(&c.degrees)
	}
	c.degrees, err = strconv.ParseFloat(strings.TrimSuffix(text, "C"), 64)
	return err
}

func failure(_ any, err error) error { return err }

func assertRefused(t *testing.T, cases map[string]error) {
	t.Helper()
	for want, err := range cases {
		assert.ErrorIs(t, err, pyhost.ErrConversion, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestEveryKindOfValueCrossesBothWays(t *testing.T) {
	_, in := host(t, valuesSource)
	type UUID [16]byte // as in any UUID package
	roundTrip(t, in, complex(1.5, math.Inf(-1)), "(1.5-infj)")
	roundTrip(t, in, complex64(0.5i), "0.5j")
	roundTrip(t, in, *big.NewInt(-3), "-3")
	roundTrip(t, in, [2]byte{1, 2}, `b'\x01\x02'`)
	roundTrip(t, in, pyhost.Tuple{"a", nil}, "('a', None)")
	roundTrip(t, in, map[int]struct{}{2: {}, 1: {}}, "{1, 2}")
	roundTrip(t, in, map[point]bool{{1, 0}: true}, "{(1, 0): True}")
	roundTrip(t, in, pyhost.Items[[]int, string]{{Key: []int{2}, Value: "b"}, {Key: []int{1}, Value: "a"}}, "{(2,): 'b', (1,): 'a'}")
	roundTrip(t, in, pyhost.Items[map[int]struct{}, int]{{Key: map[int]struct{}{1: {}}, Value: 1}}, "{frozenset({1}): 1}")
	roundTrip(t, in, -1500*time.Microsecond, "datetime.timedelta(days=-1, seconds=86399, microseconds=998500)")
	roundTrip(t, in, time.Time{}, "datetime.datetime(1, 1, 1, 0, 0, tzinfo=datetime.timezone.utc)")
	roundTrip(t, in, pyhost.Decimal("1.50"), "Decimal('1.50')")
	roundTrip(t, in, pyhost.Path("/tmp/\xff"), `PosixPath('/tmp/\udcff')`)
	roundTrip(t, in, UUID{15: 1}, "UUID('00000000-0000-0000-0000-000000000001')")
	roundTrip(t, in, netip.MustParseAddr("::1"), "'::1'")
	roundTrip(t, in, day("2024-02-29"), "datetime.date(2024, 2, 29)")
	roundTrip(t, in, []color{2}, "[<Color.GREEN: 2>]")
	roundTrip(t, in, map[classPoint]int{{1, 2}: 3}, "{Point(x=1, y=2): 3}")
	roundTrip(t, in, []*celsius{{21.5}, nil}, "['21.5C', None]")
	roundTrip(t, in, row{Note: "n", Score: 1}, "{'made': datetime.timedelta(0), 'note': 'n', 'score': 1, 'Untaged': None}")
	roundTrip(t, in, &row{Labels: &Labels{"l"}, Tags: []int{1}, Untaged: new(true)},
		"{'made': datetime.timedelta(0), 'label': 'l', 'note': '', 'score': 0, 'tags': [1], 'Untaged': True}")
}

func TestPythonValuesFitSeveralGoTypes(t *testing.T) {
	ctx, in := host(t, valuesSource)
	for _, source := range []string{"Point(1, 2)", "Pair(1, 2)", "1, 2", "{'y': 2, 'z': object(), 'x': 1}", "types.SimpleNamespace(x=1, y=2)", "types.MappingProxyType({'x': 1, 'y': 2})"} {
		assert.Equal(t, point{1, 2}, eval[point](t, in, source), source)
	}
	for _, source := range []string{"Pair(1, 2)", "{1, 2}", "range(1, 3)", "collections.deque([1, 2])", "array.array('i', [1, 2])", "{1: 0, 2: 0}.keys()", "list(Color)"} {
		assert.Equal(t, []int{1, 2}, eval[[]int](t, in, source), source)
	}
	type user struct {
		UserID   int
		HTTPHost string
		Absent   int
	}
	assert.Equal(t, user{1, "h", 0}, eval[user](t, in, "User(1, 'h', object())"))
	assert.Equal(t, map[string]int{"x": 1, "y": 2}, eval[map[string]int](t, in, "Pair(1, 2)"))
	assert.Equal(t, pyhost.Items[string, int]{{Key: "b", Value: 2}, {Key: "a", Value: 1}},
		eval[pyhost.Items[string, int]](t, in, "(o := collections.OrderedDict(a=1, b=2)).move_to_end('a') or o"))
	assert.Equal(t, []string{"fast", "1E+3", "2024-01-02T03:00:00", "04:05:00", "a/b"},
		eval[[]string](t, in, "Mode.FAST, decimal.Decimal('1e3'), dt.datetime(2024, 1, 2, 3), dt.time(4, 5), pathlib.PurePath('a/b')"))
	assert.Equal(t, []float32{0.1, 3, 0.5}, eval[[]float32](t, in, "0.1, 3, 0.5"))
	assert.Equal(t, []celsius{{1}, {2}}, eval[[]celsius](t, in, "'1C', 2"))
	assert.Equal(t, []any{
		map[string]any{"x": int64(1), "y": int64(7)}, []any{int64(1), int64(2)}, []any{"s"}, int64(1), 2i, time.Second,
		time.Date(2024, 1, 2, 0, 0, 0, 0, time.UTC), pyhost.Decimal("1"), pyhost.UUID{15: 5}, pyhost.Path("p"), []byte("m"),
		pyhost.Items[any, any]{{Key: []any{}, Value: nil}}, map[any]any{nil: true},
	}, eval[any](t, in, `[Point(1), Pair(1, 2), {'s'}, Color.RED, 2j, dt.timedelta(seconds=1), dt.date(2024, 1, 2),
		decimal.Decimal(1), uuid.UUID(int=5), pathlib.Path('p'), memoryview(b'm'), {(): None}, {None: True}]`))

	withDefault, err := pyhost.Call[point](ctx, in, "same", classPoint{X: 1})
	require.NoError(t, err)
	assert.Equal(t, point{1, 7}, withDefault)
}

func TestTimesKeepTheirInstantAndZone(t *testing.T) {
	ctx, in := host(t, valuesSource)
	paris, err := time.LoadLocation("Europe/Paris")
	require.NoError(t, err)
	repeatedHour := time.Date(2024, 10, 27, 1, 30, 0, 0, time.UTC).In(paris)
	seen, err := pyhost.Call[string](ctx, in, "builtins:repr", repeatedHour)
	require.NoError(t, err)
	assert.Equal(t, "datetime.datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=zoneinfo.ZoneInfo(key='Europe/Paris'))", seen)
	back, err := pyhost.Call[time.Time](ctx, in, "same", repeatedHour)
	require.NoError(t, err)
	assert.Equal(t, repeatedHour.String()+" Europe/Paris", back.String()+" "+back.Location().String())

	now := time.Now()
	back, err = pyhost.Call[time.Time](ctx, in, "same", now)
	require.NoError(t, err)
	assert.True(t, back.Equal(now.Truncate(time.Microsecond)), "%v is not %v", back, now)
}

func TestConversionErrorsGiveThePath(t *testing.T) {
	ctx, in := host(t, valuesSource)
	type misspelt struct {
		A int `py:"a,omitemtpy"`
	}
	cold := failure(pyhost.Call[any](ctx, in, "same", map[string]celsius{"k": {-300}}))
	assert.ErrorIs(t, cold, errTooCold)
	assert.ErrorIs(t, cold, pyhost.ErrNotRun)
	assertRefused(t, map[string]error{
		`args[0]["k"]: too cold`:                        cold,
		"result.rows[1].score: 300 does not fit uint8":  failure(pyhost.Eval[struct{ Rows []row }](ctx, in, "{'rows': [{}, {'score': 300}]}")),
		"convert rows[0].note: the string is not valid": failure(pyhost.Call[any](ctx, in, "seen", pyhost.Kw("rows", []row{{Note: "\xff"}}))),
		"result.x: it is required":                      failure(pyhost.Eval[point](ctx, in, "{'y': 1}")),
		"got 3 items, want the 2 fields":                failure(pyhost.Eval[point](ctx, in, "1, 2, 3")),
		"got Python list, want tests.point":             failure(pyhost.Eval[point](ctx, in, "[1, 2]")),
		"result[0]: got Python bytes, want float64":     failure(pyhost.Eval[[]celsius](ctx, in, "[b'']")),
		"0.3333333333333333 does not fit float32":       failure(pyhost.Eval[float32](ctx, in, "1/3")),
		"1e+39 does not fit float32":                    failure(pyhost.Eval[float32](ctx, in, "1e39")),
		"does not fit complex64":                        failure(pyhost.Eval[complex64](ctx, in, "1j/3")),
		"got Python decimal.Decimal, want float64":      failure(pyhost.Eval[float64](ctx, in, "decimal.Decimal(1)")),
		"got Python int, want time.Duration":            failure(pyhost.Eval[time.Duration](ctx, in, "5")),
		"does not fit time.Duration":                    failure(pyhost.Eval[time.Duration](ctx, in, "dt.timedelta.max")),
		"2024-01-01T00:00:00 is no instant":             failure(pyhost.Eval[time.Time](ctx, in, "dt.datetime(2024, 1, 1)")),
		"is not in whole seconds":                       failure(pyhost.Eval[time.Time](ctx, in, "dt.datetime.now(dt.timezone(dt.timedelta(microseconds=1)))")),
		"got 3 bytes, want [2]uint8":                    failure(pyhost.Eval[[2]byte](ctx, in, "b'abc'")),
		"result[1]: two keys are the same":              failure(pyhost.Eval[map[int]int](ctx, in, "{1: 1, Color.RED: 2}")),
		"does not fit datetime":                         failure(pyhost.Call[any](ctx, in, "same", time.Time{}.AddDate(10000, 0, 0))),
		`"1,5" is not a decimal`:                        failure(pyhost.Call[any](ctx, in, "same", pyhost.Decimal("1,5"))),
		"no exported fields":                            failure(pyhost.Call[any](ctx, in, "same", errors.New("x"))),
		`unknown option "omitemtpy"`:                    failure(pyhost.Call[any](ctx, in, "same", misspelt{})),
		"follows a keyword":                             failure(pyhost.Call[any](ctx, in, "seen", pyhost.Kw("a", 1), 2)),
		`"x" is given twice`:                            failure(pyhost.Call[any](ctx, in, "seen", pyhost.Kw("x", 1), pyhost.Kwargs(point{}))),
		"belongs among a call's arguments":              failure(pyhost.Call[any](ctx, in, "seen", []any{pyhost.Kw("x", 1)})),
		"Kwargs got int":                                failure(pyhost.Call[any](ctx, in, "seen", pyhost.Kwargs(1))),
	})
	assert.EqualError(t, failure(pyhost.Call[any](ctx, in, "same", color(9))), "ValueError: 9 is not a valid Color")
}

func TestKeywordArguments(t *testing.T) {
	ctx, in := host(t, valuesSource)
	many := map[string]int{}
	for i := range 40 {
		many["k"+strconv.Itoa(i)] = i
	}
	onBothTargets(t, in, func(t *testing.T, target pyhost.Target) {
		seen, err := pyhost.Call[string](ctx, target, "seen", 1, pyhost.Kw("z", nil), pyhost.Kwargs(&point{X: 2}), pyhost.Kwargs(map[string]bool{"b": true, "a": false}), pyhost.Kwargs(nil))
		require.NoError(t, err)
		assert.Equal(t, "((1,), {'z': None, 'x': 2, 'a': False, 'b': True})", seen)
		back, err := pyhost.Call[map[string]int](ctx, target, "builtins:dict", pyhost.Kwargs(many))
		require.NoError(t, err)
		assert.Equal(t, many, back)
	})
}

// Long strings are made straight from Go's memory, in each of the four forms of a str.
func TestLongTextEachWay(t *testing.T) {
	ctx, in := host(t, "def same(text, piece, n): return text == piece * n + 'end' and hash(text) == hash(piece * n + 'end')")
	for _, piece := range []string{"plain ", "déjà ", "十二 é ", "a🙂é十"} {
		for _, n := range []int{20_000, 500_000} {
			text := strings.Repeat(piece, n) + "end"
			same, err := pyhost.Call[bool](ctx, in, "same", text, piece, n)
			require.NoError(t, err)
			assert.True(t, same, piece)
			back, err := pyhost.Call[map[string]string](ctx, in, "builtins:dict", pyhost.Kw("body", text))
			require.NoError(t, err)
			assert.True(t, back["body"] == text, piece)
		}
	}
}
