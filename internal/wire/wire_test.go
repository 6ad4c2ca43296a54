package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func encode(t require.TestingT, f *Frame) []byte {
	var buf bytes.Buffer
	_, err := Write(&buf, f, nil)
	require.NoError(t, err)
	return buf.Bytes()
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, &Frame{Kind: Run, Op: 1, ID: 2, Ref: 3, Text: []byte("f"), Shape: []byte{1}, Data: make([]byte, 2*small)}))
	f.Add(encode(f, Answer(1, nil, messages.NotRun(context.Canceled))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		if Read(bytes.NewReader(data), &frame, nil) == nil {
			require.True(t, bytes.HasPrefix(data, encode(t, &frame)))
			require.Equal(t, frame.Flags&Failed != 0, frame.Failure() != nil)
		}
	})
}

func TestAClaimAloneTakesLittleMemory(t *testing.T) {
	head := encode(t, &Frame{Kind: Reply})
	head[headSize-1] = 0x40 // 1 GiB of data
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.ErrorIs(t, Read(bytes.NewReader(head), new(Frame), nil), io.EOF)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(200<<20))
	head[headSize-1] = 0xff
	assert.ErrorContains(t, Read(bytes.NewReader(head), new(Frame), nil), "claims")
}

func TestErrorsKeepTheirTextAndSentinels(t *testing.T) {
	sent := fmt.Errorf("\xff: %w", messages.NotRun(context.DeadlineExceeded))
	got := Answer(1, nil, sent).Failure()
	assert.EqualError(t, got, sent.Error())
	assert.ErrorIs(t, got, messages.ErrNotRun)
	assert.ErrorIs(t, got, context.DeadlineExceeded)
	assert.NotErrorIs(t, got, messages.ErrMayHaveRun)
}
