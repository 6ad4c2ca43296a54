package bytecode

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCacheIsBounded(t *testing.T) {
	var c Cache
	code := make([]byte, maxBytes/4)
	for _, name := range []string{"a", "b", "c", "d", "e", "e", "f"} {
		c.Put(KeyOf(name, nil), code)
		assert.Len(t, c.Get(KeyOf(name, nil)), len(code))
	}
	c.Put(KeyOf("huge", nil), make([]byte, maxBytes+1))
	assert.Nil(t, c.Get(KeyOf("huge", nil)))
	assert.Len(t, c.codes, 4)
}
