// Package bytecode keeps compiled modules in memory, as __pycache__ does on
// disk. Any goroutine may use it.
package bytecode

import (
	"crypto/sha256"
	"sync"
)

// maxBytes is the most bytecode that a Cache holds.
const maxBytes = 64 << 20

// Key identifies a module's source.
type Key [sha256.Size]byte

// KeyOf includes the file's name because the bytecode does.
func KeyOf(name string, source []byte) Key {
	hash := sha256.New()
	hash.Write([]byte(name + "\x00"))
	hash.Write(source)
	return Key(hash.Sum(nil))
}

// Cache serves one runtime, which fixes the rest of what bytecode depends on:
// Python's version, the optimization level and other options. Its zero value works.
type Cache struct {
	mu    sync.Mutex
	codes map[Key][]byte
	size  int
}

// Get returns nil if there is none. The result is not to be changed.
func (c *Cache) Get(key Key) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.codes[key]
}

// Put takes over code. It evicts at random: interpreters import in the same
// order, so evicting the least recently used would always miss.
func (c *Cache) Put(key Key, code []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(code) > maxBytes || c.codes[key] != nil {
		return
	}
	for other, evicted := range c.codes {
		if c.size+len(code) <= maxBytes {
			break
		}
		c.size -= len(evicted)
		delete(c.codes, other)
	}
	if c.codes == nil {
		c.codes = map[Key][]byte{}
	}
	c.codes[key] = code
	c.size += len(code)
}
