package store

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"spiral/events"
	"spiral/store/objects"
	"spiral/store/refs"
)

// Writer appends to one timeline. The caller must hold the timeline's lock during each Commit.
type Writer struct {
	repo  *Repo
	ref   string
	packs *objects.Writer

	repackMutex sync.Mutex
	// packCountAtRepack is the value of packs.PackCount when repacking last started.
	packCountAtRepack int
}

// NewWriter returns a writer for a timeline.
func (r *Repo) NewWriter(timeline string) *Writer {
	return &Writer{repo: r, ref: LogRef(timeline), packs: objects.NewWriter(r.Objects, r.Refs.Disk)}
}

// Commit makes batch durable and then updates the timeline's ref from oldCommit to newCommit. After an error the ref may have
// either value, so the caller must read it again.
func (w *Writer) Commit(batch *objects.Batch, oldCommit, newCommit events.Hash) error {
	// Sync the ref's lock file concurrently with the pack, so that the two fsync calls overlap.
	var update *refs.Update
	var group errgroup.Group
	group.Go(func() (err error) {
		update, err = w.repo.Refs.PrepareUpdate(w.ref, oldCommit, newCommit)
		return err
	})
	var err error
	if batch.Len() > 0 {
		err = w.packs.Write(batch)
	}
	if err = errors.Join(err, group.Wait()); err == nil {
		err = update.Commit()
	} else if update != nil {
		err = errors.Join(err, update.Abort())
	}
	if w.packs.PackCount-w.packCountAtRepack >= 2*objects.PacksPerMerge && w.repackMutex.TryLock() {
		w.packCountAtRepack = w.packs.PackCount
		go func(excludedPack string) {
			defer w.repackMutex.Unlock()
			w.mergePacks(excludedPack)
		}(w.packs.TailStem())
	}
	return err
}

// Close waits for background repacking, and then merges any remaining small packs.
func (w *Writer) Close() {
	w.repackMutex.Lock()
	defer w.repackMutex.Unlock()
	if w.packs.PackCount > w.packCountAtRepack {
		w.mergePacks("")
	}
}

func (w *Writer) mergePacks(excludedPack string) {
	// Ignore the error: a failed merge, for example when `git gc` removes an input pack, changes nothing and is retried later.
	_, _ = w.repo.NewLock("repack").TryWithLock(context.Background(), func() error {
		return objects.Repack(context.Background(), w.repo.CommonDir, excludedPack, w.repo.Refs.Disk)
	})
}

// WriteObjects makes a batch durable without moving any ref.
func (r *Repo) WriteObjects(batch *objects.Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	return objects.NewWriter(r.Objects, r.Refs.Disk).Write(batch)
}
