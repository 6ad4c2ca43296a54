package lines

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAuthorsThatHaveGoneAreNotKeptForEver(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out)
	require.NoError(t, w.Write(-1, []byte("whole\noldest")))
	for author := range int64(maxAuthors) {
		assert.Equal(t, "whole\n", out.String())
		require.NoError(t, w.Write(author, []byte(".")))
	}
	assert.Equal(t, "whole\noldest", out.String())
	require.NoError(t, w.Close())
	assert.Equal(t, "whole\noldest"+strings.Repeat(".", maxAuthors), out.String())
	assert.Empty(t, turns, "the Writer is not kept either")
}
