// Package table provides typed key-value tables over stored rows that are loaded on demand.
//
// A [View] combines a [Base], which holds the rows at one position of a timeline, with an overlay of all later changes. Copying
// a view is cheap, so each reader has its own snapshot.
package table

import (
	"iter"
	"strings"
)

// Table is a collection of rows of one type. Rows are values: callers must copy a slice in a row before modifying it.
type Table[Row any] struct {
	prefix       string
	overlayIndex int
}

// New declares a table. Its one-byte name must be unique.
func New[Row any](name byte) Table[Row] { return Table[Row]{prefix: string(name)} }

// NewGrowing declares a table whose size is proportional to the number of events. Its changes use a separate overlay, so that
// they neither slow down nor evict the frequently used rows of other tables.
func NewGrowing[Row any](name byte) Table[Row] {
	return Table[Row]{prefix: string(name), overlayIndex: 1}
}

// Get returns the row for key and true, or the zero row and false if key has no row.
func (t Table[Row]) Get(v *View, key string) (row Row, ok bool) {
	key = t.prefix + key
	if overlayEntry, found := v.overlay[t.overlayIndex].Lookup(key); found {
		row, ok = overlayEntry.row.(Row)
		return row, ok
	}
	return readRow[Row](v.base, key)
}

// GetOrZero is like Get, for a table in which a missing row means the zero row.
func (t Table[Row]) GetOrZero(v *View, key string) Row {
	row, _ := t.Get(v, key)
	return row
}

// Has reports whether key has a row.
func (t Table[Row]) Has(v *View, key string) bool {
	_, found := t.Get(v, key)
	return found
}

// Put writes a row.
func (t Table[Row]) Put(v *View, key string, row Row) { v.setRow(t.overlayIndex, t.prefix+key, row) }

// Delete removes a row.
func (t Table[Row]) Delete(v *View, key string) { v.setRow(t.overlayIndex, t.prefix+key, nil) }

// DeletePrefix removes the rows whose keys start with prefix.
func (t Table[Row]) DeletePrefix(v *View, prefix string) {
	for key := range t.Scan(v, prefix) {
		t.Delete(v, key)
	}
}

// Update changes a row in place, starting from the zero row if there is none.
func (t Table[Row]) Update(v *View, key string, modify func(*Row)) {
	row := t.GetOrZero(v, key)
	modify(&row)
	t.Put(v, key, row)
}

// Scan yields the rows whose keys start with prefix, in key order. The loop may write to the view.
func (t Table[Row]) Scan(v *View, prefix string) iter.Seq2[string, Row] {
	return func(yield func(string, Row) bool) {
		for startKey, endKey := t.prefix+prefix, computePrefixEnd(t.prefix+prefix); startKey < endKey; {
			var page []keyedRow[Row]
			page, startKey = t.readPage(v, startKey, endKey)
			for _, entry := range page {
				if !yield(entry.key[len(t.prefix):], entry.row) {
					return
				}
			}
		}
	}
}

// ScanValues is like Scan, without the keys.
func (t Table[Row]) ScanValues(v *View, prefix string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		t.Scan(v, prefix)(func(_ string, row Row) bool { return yield(row) })
	}
}

// ScanSet yields the rows whose keys are in set.
func (t Table[Row]) ScanSet(v *View, set Table[bool]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		set.Scan(v, "")(func(key string, _ bool) bool { return yield(t.GetOrZero(v, key)) })
	}
}

type keyedRow[Row any] struct {
	key string
	row Row
}

const pageSize = 64

// readPage merges the next stored rows with the overlay, and returns the start key of the following page.
func (t Table[Row]) readPage(v *View, startKey, endKey string) (page []keyedRow[Row], nextKey string) {
	storedRows := v.base.readPage(startKey, endKey)
	if nextKey = endKey; len(storedRows) == pageSize {
		nextKey = storedRows[pageSize-1].Key + "\x00"
	}
	takeStoredBefore := func(key string) {
		for ; len(storedRows) > 0 && storedRows[0].Key < key; storedRows = storedRows[1:] {
			page = append(page, keyedRow[Row]{storedRows[0].Key, decodeRow[Row](v.base, storedRows[0].Value)})
		}
	}
	for key, overlayEntry := range v.overlay[t.overlayIndex].Ascend(startKey) {
		if key >= nextKey || len(page) >= pageSize {
			nextKey = min(nextKey, key)
			break
		}
		takeStoredBefore(key)
		if len(storedRows) > 0 && storedRows[0].Key == key {
			storedRows = storedRows[1:]
		}
		if row, ok := overlayEntry.row.(Row); ok {
			page = append(page, keyedRow[Row]{key, row})
		}
	}
	takeStoredBefore(nextKey)
	return page, nextKey
}

// computePrefixEnd returns the least string greater than all strings that start with prefix. The first byte of prefix must be
// ASCII.
func computePrefixEnd(prefix string) string {
	for strings.HasSuffix(prefix, "\xff") {
		prefix = prefix[:len(prefix)-1]
	}
	return prefix[:len(prefix)-1] + string([]byte{prefix[len(prefix)-1] + 1})
}
