package codec

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func written[T byte | uint16 | uint32](text *LongText) []rune {
	items := make([]T, text.Length)
	text.Write(unsafe.Pointer(unsafe.SliceData(items)))
	runes := make([]rune, len(items))
	for i, item := range items {
		runes[i] = rune(item)
	}
	return runes
}

func TestLongTextHasTheCharactersOfItsString(t *testing.T) {
	limits := []rune{unicode.MaxASCII, unicode.MaxLatin1, 0xffff, unicode.MaxRune}
	edges := []rune{0, 'a', 0x7f, 0x80, 0xff, 0x100, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, unicode.MaxRune}
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom(edges), 1, 3).Draw(t, "characters")
		piece := rapid.StringOfN(rapid.SampledFrom(some), 1, 40, -1).Draw(t, "piece")
		times := rapid.SampledFrom([]int{1, 2, 9, 1 + chunkSize/len(piece)}).Draw(t, "times")
		s := strings.Repeat(piece, times) + rapid.String().Draw(t, "end")

		text, want := measure(s), []rune(s)
		require.Equal(t, limits[slices.IndexFunc(limits, func(r rune) bool { return r >= slices.Max(want) })], text.Widest)
		write := map[rune]func(*LongText) []rune{0x7f: written[byte], 0xff: written[byte], 0xffff: written[uint16], unicode.MaxRune: written[uint32]}
		require.True(t, slices.Equal(want, write[text.Widest](text)))
	})
}

func TestLongTextIsCheckedAcrossItsChunks(t *testing.T) {
	for _, bad := range []string{"\xff", "\xe2\x82", "\x80\x80\x80\x80\x80\x80", "\xed\xa0\x80"} {
		for before := chunkSize - 3; before <= chunkSize; before++ {
			_, _, err := AppendCall(nil, strings.Repeat("a", before)+bad+"z")
			assert.ErrorContains(t, err, "not valid UTF-8")
		}
	}
}

func TestLongTextIsSpeltOutForAnotherProcess(t *testing.T) {
	long := strings.Repeat("é", 3<<20)
	data, cargo, err := AppendCall(nil, 1, []string{long, "short", long[2:]}, long)
	require.NoError(t, err)
	assert.Less(t, len(data), 100)
	require.True(t, cargo.OnlyText())
	got, err := Decode[[]any](cargo.Spell(data))
	require.NoError(t, err)
	assert.True(t, assert.ObjectsAreEqual([]any{int64(1), []any{long, "short", long[2:]}, long}, got))

	cargo.Abandon()
	for id := range referred.Range {
		t.Errorf("text %d is still held", id)
	}
}

func TestLongTextsCountTowardsTheLimit(t *testing.T) {
	row := slices.Repeat([]string{strings.Repeat("a", minLongText)}, 200)
	_, _, err := AppendCall(nil, slices.Repeat([][]string{row}, 200))
	assert.ErrorContains(t, err, "1 GiB")
}
