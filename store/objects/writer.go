package objects

import (
	"crypto/rand"
	"crypto/sha1"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/store/disk"
)

const (
	// maxTailSize is the size in bytes above which a new tail pack is started.
	maxTailSize   = 48 << 10
	maxDeltaDepth = 50
	// maxCommitDeltaDepth limits the delta chains of commits. It is small because commits are read in random order.
	maxCommitDeltaDepth = 7
)

// Writer stores batches durably as packs. It is not safe for concurrent use.
//
// One pack per batch would create too many files, so small batches share a tail pack: each write creates a pack with the
// previous tail's content plus the batch, and then removes the previous tail. This also lets a tree be stored as a delta against
// its previous version, and a commit against its parent.
type Writer struct {
	db   *DB
	disk disk.Disk
	dir  string
	tail tailPack
	// writtenHashes caches the hashes that this writer recently stored, to avoid storing them twice.
	writtenHashes cache[events.Hash, struct{}]
	// PackCount is the number of tail packs started.
	PackCount int
}

type tailPack struct {
	stem      string
	modTime   time.Time
	body      []byte
	rows      []indexEntry
	rowByHash map[events.Hash]indexEntry
}

// NewWriter returns a writer for the primary object directory of db.
func NewWriter(db *DB, fileSystem disk.Disk) *Writer {
	w := &Writer{db: db, disk: fileSystem, dir: filepath.Join(db.dirs[0], "pack")}
	w.writtenHashes.maxBytes, w.writtenHashes.measureSize = 4<<20, func(struct{}) int { return 0 }
	return w
}

// TailStem returns the path, without extension, of the pack that the next write may replace.
func (w *Writer) TailStem() string { return w.tail.stem }

// Write returns after the objects of batch are synced and visible to git.
func (w *Writer) Write(batch *Batch) error {
	if w.tail.stem == "" || len(w.tail.body) > maxTailSize {
		w.tail = tailPack{body: append(w.tail.body[:0], "PACK\x00\x00\x00\x02\x00\x00\x00\x00"...), rowByHash: map[events.Hash]indexEntry{}}
		w.PackCount++
	}
	for i := range batch.objects {
		w.appendObject(batch, &batch.objects[i])
	}
	previousStem := w.tail.stem
	if err := w.writeTail(); err != nil {
		w.tail.stem = ""
		return err
	}
	for _, object := range batch.objects {
		w.db.recentObjects.put(object.hash, object.Object)
		if object.Type != CommitType {
			w.writtenHashes.put(object.hash, struct{}{})
		}
	}
	if previousStem != "" && previousStem != w.tail.stem {
		// Ignore the error. The objects are durable, and the next repack merges a leftover pack.
		_ = removePack(w.disk, previousStem)
	}
	return nil
}

func (w *Writer) appendObject(batch *Batch, object *pendingObject) {
	t := &w.tail
	if _, ok := t.rowByHash[object.hash]; ok {
		return
	}
	if _, ok := w.writtenHashes.get(object.hash); ok && w.db.Has(object.hash) {
		return
	}
	row := indexEntry{hash: object.hash, offset: len(t.body)}
	if delta, base := t.encodeDelta(batch, object); delta != nil {
		row.depth = base.depth + 1
		t.body = appendDistance(appendEntryHeader(t.body, plumbing.OFSDeltaObject, len(delta)), row.offset-base.offset)
		t.body = append(t.body, encodeZlib(object.Type, delta)...)
	} else {
		t.body = append(appendEntryHeader(t.body, object.Type, len(object.Data)), encodeZlib(object.Type, object.Data)...)
	}
	row.crc = crc32.ChecksumIEEE(t.body[row.offset:])
	t.rows, t.rowByHash[row.hash] = append(t.rows, row), row
}

// encodeDelta returns object as a delta against its base, or nil if the base is not in the tail or the delta is too large.
func (t *tailPack) encodeDelta(batch *Batch, object *pendingObject) ([]byte, indexEntry) {
	base, ok := t.rowByHash[object.deltaBase]
	encode, maxDepth, maxDeltaSize := encodeSpliceDelta, maxDeltaDepth, len(object.Data)/2
	if object.Type == CommitType {
		encode, maxDepth, maxDeltaSize = encodeMatchDelta, maxCommitDeltaDepth, min(len(object.Data)*3/4, minDeflateOtherSize)
	}
	if !ok || base.depth >= maxDepth {
		return nil, base
	}
	data, err := batch.Read(object.deltaBase, object.Type)
	if err != nil {
		return nil, base
	}
	if delta := encode(data, object.Data); len(delta) < maxDeltaSize {
		return delta, base
	}
	return nil, base
}

// writeTail writes the tail pack. The index gets its final name last, because that makes the pack visible to git.
func (w *Writer) writeTail() error {
	t := &w.tail
	binary.BigEndian.PutUint32(t.body[packHeaderSize-4:], uint32(len(t.rows)))
	checksum := sha1.Sum(t.body)
	stem := newStem(w.dir)
	stagedIndexPath, keepCreated := stem+keepSuffix, make(chan struct{})
	signalKeepCreated := sync.OnceFunc(func() { close(keepCreated) })
	var files errgroup.Group
	files.Go(func() error {
		defer signalKeepCreated()
		return w.disk.CreateAndNotify(stagedIndexPath, encodeIndex(t.rows, checksum[:]), 0o444, signalKeepCreated)
	})
	files.Go(func() error {
		data := append(slices.Clip(t.body), checksum[:]...)
		<-keepCreated
		return w.disk.Create(stem+".pack", data, 0o444)
	})
	err := files.Wait()
	if err == nil {
		t.modTime, err = publishPack(w.disk, stem, t.modTime)
	}
	if err != nil {
		// Remove the incomplete files, which nothing references yet. Ignore cleanup errors and return the original error.
		_, _ = removePack(w.disk, stem), w.disk.Remove(stagedIndexPath)
		return err
	}
	t.stem = stem
	return nil
}

// keepSuffix is the extension of a pack's index until the pack is complete. Without a .keep file, `git repack` deletes every
// pack that existed when it started, even one that it did not read because it had no index yet.
const keepSuffix = ".keep"

// newStem returns a random pack path, which cannot collide with an incomplete file left by a crash.
func newStem(dir string) string {
	var name events.Hash
	_, _ = rand.Read(name[:]) // rand.Read never fails
	return filepath.Join(dir, "pack-"+name.String())
}

// publishPack makes a pack visible to git, with a modification time at least one second after replacedModTime. `git maintenance`
// may delete the older of two packs with the same objects, so the new pack must be newer.
func publishPack(fileSystem disk.Disk, stem string, replacedModTime time.Time) (modTime time.Time, err error) {
	if modTime = time.Now(); modTime.Before(replacedModTime.Add(time.Second)) {
		modTime = replacedModTime.Add(time.Second)
	}
	if err = os.Chtimes(stem+".pack", modTime, modTime); err == nil {
		err = fileSystem.Rename(stem+keepSuffix, stem+".idx")
	}
	if err == nil {
		err = fileSystem.SyncDir(filepath.Dir(stem))
	}
	return modTime, err
}

// removePack deletes a pack whose objects are all in another pack. It also deletes the multi-pack-index, which must not refer to
// a removed pack.
func removePack(fileSystem disk.Disk, stem string) error {
	for _, path := range []string{filepath.Join(filepath.Dir(stem), "multi-pack-index"), stem + ".idx", stem + ".pack", stem + ".rev"} {
		if !fileExists(path) {
			continue
		}
		if err := fileSystem.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
