package index

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"spiral/events/table"
)

// The row queries. The CROSS JOIN in pastRows makes SQLite skip the table "past" unless a later checkpoint exists.
const (
	pastRows  = "(SELECT 1 FROM checkpoints WHERE version > ?1 LIMIT 1) CROSS JOIN past WHERE until > ?1 AND since <= ?1"
	getQuery  = "SELECT value FROM now WHERE since <= ?1 AND key = ?2 UNION ALL SELECT value FROM " + pastRows + " AND key = ?2 LIMIT 1"
	keyRange  = " AND key >= ?2 AND key < ?3"
	scanQuery = "SELECT key, value FROM now WHERE since <= ?1" + keyRange +
		" UNION ALL SELECT key, value FROM " + pastRows + keyRange + " ORDER BY key LIMIT ?4"
)

// RowsAt returns the rows of checkpoint, or nil for the zero checkpoint.
func (x *Index) RowsAt(checkpoint Checkpoint) table.Base {
	if checkpoint.Position == 0 {
		return nil
	}
	if checkpoint.isInherited {
		return versionedRows{x.parent, checkpoint.version}
	}
	if x.parent != nil {
		return layeredRows{versionedRows{x, checkpoint.version}, versionedRows{x.parent, x.root.version}}
	}
	return versionedRows{x, checkpoint.version}
}

type versionedRows struct {
	*Index
	version int64
}

func (r versionedRows) Get(key string) ([]byte, error) {
	if r.isDefinitelyAbsent(key) {
		return nil, nil
	}
	var storedValue []byte
	switch err := r.getStatement.QueryRow(r.version, []byte(key)).Scan(&storedValue); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return verifyChecksum(key, storedValue)
}

func (r versionedRows) Scan(startKey, endKey string, limit int) (encodedRows []table.EncodedRow, err error) {
	rows, err := r.scanStatement.Query(r.version, []byte(startKey), []byte(endKey), limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row table.EncodedRow
		if err := rows.Scan(&row.Key, &row.Value); err != nil {
			return nil, err
		}
		if row.Value, err = verifyChecksum(row.Key, row.Value); err != nil {
			return nil, err
		}
		encodedRows = append(encodedRows, row)
	}
	return encodedRows, rows.Err()
}

// appendChecksum returns the row's value followed by a checksum. It protects the row in the write-ahead log, where pages have no
// checksum yet.
func appendChecksum(row table.EncodedRow) []byte {
	return binary.BigEndian.AppendUint32(row.Value, computeRowChecksum(row.Key, row.Value))
}

func verifyChecksum(key string, storedValue []byte) ([]byte, error) {
	if end := len(storedValue) - crc32.Size; end >= 0 && binary.BigEndian.Uint32(storedValue[end:]) == computeRowChecksum(key, storedValue[:end]) {
		return storedValue[:end], nil
	}
	return nil, errors.New("row checksum mismatch")
}

func computeRowChecksum(key string, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, value)
}
