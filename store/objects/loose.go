package objects

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"

	"spiral/events"
	"spiral/store/disk"
)

func (db *DB) loadLoose(hash events.Hash) (Object, error) {
	name := hash.String()
	for _, dir := range db.dirs {
		object, err := readLoose(filepath.Join(dir, name[:2], name[2:]))
		if !errors.Is(err, fs.ErrNotExist) {
			return object, err
		}
	}
	return Object{}, ErrMissing
}

func readLoose(path string) (object Object, err error) {
	file, err := os.Open(path)
	if err != nil {
		return object, err
	}
	defer file.Close()
	reader, err := objfile.NewReader(file)
	if err != nil {
		return object, err
	}
	defer reader.Close()
	var size int64
	if object.Type, size, err = reader.Header(); err != nil {
		return object, err
	}
	if size < 0 || size > MaxObjectSize {
		return object, errTooLarge
	}
	object.Data = make([]byte, size)
	_, err = io.ReadFull(reader, object.Data)
	return object, err
}

// WriteLoose stores each object of batch as a loose file. Use it for a repository that is not a Spiral project, whose packs
// Spiral must not manage.
func (db *DB) WriteLoose(batch *Batch) error {
	for _, object := range batch.objects {
		name := object.hash.String()
		path := filepath.Join(db.dirs[0], name[:2], name[2:])
		// If the object exists, update its modification time, so that `git gc` does not prune it before it is referenced.
		if now := time.Now(); os.Chtimes(path, now, now) == nil {
			continue
		}
		if err := writeLoose(path, object.Object); err != nil {
			return err
		}
	}
	return nil
}

func writeLoose(path string, object Object) error {
	var compressedData bytes.Buffer
	writer := objfile.NewWriter(&compressedData)
	if err := writer.WriteHeader(object.Type, int64(len(object.Data))); err != nil {
		return err
	}
	_, err := writer.Write(object.Data)
	dir, fileSystem := filepath.Dir(path), disk.Disk{}
	if err := errors.Join(err, writer.Close(), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	// Use the prefix tmp_obj_, so that git deletes the staged file after a crash.
	stagedPath := filepath.Join(dir, "tmp_obj_"+rand.Text())
	if err := fileSystem.Create(stagedPath, compressedData.Bytes(), 0o444); err != nil {
		return err
	}
	if err := fileSystem.Rename(stagedPath, path); err != nil {
		return err
	}
	return fileSystem.SyncDir(dir)
}
