package private

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnotherLayoutWorksOrIsAClearError(t *testing.T) {
	want := strings.NewReader("")
	got, err := Field[io.Reader](&struct {
		other   *int
		renamed *strings.Reader
	}{new(int), want})
	require.NoError(t, err)
	assert.Same(t, want, got)

	for _, owner := range []any{nil, new(int), (*struct{})(nil), &struct{ reader io.Reader }{want}, &struct{ reader *strings.Reader }{}} {
		_, err := Field[io.Reader](owner)
		assert.ErrorContains(t, err, "version of protoactor-go")
	}
}
