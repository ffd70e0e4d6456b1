package objects

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// cache is a two-generation cache of recently used values, limited to maxBytes.
type cache[K comparable, V any] struct {
	mu                                    sync.Mutex
	currentGeneration, previousGeneration map[K]V
	usedBytes                             int
	maxBytes                              int
	measureSize                           func(V) int
}

const cacheEntryOverhead = 128

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.currentGeneration[key]
	if !ok {
		if value, ok = c.previousGeneration[key]; ok {
			c.insertLocked(key, value)
		}
	}
	return value, ok
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.insertLocked(key, value)
}

func (c *cache[K, V]) insertLocked(key K, value V) {
	if c.currentGeneration == nil || c.usedBytes > c.maxBytes/2 {
		c.previousGeneration, c.currentGeneration, c.usedBytes = c.currentGeneration, make(map[K]V, len(c.currentGeneration)), 0
	}
	c.currentGeneration[key] = value
	c.usedBytes += c.measureSize(value) + cacheEntryOverhead
}

func objectSize(object Object) int { return cap(object.Data) }

const blockSize = 16 << 10

// blockCache holds recently read blocks of packs. Consecutive commits are adjacent on disk, so a sequential read makes one
// system call for dozens of objects. Memory-mapping the packs would add them to the resident set size.
type blockCache struct {
	slots     [256]atomic.Pointer[block]
	packCount atomic.Int64
}

type block struct {
	pack  *pack
	start int64
	data  []byte
}

// packReader reads a pack sequentially from an offset.
type packReader struct {
	pack   *pack
	offset int64
}

func (r *packReader) Read(buffer []byte) (int, error) {
	n, err := r.pack.readBlock(buffer, r.offset)
	r.offset += int64(n)
	return n, err
}

func (p *pack) readBlock(buffer []byte, offset int64) (int, error) {
	start := offset - offset%blockSize
	slot := &p.blocks.slots[(start/blockSize+p.serialNumber*37)%int64(len(p.blocks.slots))]
	cachedBlock := slot.Load()
	if cachedBlock == nil || cachedBlock.pack != p || cachedBlock.start != start {
		cachedBlock = &block{p, start, make([]byte, blockSize)}
		n, err := p.file.ReadAt(cachedBlock.data, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		cachedBlock.data = cachedBlock.data[:n]
		slot.Store(cachedBlock)
	}
	if offset-start >= int64(len(cachedBlock.data)) {
		return 0, io.EOF
	}
	return copy(buffer, cachedBlock.data[offset-start:]), nil
}
