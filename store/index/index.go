// Package index stores the state's rows in SQLite, as a cache that may be deleted at any time.
//
// Rows are saved at checkpoints. Each checkpoint is a new version, and a replaced row is kept with the range of versions in
// which it was valid. The rows of any checkpoint therefore stay readable while this or another process saves later checkpoints,
// even on a diverged history.
package index

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	_ "modernc.org/sqlite" // the database/sql driver

	"spiral/events"
	"spiral/events/table"
)

const schema = `
CREATE TABLE checkpoints (version INTEGER PRIMARY KEY, position INTEGER NOT NULL, event BLOB NOT NULL, hash BLOB NOT NULL);
CREATE TABLE parent (dir TEXT NOT NULL, version INTEGER NOT NULL, position INTEGER NOT NULL);
CREATE TABLE changes (version INTEGER PRIMARY KEY, keys BLOB NOT NULL);
CREATE TABLE now (key BLOB PRIMARY KEY, since INTEGER NOT NULL, value BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE past (key BLOB, until INTEGER, since INTEGER NOT NULL, value BLOB NOT NULL, PRIMARY KEY (key, until)) WITHOUT ROWID;
CREATE TRIGGER replaced AFTER UPDATE ON now BEGIN INSERT INTO past VALUES (old.key, new.since, old.since, old.value); END;
CREATE TRIGGER deleted AFTER DELETE ON now BEGIN
	INSERT INTO past VALUES (old.key, (SELECT max(version) FROM checkpoints), old.since, old.value);
END;`

const (
	databaseFile   = "rows.db"
	maxConnections = 4
)

// Index stores the rows of one timeline.
type Index struct {
	db                          *sql.DB
	getStatement, scanStatement *sql.Stmt
	dir                         string
	filter                      atomic.Pointer[bloomFilter]
	// parent contains the rows that a fork inherits, as of the checkpoint root. It is nil for a standalone index.
	parent *Index
	root   Checkpoint
}

// Checkpoint is an event at which rows were saved. The zero Checkpoint is before the first event.
type Checkpoint struct {
	Position int64
	Event    events.ID
	Commit   events.Hash
	version  int64
	// isInherited is true for a checkpoint of the parent index.
	isInherited bool
}

// Open opens the index in dir, or makes an empty one if there is none.
func Open(dir string) (*Index, error) {
	if x, err := OpenExisting(dir); x != nil || err != nil {
		return x, err
	}
	return Create(dir)
}

// OpenExisting opens the index in dir, or returns nil if there is none.
func OpenExisting(dir string) (*Index, error) {
	// Open the newest generation. Each has its own directory, so a process that uses an old generation cannot corrupt the new
	// one.
	generations, _ := os.ReadDir(dir) // a missing dir means that no index exists yet
	for _, generation := range slices.Backward(generations) {
		if name := generation.Name(); !strings.HasPrefix(name, ".") {
			return openIndex(filepath.Join(dir, name))
		}
	}
	return nil, nil
}

// Create creates an empty index in dir, replacing any existing one.
func Create(dir string) (*Index, error) { return createIndex(dir, func(*sql.DB) error { return nil }) }

// CreateTemporary is like Create, for an index that is used for one pass. It keeps no replaced rows, so only its last checkpoint
// can be read.
func CreateTemporary(dir string) (*Index, error) {
	return createIndex(dir, func(db *sql.DB) error {
		_, err := db.Exec("DROP TRIGGER replaced; DROP TRIGGER deleted")
		return err
	})
}

func createIndex(dir string, initialize func(*sql.DB) error) (*Index, error) {
	if err := Remove(dir); err != nil {
		return nil, err
	}
	name := events.NewID().String()
	stagingDir, finalDir := filepath.Join(dir, "."+name), filepath.Join(dir, name)
	if err := os.MkdirAll(stagingDir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(stagingDir, databaseFile), buildEmptyDatabase(), 0o644); err != nil {
		return nil, err
	}
	db, err := openDatabase(stagingDir)
	if err != nil {
		return nil, err
	}
	if _, err = db.Exec("BEGIN;" + schema + "COMMIT; PRAGMA journal_mode=WAL;"); err == nil {
		err = initialize(db)
	}
	if err = errors.Join(err, db.Close()); err == nil {
		err = os.Rename(stagingDir, finalDir)
	}
	if err != nil {
		return nil, wrapCorrupt(err)
	}
	return openIndex(finalDir)
}

// Remove deletes the index in dir.
func Remove(dir string) error { return os.RemoveAll(dir) }

func openDatabase(dir string) (*sql.DB, error) {
	if err := registerVFS(); err != nil {
		return nil, err
	}
	location := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(dir, databaseFile)), "/"),
		RawQuery: "vfs=" + checkedVFS + "&mode=rw&_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(NORMAL)&_pragma=cache_size(-12000)",
	}
	return sql.Open("sqlite", location.String())
}

func openIndex(dir string) (*Index, error) {
	db, err := openDatabase(dir)
	if err != nil {
		return nil, wrapCorrupt(err)
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	x := &Index{db: db, dir: dir}
	if x.getStatement, err = db.Prepare(getQuery); err == nil {
		x.scanStatement, err = db.Prepare(scanQuery)
	}
	if err == nil {
		err = x.openParent()
	}
	if err != nil {
		return nil, errors.Join(wrapCorrupt(err), db.Close())
	}
	return x, nil
}

// Close releases the index.
func (x *Index) Close() error {
	if x.parent != nil {
		return errors.Join(wrapCorrupt(x.db.Close()), x.parent.Close())
	}
	return wrapCorrupt(x.db.Close())
}

func wrapCorrupt(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", table.ErrCorrupt, err)
}

const checkpointQuery = "SELECT version, position, event, hash FROM checkpoints WHERE position <= ? ORDER BY version DESC LIMIT 1"

// FindCheckpoint returns the last checkpoint at or before position that satisfies isOnTimeline.
func (x *Index) FindCheckpoint(position int64, isOnTimeline func(Checkpoint) bool) (Checkpoint, error) {
	for {
		checkpoint, err := scanCheckpoint(x.db.QueryRow(checkpointQuery, position))
		if err == nil && checkpoint.Position == 0 && x.parent != nil {
			checkpoint, err = x.parent.FindCheckpoint(min(position, x.root.Position), isOnTimeline)
			checkpoint.isInherited = true
			return checkpoint, err
		}
		if err != nil || checkpoint.Position == 0 || isOnTimeline(checkpoint) {
			return checkpoint, err
		}
		position = checkpoint.Position - 1
	}
}

func scanCheckpoint(row *sql.Row) (checkpoint Checkpoint, err error) {
	var id, hash []byte
	if err = row.Scan(&checkpoint.version, &checkpoint.Position, &id, &hash); errors.Is(err, sql.ErrNoRows) {
		return checkpoint, nil
	}
	copy(checkpoint.Event[:], id)
	copy(checkpoint.Commit[:], hash)
	return checkpoint, wrapCorrupt(err)
}
