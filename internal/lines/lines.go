// Package lines passes what many authors write in pieces to an io.Writer as
// whole lines. Any goroutine may use it.
package lines

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
)

const (
	// MaxLine is the most of an unfinished line that is held back.
	MaxLine = 1 << 20
	// maxAuthors is the most unfinished lines. It is for authors that have gone.
	maxAuthors = 4096
)

// Writer holds each author's unfinished line. An author makes one call at a time.
type Writer struct {
	to *destination

	mu         sync.Mutex
	unfinished map[int64]line
	begun      uint64
	// spare is the last line's memory, which spares the next from growing.
	spare []byte
}

type line struct {
	text  []byte
	order uint64
}

// NewWriter returns a Writer that takes turns with all others that have the same w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{to: openDestination(w), unfinished: map[int64]line{}}
}

// Write takes over data, and writes the lines that it completes.
func (w *Writer) Write(author int64, data []byte) error {
	ready := w.add(author, data)
	if ready == nil {
		return nil
	}
	err := w.to.write(ready)
	if cap(ready) <= 2*MaxLine {
		w.mu.Lock()
		w.spare = ready[:0]
		w.mu.Unlock()
	}
	return err
}

// add returns what is ready to be written.
func (w *Writer) add(author int64, data []byte) (ready []byte) {
	end := 0
	if bytes.IndexByte(data, '\n') >= 0 { // it is many times faster than LastIndexByte
		end = bytes.LastIndexByte(data, '\n') + 1
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	held, found := w.unfinished[author]
	if found {
		if end > 0 {
			end += len(held.text)
		}
		data = append(held.text, data...)
	}
	if end == len(data) || len(data)-end > MaxLine {
		delete(w.unfinished, author)
		return data
	}
	if end > 0 {
		ready = data[:end]
	}
	if end > 0 || !found {
		data, w.spare = append(w.spare, data[end:]...), nil
		w.begun++
		held.order = w.begun
	}
	w.unfinished[author] = line{data, held.order}
	if len(w.unfinished) > maxAuthors {
		ready = append(ready, w.take(w.oldest(author))...)
	}
	return ready
}

func (w *Writer) oldest(author int64) int64 {
	order := w.unfinished[author].order
	for other, l := range w.unfinished {
		if l.order < order {
			author, order = other, l.order
		}
	}
	return author
}

func (w *Writer) take(author int64) []byte {
	defer delete(w.unfinished, author)
	return w.unfinished[author].text
}

// Flush writes author's unfinished line. Those of the others may be in mid-print.
func (w *Writer) Flush(author int64) error {
	w.mu.Lock()
	text := w.take(author)
	w.mu.Unlock()
	return w.to.write(text)
}

// Close writes the unfinished lines, oldest first. It is the last call, and overlaps no other.
func (w *Writer) Close() (err error) {
	defer w.to.close()
	for _, l := range slices.SortedFunc(maps.Values(w.unfinished), func(a, b line) int { return cmp.Compare(a.order, b.order) }) {
		err = errors.Join(err, w.to.write(l.text))
	}
	clear(w.unfinished)
	return err
}
