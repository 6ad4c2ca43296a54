package clocale

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLookup(t *testing.T) {
	for name, want := range map[string]string{
		"C": "C", "POSIX": "C", "C.UTF-8": "C.UTF-8", "C.utf8": "C.utf8",
		"": "", "xx_XX.UTF-8": "", "C\x00x": "", "LC_CTYPE=C;LC_NUMERIC=C": "", strings.Repeat("C", 1000): "",
	} {
		got, ok := Lookup(name)
		assert.Equal(t, want, got, "%q", name)
		assert.Equal(t, want != "", ok, "%q", name)
		assert.Equal(t, "C", Current(), "looking up %q changed the locale", name)
	}
}
