package index

import (
	"database/sql"
	"errors"
	"math"

	"github.com/fxamacker/cbor/v2"

	"spiral/events/table"
)

const (
	putStatement    = "INSERT INTO now VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET since = excluded.since, value = excluded.value"
	deleteStatement = "DELETE FROM now WHERE key = ?"
)

// Save stores view, whose base is the checkpoint base, as the checkpoint target, unless another process has already saved a
// later checkpoint. Checkpoints that fail isOnTimeline belong to an abandoned history and are deleted. It returns the last
// checkpoint that is not after the view.
func (x *Index) Save(view *table.View, base, target Checkpoint, isOnTimeline func(Checkpoint) bool) (Checkpoint, error) {
	if base.isInherited {
		return base, wrapCorrupt(errors.New("the timeline's fork point no longer matches its index"))
	}
	// Select the start checkpoint outside the transaction, because isOnTimeline may read the index. Retry if another process
	// saves first.
	for {
		lastCheckpoint, err := scanCheckpoint(x.db.QueryRow(checkpointQuery, int64(math.MaxInt64)))
		if err != nil {
			return base, err
		}
		startCheckpoint, err := x.FindCheckpoint(target.Position, func(Checkpoint) bool { return true })
		if err != nil {
			return base, err
		}
		if startCheckpoint.Position < base.Position || startCheckpoint.Position > 0 && !isOnTimeline(startCheckpoint) {
			startCheckpoint = base
		} else if lastCheckpoint.Position >= target.Position {
			return startCheckpoint, nil
		}
		if target.version = lastCheckpoint.version + 1; startCheckpoint.version > lastCheckpoint.version {
			continue
		}
		if isSaved, err := x.trySave(view, startCheckpoint, target); isSaved || err != nil {
			return target, wrapCorrupt(err)
		}
	}
}

// saveTransaction writes one checkpoint.
type saveTransaction struct {
	tx                  *sql.Tx
	putStmt, deleteStmt *sql.Stmt
	version             int64
	changedKeys         []string
	// isLayered is true if the index has a parent. A deletion is then stored as an empty row, which hides the parent's row.
	isLayered bool
}

// trySave returns false without saving if another process has already saved target.version.
func (x *Index) trySave(view *table.View, startCheckpoint, target Checkpoint) (isSaved bool, err error) {
	s := &saveTransaction{version: target.version, isLayered: x.parent != nil}
	if s.tx, err = x.db.Begin(); err != nil {
		return false, err
	}
	lastCheckpoint, err := scanCheckpoint(s.tx.QueryRow(checkpointQuery, int64(math.MaxInt64)))
	if err == nil && lastCheckpoint.version+1 == target.version {
		if err = s.writeCheckpoint(view, startCheckpoint, target); err == nil {
			if err = s.tx.Commit(); err == nil {
				x.addToFilter(target.version, s.changedKeys)
			}
			return true, err
		}
	}
	return false, errors.Join(err, s.tx.Rollback())
}

func (s *saveTransaction) writeCheckpoint(view *table.View, startCheckpoint, target Checkpoint) (err error) {
	rows, err := s.rewindTo(startCheckpoint)
	if err != nil {
		return err
	}
	if _, err := s.tx.Exec("INSERT INTO checkpoints VALUES (?, ?, ?, ?)", target.version, target.Position, target.Event[:], target.Commit[:]); err != nil {
		return err
	}
	// The prepared statements need no Close call, because ending the transaction closes them.
	if s.putStmt, err = s.tx.Prepare(putStatement); err != nil {
		return err
	}
	if s.deleteStmt, err = s.tx.Prepare(deleteStatement); err != nil {
		return err
	}
	for row, err := range view.ListChangesAfter(startCheckpoint.Position) {
		if row.Value == nil && s.isLayered {
			row.Value = []byte{}
		}
		if delete(rows, row.Key); err == nil {
			err = s.writeRow(row)
		}
		if err != nil {
			return err
		}
	}
	for key, value := range rows {
		if err := s.writeRow(table.EncodedRow{Key: key, Value: value}); err != nil {
			return err
		}
	}
	return s.recordChangedKeys()
}

func (s *saveTransaction) writeRow(row table.EncodedRow) (err error) {
	if s.changedKeys = append(s.changedKeys, row.Key); row.Value == nil {
		_, err = s.deleteStmt.Exec([]byte(row.Key))
	} else {
		_, err = s.putStmt.Exec([]byte(row.Key), s.version, appendChecksum(row))
	}
	return err
}

// recordChangedKeys stores the keys that this version changed, so that rewinding it needs no full scan.
func (s *saveTransaction) recordChangedKeys() error {
	keys := make([][]byte, len(s.changedKeys))
	for i, key := range s.changedKeys {
		keys[i] = []byte(key)
	}
	encodedKeys, err := cbor.Marshal(keys)
	if err == nil {
		_, err = s.tx.Exec("INSERT INTO changes VALUES (?, ?)", s.version, encodedKeys)
	}
	return err
}

// rewindTo deletes the checkpoints after target, and returns the rows at target for every key that has changed since.
func (s *saveTransaction) rewindTo(target Checkpoint) (map[string][]byte, error) {
	if target.version+1 == s.version {
		return nil, nil
	}
	rows, err := s.listChangedKeys(target.version)
	if err != nil {
		return nil, err
	}
	getStmt, err := s.tx.Prepare(getQuery)
	if err != nil {
		return nil, err
	}
	previousRows := versionedRows{&Index{getStatement: getStmt}, target.version}
	for key := range rows {
		if rows[key], err = previousRows.Get(key); err != nil {
			return nil, err
		}
	}
	_, err = s.tx.Exec("DELETE FROM checkpoints WHERE version > ?", target.version)
	return rows, err
}

func (s *saveTransaction) listChangedKeys(version int64) (map[string][]byte, error) {
	keyLists, err := s.tx.Query("SELECT keys FROM changes WHERE version > ?", version)
	if err != nil {
		return nil, err
	}
	defer keyLists.Close()
	decoder, err := cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()
	changedKeys := map[string][]byte{}
	for err == nil && keyLists.Next() {
		var encodedKeys []byte
		var keys [][]byte
		if err = keyLists.Scan(&encodedKeys); err == nil {
			err = decoder.Unmarshal(encodedKeys, &keys)
		}
		for _, key := range keys {
			changedKeys[string(key)] = nil
		}
	}
	return changedKeys, errors.Join(err, keyLists.Err())
}
