package threadactor

import "bytes"

// Retired reports whether the member has stopped serving its pool for good.
func (m *Member) Retired() bool { return m.retired.Load() }

// Awaiting counts the member's calls that go on in its event loop, and so take no thread.
func (m *Member) Awaiting() int { return int(m.awaiting.Load()) }

// KeepPin makes Done undo a Pin of m.
func (c *Call) KeepPin(m *Member) { c.pin = m }

// TakeData returns the result, which stays the caller's when c is reused.
func (c *Call) TakeData() []byte {
	data := c.Data
	if c.Data = c.small[:0]; cap(data) == len(c.small) { // it may be this Call's, or its twin's
		return bytes.Clone(data)
	}
	return data
}
