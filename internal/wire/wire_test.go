package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/internal/fuzzing"
	"github.com/pyhost/pyhost/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func encode(t require.TestingT, f *Frame) []byte {
	var buf bytes.Buffer
	_, err := Write(&buf, f, nil)
	require.NoError(t, err)
	return buf.Bytes()
}

func TestAClaimAloneTakesLittleMemory(t *testing.T) {
	head := encode(t, &Frame{Kind: Reply})
	head[headSize-1] = 0x40 // 1 GiB of data
	allocated := fuzzing.Allocated(func() { assert.ErrorIs(t, Read(bytes.NewReader(head), new(Frame), nil), io.EOF) })
	assert.Less(t, allocated, uint64(200<<20))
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
