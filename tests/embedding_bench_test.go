package tests

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pyhost/pyhost"
)

func benchRuntime(b *testing.B) *pyhost.Runtime {
	rt, err := pyhost.Start(b.Context(), pyhost.Config{Python: python.Executable})
	require.NoError(b, err)
	return rt
}

// repeat times one Python statement.
func repeat(b *testing.B, name string, cfg pyhost.InterpreterConfig, statement string) {
	b.Run(name, func(b *testing.B) {
		rt := benchRuntime(b)
		in, err := rt.NewInterpreter(b.Context(), cfg)
		require.NoError(b, err)
		b.ResetTimer()
		require.NoError(b, in.Exec(b.Context(), fmt.Sprintf("for _ in range(%d): %s", b.N, statement)))
		b.StopTimer()
		require.NoError(b, rt.Close(b.Context()))
	})
}

func BenchmarkPrint(b *testing.B) {
	r, w, err := os.Pipe()
	require.NoError(b, err)
	drained := async(func() error { _, err := io.Copy(io.Discard, r); return err })
	for _, size := range []int{40, 64 << 10} {
		line := fmt.Sprintf("line = 'x' * %d\n", size)
		plain := fmt.Sprintf("import sys; sys.stdout = open(%d, 'w', buffering=1, closefd=False)", w.Fd())
		repeat(b, fmt.Sprint(size, "/plain-pipe"), pyhost.InterpreterConfig{Setup: line + plain}, "print(line)")
		repeat(b, fmt.Sprint(size, "/writer-pipe"), pyhost.InterpreterConfig{Setup: line, Stdout: w}, "print(line)")
		repeat(b, fmt.Sprint(size, "/writer-discard"), pyhost.InterpreterConfig{Setup: line, Stdout: io.Discard}, "print(line)")
	}
	require.NoError(b, w.Close())
	require.NoError(b, <-drained)
	require.NoError(b, r.Close())
}

func BenchmarkLogging(b *testing.B) {
	const setup = "import logging, os; log = logging.getLogger('app'); extra = {f'k{i}': (i, 'text', 1.5, [i])[i % 4] for i in range(20)}\n"
	plain := pyhost.InterpreterConfig{Setup: setup + "logging.basicConfig(filename=os.devnull, level='INFO')"}
	repeat(b, "plain", plain, "log.info('n=%d', 1)")
	cfg := pyhost.InterpreterConfig{Setup: setup, Logger: slog.New(slog.NewJSONHandler(io.Discard, nil))}
	repeat(b, "slog", cfg, "log.info('n=%d', 1)")
	repeat(b, "slog-20-extras", cfg, "log.info('n=%d', 1, extra=extra)")
	repeat(b, "slog-discarded", cfg, "log.debug('n=%d', 1)")
}

// BenchmarkImport takes the standard library as the FS. It times a whole NewInterpreter.
func BenchmarkImport(b *testing.B) {
	stdlib := os.DirFS(filepath.Join(python.BasePrefix, "lib", "python3.14"))
	const small, large = "import colorsys", "import asyncio, unittest, http.server, email.mime.text, argparse"
	for _, c := range []struct {
		name string
		cfg  pyhost.InterpreterConfig
		cold bool
	}{
		{name: "nothing"},
		{name: "writers", cfg: pyhost.InterpreterConfig{Stdout: io.Discard, Stderr: io.Discard}},
		{name: "logger", cfg: pyhost.InterpreterConfig{Logger: slog.Default()}},
		{name: "small/disk", cfg: pyhost.InterpreterConfig{Setup: small}},
		{name: "small/fs", cfg: pyhost.InterpreterConfig{Setup: small, FS: stdlib}},
		{name: "large/disk", cfg: pyhost.InterpreterConfig{Setup: large}},
		{name: "large/fs", cfg: pyhost.InterpreterConfig{Setup: large, FS: stdlib}},
		{name: "large/fs-first", cfg: pyhost.InterpreterConfig{Setup: large, FS: stdlib}, cold: true},
	} {
		b.Run(c.name, func(b *testing.B) {
			rt := benchRuntime(b)
			_, err := rt.NewInterpreter(b.Context(), c.cfg)
			require.NoError(b, err)
			for b.Loop() {
				if b.StopTimer(); c.cold {
					require.NoError(b, rt.Close(b.Context()))
					rt = benchRuntime(b)
				}
				b.StartTimer()
				in, err := rt.NewInterpreter(b.Context(), c.cfg)
				b.StopTimer()
				require.NoError(b, err)
				require.NoError(b, in.Close(b.Context()))
				b.StartTimer()
			}
			require.NoError(b, rt.Close(b.Context()))
		})
	}
}
