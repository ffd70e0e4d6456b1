package index

import (
	"cmp"
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events/table"
)

// CreateChild creates an index in dir, replacing any existing one, that inherits the rows of the checkpoint root of x. The child
// becomes unreadable if x is removed.
func (x *Index) CreateChild(dir string, root Checkpoint) (*Index, error) {
	if root.Position == 0 {
		return Create(dir)
	}
	// Store the parent's path as a relative path, which stays valid when the project is moved or copied.
	parent, err := filepath.Rel(dir, x.dir)
	if err != nil {
		return nil, err
	}
	return createIndex(dir, func(db *sql.DB) error {
		_, err := db.Exec("INSERT INTO parent VALUES (?, ?, ?)", parent, root.version, root.Position)
		if err == nil {
			_, err = db.Exec("INSERT INTO checkpoints VALUES (1, ?, ?, ?)", root.Position, root.Event[:], root.Commit[:])
		}
		return err
	})
}

func (x *Index) openParent() error {
	var dir string
	err := x.db.QueryRow("SELECT dir, version, position FROM parent").Scan(&dir, &x.root.version, &x.root.Position)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err == nil {
		x.parent, err = openIndex(filepath.Join(filepath.Dir(x.dir), dir))
	}
	return err
}

// layeredRows overlays a fork's own rows on its inherited rows. An empty own row is a tombstone.
type layeredRows struct{ ownRows, inheritedRows versionedRows }

func (l layeredRows) Get(key string) ([]byte, error) {
	value, err := l.ownRows.Get(key)
	if value == nil && err == nil {
		return l.inheritedRows.Get(key)
	}
	if len(value) == 0 {
		return nil, err
	}
	return value, err
}

func (l layeredRows) Scan(startKey, endKey string, limit int) (mergedRows []table.EncodedRow, err error) {
	for len(mergedRows) < limit && startKey < endKey {
		ownRows, ownErr := l.ownRows.Scan(startKey, endKey, limit)
		inheritedRows, inheritedErr := l.inheritedRows.Scan(startKey, endKey, limit)
		if err := cmp.Or(ownErr, inheritedErr); err != nil {
			return nil, err
		}
		// Merge only up to the last key of a full page, because that layer may have unread rows before the other layer's later
		// keys.
		startKey = endKey
		for _, page := range [][]table.EncodedRow{ownRows, inheritedRows} {
			if len(page) == limit {
				startKey = min(startKey, page[limit-1].Key+"\x00")
			}
		}
		rows := slices.Concat(ownRows, inheritedRows)
		slices.SortStableFunc(rows, func(a, b table.EncodedRow) int { return strings.Compare(a.Key, b.Key) })
		for _, row := range slices.CompactFunc(rows, func(a, b table.EncodedRow) bool { return a.Key == b.Key }) {
			if row.Key < startKey && len(row.Value) > 0 {
				mergedRows = append(mergedRows, row)
			}
		}
	}
	return mergedRows[:min(len(mergedRows), limit)], nil
}
