package lines

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
)

const (
	// pipeAuthor stands for all who write to the pipe, which does not tell them apart.
	pipeAuthor = -1
	// pipeCapacity lets one read take all that a pipe holds.
	pipeCapacity = 64 << 10
)

// Pipe is a way into a Writer for authors that need a file descriptor. It has a
// name so that another process can open it.
type Pipe struct {
	// Path may be removed by whoever has opened it.
	Path string

	to      *Writer
	file    *os.File
	conn    syscall.RawConn
	copier  sync.WaitGroup
	closing atomic.Bool

	mu     sync.Mutex
	buffer []byte
	err    error // the first of to's, since those who write to a pipe cannot be told
}

// OpenPipe returns a Pipe that is to be closed before w.
func (w *Writer) OpenPipe() (*Pipe, error) {
	path, err := filepath.Abs(filepath.Join(os.TempDir(), "pyhost-"+rand.Text()))
	if err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	// Open for writing too, it does not end when an author leaves.
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(&os.PathError{Op: "open", Path: path, Err: err}, os.Remove(path))
	}
	p := &Pipe{Path: path, to: w, file: os.NewFile(uintptr(fd), path), buffer: make([]byte, pipeCapacity)}
	p.conn, _ = p.file.SyscallConn() // it fails only for a nil file
	p.copier.Go(func() {
		_ = p.conn.Read(func(fd uintptr) (done bool) { // until Close
			for !p.closing.Load() && p.copyOnce(fd) {
				continue
			}
			return false
		})
	})
	return p, nil
}

func (p *Pipe) copyOnce(fd uintptr) (copied bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, _ := syscall.Read(int(fd), p.buffer)
	if n > 0 {
		p.err = cmp.Or(p.err, p.to.Write(pipeAuthor, bytes.Clone(p.buffer[:n])))
	}
	return n > 0
}

// CatchUp returns once the Writer has what is in the pipe now.
func (p *Pipe) CatchUp() {
	_ = p.conn.Control(func(fd uintptr) { p.copyOnce(fd) }) // it fails only after Close
}

// Flush is CatchUp that also writes the pipe's unfinished line.
func (p *Pipe) Flush() error {
	p.CatchUp()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.to.Flush(pipeAuthor)
}

// Close does not wait for authors that are left. They find the pipe broken.
func (p *Pipe) Close() error {
	p.closing.Store(true)
	p.CatchUp()
	err := p.file.Close()
	p.copier.Wait()
	_ = os.Remove(p.Path) // it is usually gone
	return errors.Join(p.err, err)
}
