// Package wire is what a host and a child process say to each other.
//
// The inherited socket is their link: it carries messages in any order, and each
// side sends to the other as to an actor. Each thread also gets a lane, a socket
// of its own on which requests and callbacks nest like calls.
//
// A cluster's client and node exchange the same frames, on a link of their own.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"

	"github.com/pyhost/pyhost/internal/codec"
)

// Version changes with this package, the codec's format and internal/pylib.
const Version = 3

// Kind says what a Frame is. It is a plain value.
type Kind uint8

// Frames that expect a Reply are marked with a question mark.
const (
	Reply Kind = iota + 1

	// On the link, from the host.
	Start   // ? Ref is Version, and Data a Config
	Listen  // ? Data is the names of audit events
	Inspect // ? the Reply has a list of Thread
	Sample  // ? Ref is the period; the Reply has a list of engine.Sample, and Cancel hastens it
	Raise   // ? Text is the class, and Ref a lane or 0
	Pause   // ? it lasts until it is cancelled
	Close   // ?
	Cancel  // ID is a request, or a message that expects a Reply
	Ring    // ID is the key, and Ref the bell

	// On the link, from either side.
	OpenLane // Ref is the lane's number, and the frame brings its socket

	// On the link, from the child.
	Done    // the Reply to the request ID, which was Suspended
	Built   // the result of the callback ID no longer needs its cargo
	Release // Ref is a function that Python has dropped
	Forget  // Ref is an error that Python has dropped

	// On a lane, from the host.
	Run     // ? an engine.Request
	Drop    // Data is handles
	Frames  // ?
	Handled // ?

	// On a lane, from the child.
	Take     // ? Ref is a function's token; the Reply has its name and Shape
	Call     // ? Ref is that token, ID the request that is calling or 0, and Text the thread
	Audit    // ? Text is the event
	OpenCode // ? Text is the path

	// From a cluster's client, which also sends Start, Run and Cancel. Its requests
	// have a route in place of a Shape, and their time limit in Ref.
	Open   // ? Run for a stream, which is then known by this ID
	Step   // ? Data is a stream's ID
	Shut   // ? Data is a stream's ID
	Locate // ? the Reply has the id of an interpreter

	// From a cluster's node, whose every Reply has in Ref what Room would say of its pool.
	Room    // Data says for each pool how many of the client's calls it can take
	Leaving // it takes no more calls

	kinds
)

// Flags qualify a Frame. They are a plain value.
type Flags uint8

// The flags.
const (
	Failed    Flags = 1 << iota // Data is a Failure
	Suspended                   // the result will come as Done
	Urgent                      // the request is a pending call
	Laden                       // the result needs Built
	Ended                       // the callback's context has ended, which a Cancel may have yet to say
	Sealed                      // the callback has no thread to lend
	Refused                     // the request did not run, and another node may take it
	Quick                       // the request took next to no time on its node
)

// Frame is one message. One goroutine owns it at a time.
type Frame struct {
	Kind    Kind
	Flags   Flags
	Op      uint8
	ID, Ref uint64
	// Text and Shape are never empty slices after Read.
	Text, Shape, Data []byte
}

const (
	headSize = 3 + 2*8 + 3*4
	// maxPart leaves a part room for a largest value and what goes round it.
	maxPart = codec.MaxSize + 1<<20
	// small parts are copied, so that a frame takes one write.
	small = 32 << 10
	// Read makes room for firstStep of a part, and then for stepGrowth times what
	// has arrived. Each step copies the ones before it.
	firstStep, stepGrowth = 1 << 20, 128
)

// Write sends f, with scratch as its buffer. It returns the buffer.
func Write(w io.Writer, f *Frame, scratch []byte) ([]byte, error) {
	parts := [...][]byte{f.Text, f.Shape, f.Data}
	buf := scratch[:0]
	buf = append(buf, byte(f.Kind), byte(f.Flags), f.Op)
	buf = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(buf, f.ID), f.Ref)
	for _, part := range parts {
		if len(part) > maxPart {
			return buf, fmt.Errorf("%w: %d bytes are too many for a child process", codec.ErrConversion, len(part))
		}
		buf = binary.LittleEndian.AppendUint32(buf, uint32(len(part)))
	}
	for _, part := range parts {
		if len(part) <= small {
			buf = append(buf, part...)
			continue
		}
		for _, piece := range [][]byte{buf, part} {
			if _, err := w.Write(piece); err != nil {
				return buf, err
			}
		}
		buf = buf[:0]
	}
	if len(buf) == 0 {
		return buf, nil
	}
	_, err := w.Write(buf)
	return buf, err
}

// Read receives a frame, with its Data in data if that has room.
func Read(r io.Reader, f *Frame, data []byte) error {
	var head [headSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	*f = Frame{
		Kind: Kind(head[0]), Flags: Flags(head[1]), Op: head[2],
		ID: binary.LittleEndian.Uint64(head[3:]), Ref: binary.LittleEndian.Uint64(head[11:]), Data: data[:0],
	}
	if f.Kind == 0 || f.Kind >= kinds {
		return fmt.Errorf("pyhost: a frame is of the unknown kind %d", f.Kind)
	}
	for i, part := range []*[]byte{&f.Text, &f.Shape, &f.Data} {
		size := int(binary.LittleEndian.Uint32(head[19+4*i:]))
		if size > maxPart {
			return fmt.Errorf("pyhost: a frame claims %d bytes", size)
		}
		// In steps, so that a claim alone takes little memory.
		for have := 0; have < size; have = len(*part) {
			more := int(min(int64(size-have), max(firstStep, int64(have)*stepGrowth)))
			*part = codec.Grow(*part, more)[:have+more]
			if _, err := io.ReadFull(r, (*part)[have:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// Pack encodes one of this package's structures, for the slow paths.
func Pack(v any) []byte {
	var buf bytes.Buffer
	_ = gob.NewEncoder(&buf).Encode(v) // the types are ours, and encodable
	return buf.Bytes()
}

// Unpack undoes Pack.
func Unpack[T any](data []byte) (v T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&v)
	return v, err
}
