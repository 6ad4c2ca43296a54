package wire

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/pyhost/pyhost/actors"
)

// Link is the inherited socket, and in the actor system the process at its other
// end. Any goroutine may use it, but no actor: a send blocks while the other side
// does not read, unless it takes a context.
type Link struct {
	conn   *net.UnixConn
	other  actors.Ref
	unplug func()

	lastID  atomic.Uint64
	waiting sync.Map // of chan *Frame, by ID

	// turn is held while a frame is written.
	turn chan struct{}
	// received has the sockets that came ahead of their frames.
	received []int
}

// laneOffer is an OpenLane frame with its socket.
type laneOffer struct {
	number uint64
	fd     int
}

// NewLink takes over fd.
func NewLink(fd int) (*Link, error) {
	file := os.NewFile(uintptr(fd), "link")
	defer func() { _ = file.Close() }() // the connection has a copy
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("it is no Unix socket"), conn.Close())
	}
	return &Link{conn: unix, turn: make(chan struct{}, 1)}, nil
}

// First reads a frame before Plug and Serve.
func (l *Link) First() (*Frame, error) {
	f := new(Frame)
	return f, Read(l.conn, f, nil)
}

// Plug enters the link in a system's registry, until Close. It comes before any Send.
func (l *Link) Plug(system *actors.System) { l.other, l.unplug = system.Plug(l) }

// SendUserMessage implements actor.Process. A failure shows in Serve.
func (l *Link) SendUserMessage(_ *actor.PID, msg any) {
	l.turn <- struct{}{}
	l.write(msg)
}

// write ends the turn.
func (l *Link) write(msg any) {
	defer func() { <-l.turn }()
	switch msg := msg.(type) {
	case *Frame:
		_, _ = Write(l.conn, msg, nil)
	case laneOffer:
		_, _ = Write(withRights{l.conn, msg.fd}, &Frame{Kind: OpenLane, Ref: msg.number}, nil)
	}
}

// SendSystemMessage implements actor.Process. Neither side may stop or watch the other's actors.
func (*Link) SendSystemMessage(*actor.PID, any) {}

// Stop implements actor.Process.
func (*Link) Stop(*actor.PID) {}

type withRights struct {
	conn *net.UnixConn
	fd   int
}

func (w withRights) Write(p []byte) (int, error) {
	n, _, err := w.conn.WriteMsgUnix(p, syscall.UnixRights(w.fd), nil)
	return n, err
}

// Send posts f to the other side.
func (l *Link) Send(f *Frame) { l.other.Send(f) }

// OpenLane gives the other side one end of a new lane, and returns this one.
func (l *Link) OpenLane(number uint64) (*Lane, error) {
	ours, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	l.other.Send(laneOffer{number, theirs})
	lane := NewLane(ours)
	if holdsOffers {
		lane.offered.Store(os.NewFile(uintptr(theirs), "offered lane"))
	} else {
		_ = syscall.Close(theirs) // if it was not sent, the lane is at its end
	}
	return lane, nil
}

// NewID returns a number for a request, which Cancel can name.
func (l *Link) NewID() uint64 { return l.lastID.Add(1) }

// Post sends f, with a new ID, and returns where its Reply will come.
func (l *Link) Post(f *Frame) <-chan *Frame {
	reply := l.expect(f)
	l.Send(f)
	return reply
}

func (l *Link) expect(f *Frame) <-chan *Frame {
	reply := make(chan *Frame, 1)
	f.ID = l.NewID()
	l.waiting.Store(f.ID, reply)
	return reply
}

// Offer is Post that gives up when ctx or life ends. With an error nothing is sent.
// Otherwise f goes ahead of any later frame, and must not be changed.
func (l *Link) Offer(ctx, life context.Context, f *Frame) (<-chan *Frame, error) {
	if err := actors.Offer(ctx, life, l.turn, struct{}{}); err != nil {
		return nil, err
	}
	reply := l.expect(f)
	go l.write(f) // half a frame cannot be taken back
	return reply, nil
}

// Withdraw cancels what Offer has sent, without waiting. Call it once at most, so
// that no more are held up than the socket has taken.
func (l *Link) Withdraw(f *Frame) { go l.Send(&Frame{Kind: Cancel, ID: f.ID}) }

// Ask is Offer that also waits for the Reply.
func (l *Link) Ask(ctx, life context.Context, f *Frame) (*Frame, error) {
	reply, err := l.Offer(ctx, life, f)
	if err != nil {
		return nil, err
	}
	return actors.Await(ctx, life, reply)
}

type rightsReader struct{ *Link }

func (r rightsReader) Read(p []byte) (int, error) {
	oob := make([]byte, syscall.CmsgSpace(4))
	n, oobn, _, _, err := r.conn.ReadMsgUnix(p, oob)
	if err != nil {
		return 0, err
	}
	controls, _ := syscall.ParseSocketControlMessage(oob[:oobn])
	for _, control := range controls {
		fds, _ := syscall.ParseUnixRights(&control)
		r.received = append(r.received, fds...)
	}
	return n, nil
}

// Serve receives until the link ends. It takes the replies, and passes on the rest.
// Neither function may block.
func (l *Link) Serve(handle func(*Frame), lane func(number uint64, fd int)) error {
	defer func() {
		for _, fd := range l.received {
			_ = syscall.Close(fd) // it was never used
		}
	}()
	for in := bufio.NewReader(rightsReader{l}); ; {
		f := new(Frame)
		if err := Read(in, f, nil); err != nil {
			return err
		}
		switch f.Kind {
		case Reply:
			if reply, ok := l.waiting.LoadAndDelete(f.ID); ok {
				reply.(chan *Frame) <- f
			}
		case OpenLane:
			if len(l.received) == 0 {
				return errors.New("pyhost: a thread's socket did not arrive; the process may have too many open files")
			}
			lane(f.Ref, l.received[0])
			l.received = l.received[1:]
		default:
			handle(f)
		}
	}
}

// Hangup ends Serve once it has had what has arrived, and fails later sends.
func (l *Link) Hangup() { Shutdown(l.conn) }

// Close frees the link.
func (l *Link) Close() {
	if _ = l.conn.Close(); l.unplug != nil { // nothing is buffered
		l.unplug()
	}
}
