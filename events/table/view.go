package table

import (
	"iter"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/tidwall/btree/v2"
)

const maxOverlayRows = 40_000

// View is the state of all tables at one position. It is safe for concurrent reads if there is no writer.
type View struct {
	base    *cachingReader
	overlay [2]*overlayMap
	// position is the timeline position that is stored with each new overlay entry.
	position int64
	undoLog  []undoEntry
}

type overlayMap = btree.Map[string, overlayEntry]

func newOverlay() *overlayMap { return btree.NewMap[string, overlayEntry]() }

// overlayEntry is a changed row, or a deletion if row is nil. Rows stay decoded until they are stored.
type overlayEntry struct {
	row      any
	position int64
}

type undoEntry struct {
	overlay       *overlayMap
	key           string
	previousEntry overlayEntry
	wasPresent    bool
}

// NewView returns a view with no changes yet. A nil base has no rows.
func NewView(base Base) *View {
	return &View{base: &cachingReader{base: base}, overlay: [2]*overlayMap{newOverlay(), newOverlay()}}
}

// Err returns the first error from reading the base. After an error, reads find no rows and all results are invalid.
func (v *View) Err() error { return v.base.firstError() }

// Snapshot returns an independent copy of v. Like a write, it must not run concurrently with other uses of v.
func (v *View) Snapshot() *View {
	return &View{base: v.base, overlay: [2]*overlayMap{v.overlay[0].Clone(), v.overlay[1].Clone()}, position: v.position}
}

// SetPosition sets the position that is recorded with subsequent changes.
func (v *View) SetPosition(position int64) { v.position = position }

func (v *View) setRow(overlayIndex int, key string, row any) {
	previousEntry, wasPresent := v.overlay[overlayIndex].Set(key, overlayEntry{row, v.position})
	if v.undoLog != nil {
		v.undoLog = append(v.undoLog, undoEntry{v.overlay[overlayIndex], key, previousEntry, wasPresent})
	}
}

// RunAtomically calls operation and rolls back its changes if it returns an error, including those of successful nested calls.
func (v *View) RunAtomically(operation func() error) error {
	if v.undoLog == nil {
		v.undoLog = make([]undoEntry, 0, 16)
		defer func() { v.undoLog = nil }()
	}
	undoStart := len(v.undoLog)
	err := operation()
	if err == nil {
		return nil
	}
	for _, step := range slices.Backward(v.undoLog[undoStart:]) {
		if step.wasPresent {
			step.overlay.Set(step.key, step.previousEntry)
		} else {
			step.overlay.Delete(step.key)
		}
	}
	v.undoLog = v.undoLog[:undoStart]
	return err
}

// ListChangesAfter yields the rows changed after a position. A nil Value is a deletion.
func (v *View) ListChangesAfter(position int64) iter.Seq2[EncodedRow, error] {
	return func(yield func(EncodedRow, error) bool) {
		for _, overlay := range v.overlay {
			for key, entry := range overlay.All() {
				if entry.position > position && !yield(encodeRow(key, entry)) {
					return
				}
			}
		}
	}
}

func encodeRow(key string, entry overlayEntry) (encodedRow EncodedRow, err error) {
	if encodedRow.Key = key; entry.row != nil {
		encodedRow.Value, err = cbor.Marshal(entry.row)
	}
	return encodedRow, err
}

// Rebase replaces the view's base with one that contains its changes up to position. Those changes stay in memory for fast reads
// until an overlay reaches maxOverlayRows.
func (v *View) Rebase(base Base, position int64) {
	if v.base.firstError() == nil {
		v.base = &cachingReader{base: base}
	}
	for i, overlay := range v.overlay {
		if overlay.Len() < maxOverlayRows {
			continue
		}
		v.overlay[i] = newOverlay()
		for key, entry := range overlay.All() {
			if entry.position > position {
				v.overlay[i].PushBack(key, entry)
			}
		}
	}
}
