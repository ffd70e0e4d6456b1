package table

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"
)

// ErrCorrupt wraps any failure to read stored rows. The rows are a cache, so the caller should rebuild them.
var ErrCorrupt = errors.New("the index is damaged")

// EncodedRow is a key with its CBOR-encoded row.
type EncodedRow struct {
	Key   string
	Value []byte
}

// Base is an immutable set of stored rows.
type Base interface {
	// Get returns nil for a key that has no row.
	Get(key string) ([]byte, error)
	// Scan returns the first rows, up to limit, with startKey <= key < endKey.
	Scan(startKey, endKey string, limit int) ([]EncodedRow, error)
}

// The capacities of the row cache and the miss cache. The latter is small because few absent keys are read repeatedly.
const maxCachedRows, maxCachedMisses = 20_000, 512

// cachingReader caches reads from a Base and records the first error, so that the fold need not check each read.
type cachingReader struct {
	base Base
	err  atomic.Pointer[error]

	mu          sync.Mutex
	cachedRows  map[string]any
	absentKeys  map[string]bool
	pageByRange map[[2]string][]EncodedRow
}

func (r *cachingReader) firstError() error {
	if err := r.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (r *cachingReader) recordError(err error) {
	if err != nil {
		wrappedErr := fmt.Errorf("%w: %w", ErrCorrupt, err)
		r.err.CompareAndSwap(nil, &wrappedErr)
	}
}

func (r *cachingReader) readPage(startKey, endKey string) []EncodedRow {
	if r.base == nil {
		return nil
	}
	r.mu.Lock()
	rows, isCached := r.pageByRange[[2]string{startKey, endKey}]
	r.mu.Unlock()
	if isCached {
		return rows
	}
	rows, err := r.base.Scan(startKey, endKey, pageSize)
	r.recordError(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pageByRange == nil || len(r.pageByRange) > maxCachedRows/pageSize {
		r.pageByRange = map[[2]string][]EncodedRow{}
	}
	r.pageByRange[[2]string{startKey, endKey}] = rows
	return rows
}

func readRow[Row any](r *cachingReader, key string) (row Row, ok bool) {
	if r.base == nil {
		return row, false
	}
	r.mu.Lock()
	cachedRow, isCached := r.cachedRows[key]
	isCached = isCached || r.absentKeys[key]
	r.mu.Unlock()
	if isCached {
		row, ok = cachedRow.(Row)
		return row, ok
	}
	value, err := r.base.Get(key)
	if r.recordError(err); value == nil {
		r.cacheMiss(key)
		return row, false
	}
	row = decodeRow[Row](r, value)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cachedRows == nil || len(r.cachedRows) > maxCachedRows {
		r.cachedRows = map[string]any{}
	}
	r.cachedRows[key] = row
	return row, true
}

func (r *cachingReader) cacheMiss(key string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.absentKeys == nil {
		r.absentKeys = map[string]bool{}
	} else if len(r.absentKeys) >= maxCachedMisses {
		clear(r.absentKeys)
	}
	r.absentKeys[key] = true
}

func decodeRow[Row any](r *cachingReader, value []byte) (row Row) {
	r.recordError(cbor.Unmarshal(value, &row))
	return row
}
