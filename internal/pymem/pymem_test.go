package pymem

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/pyhost/pyhost/engine"
	"github.com/pyhost/pyhost/internal/pyfind"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestLayoutMatchesTheRealHeaders(t *testing.T) {
	source := "#define Py_BUILD_CORE_MODULE\n#include <Python.h>\n#include <stddef.h>\n#include <internal/pycore_debug_offsets.h>\n#include <internal/pycore_interpframe_structs.h>\n"
	same := func(theirs string, ours int) {
		source += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", theirs, ours)
	}
	at := 3 * wordSize
	for name := range entryNames {
		same("offsetof(_Py_DebugOffsets, "+name+")", at)
		at += wordSize
	}
	same("offsetof(PyThreadState, exc_info)", excInfoOffset)
	same("offsetof(PyThreadState, gilstate_counter)", gilstateCounterOffset)
	same("offsetof(_PyErr_StackItem, previous_item)", previousItemOffset)
	same("sizeof(PyCompactUnicodeObject) - sizeof(PyASCIIObject)", compactUnicodeExtra)
	same("FRAME_OWNED_BY_INTERPRETER", ownedByInterpreter)

	python, err := pyfind.Find(t.Context(), "")
	require.NoError(t, err)
	cc := exec.CommandContext(t.Context(), "cc", "-fsyntax-only", "-xc", "-I"+filepath.Join(python.BasePrefix, "include", python.Name()), "-")
	cc.Stdin = strings.NewReader(source)
	out, err := cc.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// arena is memory that starts at address 0.
type arena []byte

func (a arena) Read(address uint64, buf []byte) bool {
	return address < uint64(len(a)) && copy(buf, a[address:]) == len(buf)
}

// table is a _Py_DebugOffsets with every structure 256 bytes long.
func table(version uint64, offset func() uint64) arena {
	data := binary.NativeEndian.AppendUint64(binary.NativeEndian.AppendUint64([]byte(cookie), version), 0)
	for name := range entryNames {
		if strings.HasSuffix(name, ".size") {
			data = binary.NativeEndian.AppendUint64(data, 256)
		} else {
			data = binary.NativeEndian.AppendUint64(data, offset())
		}
	}
	return append(data, make([]byte, pageSize-len(data))...)
}

func TestOffsetsAreChecked(t *testing.T) {
	inside := func() uint64 { return 8 }
	for want, mem := range map[string]arena{
		"does not start with": make(arena, pageSize),
		"is for version 0x2":  table(2, inside),
		"finalizing at 300":   table(1, func() uint64 { return 300 }),
	} {
		_, err := ReadOffsets(mem, 0, 1)
		assert.ErrorContains(t, err, want)
	}
}

func TestWildAddressesAreOnlyUnreadable(t *testing.T) {
	self, err := OpenSelf()
	require.NoError(t, err)
	for _, address := range []uint64{0, 1, 1 << 62, 1<<64 - 1} {
		assert.False(t, self.Read(address, make([]byte, pageSize)))
	}
	require.NoError(t, self.Close())
}

// The garbage is mostly small numbers and pointers into itself, so that it looks like lists, with cycles.
func TestGarbageEndsTheWalk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	walked := 0
	for range 300 {
		offsets, err := ReadOffsets(table(1, func() uint64 { return 8 * random.Uint64N(8) }), 0, 1)
		require.NoError(t, err)
		var mem arena
		for range pageSize / wordSize {
			mem = binary.NativeEndian.AppendUint64(mem, []uint64{0, 0, 64, 64, 8 * random.Uint64N(32), random.Uint64()}[random.IntN(6)])
		}
		rt := Runtime{Offsets: offsets, CodeType: 64}
		states, _ := rt.Walk(mem, func(uint64) engine.Breaker { return nil })
		walked += len(states)
		for at := range uint64(32) {
			assert.LessOrEqual(t, len(rt.Frames(mem, 8*at)), maxFrames)
		}
	}
	assert.Positive(t, walked, "some of it was taken for an interpreter")
}
