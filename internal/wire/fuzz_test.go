package wire

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/fuzzing"
	"github.com/pyhost/pyhost/messages"
	"github.com/pyhost/pyhost/preconfig"
)

func FuzzRead(f *testing.F) {
	run := encode(f, &Frame{Kind: Run, Op: 1, ID: 2, Ref: 3, Text: []byte("f"), Shape: []byte{1}, Data: []byte("data")})
	examples := [][]byte{
		run, append(encode(f, &Frame{Kind: Cancel, ID: 2}), run...),
		encode(f, &Frame{Kind: Call, Data: make([]byte, small+1)}), encode(f, Answer(1, nil, messages.NotRun(context.Canceled))),
	}
	fuzzing.Run(f, 1000, examples, func(t *testing.T, data []byte) {
		var frame, inPieces Frame
		var err error
		stream := bytes.NewReader(data)
		allocated := fuzzing.Allocated(func() { err = Read(stream, &frame, nil) })
		require.Less(t, allocated, uint64(4*(firstStep+stepGrowth*len(data))))
		errInPieces := Read(iotest.HalfReader(bytes.NewReader(data)), &inPieces, []byte("a used buffer"))
		if require.Equal(t, err, errInPieces); err != nil {
			return
		}
		taken := data[:len(data)-stream.Len()]
		require.Equal(t, taken, encode(t, &frame), "it takes one frame, and loses nothing of it")
		require.Equal(t, taken, encode(t, &inPieces))
		require.Error(t, Read(bytes.NewReader(taken[:len(taken)-1]), new(Frame), nil))
		require.Equal(t, frame.Flags&Failed != 0, frame.Failure() != nil)
	})
}

// maxUnpacked is far more than gob allocates on a claim alone, which is 10 MiB at a time.
const maxUnpacked = 128 << 20

func repacks[T any](t *testing.T, data []byte) {
	var value T
	var err error
	require.Less(t, fuzzing.Allocated(func() { value, err = Unpack[T](data) }), uint64(maxUnpacked+1024*len(data)))
	if err != nil {
		return
	}
	packed := Pack(value)
	back, err := Unpack[T](packed)
	require.NoError(t, err)
	require.Equal(t, packed, Pack(back)) // not the values: gob makes empty slices nil
}

func FuzzPayloads(f *testing.F) {
	frames := []engine.Frame{{File: "a.py", Line: 1, Function: "f"}}
	examples := [][]byte{
		Pack(Config{Flags: []string{"-O"}, Preconfig: preconfig.Python(), SwitchInterval: time.Second, Number: 1, Events: []string{"open"}}),
		Pack([]Thread{{ThreadState: engine.ThreadState{ID: 1, Frames: frames, Handling: []string{"KeyError"}}, Lane: 2}}),
		Pack(Failure{Text: "text", Sentinels: 5, Class: "OSError", Origin: 1, Description: []byte{1}, Origins: []uint64{0, 2}}),
		Pack(Failure{Text: "text", Sentinels: 1 << 7, Class: "OSError", Message: "message"}),
		Pack(frames), Pack([]string{"open", ""}), Pack([]uint64{1, 1 << 63}),
	}
	fuzzing.Run(f, 500, examples, func(t *testing.T, data []byte) {
		repacks[Config](t, data)
		repacks[[]Thread](t, data)
		repacks[Failure](t, data)
		repacks[[]engine.Frame](t, data)
		repacks[[]string](t, data)
		repacks[[]uint64](t, data)

		// Whatever arrives as a failure is an error that can be sent on.
		unknown := func(uint64) error { return nil }
		got := (&Frame{Flags: Failed, Data: data}).Err(unknown)
		passedOn := Answer(1, nil, got).Err(unknown)
		require.EqualError(t, passedOn, got.Error())
		for _, sentinel := range sentinels {
			require.Equal(t, errors.Is(got, sentinel), errors.Is(passedOn, sentinel), sentinel)
		}
	})
}
