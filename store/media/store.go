// Package media is the asset store: files named by their SHA-256, in the Git LFS directory layout. It does not need git-lfs, and
// never holds a whole asset in memory.
package media

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
)

// Store holds the assets of one repository.
type Store struct{ dir string }

// NewStore returns the store in the git directory gitDir.
func NewStore(gitDir string) Store { return Store{dir: filepath.Join(gitDir, "lfs")} }

// Path returns the path of the asset's file, which has no extension and must not be modified.
func (s Store) Path(asset events.Asset) string {
	name := asset.SHA256.String()
	return filepath.Join(s.dir, "objects", name[:2], name[2:4], name)
}

// Has reports whether the store contains asset.
func (s Store) Has(asset events.Asset) bool {
	info, err := os.Stat(s.Path(asset))
	return err == nil && info.Size() == asset.Size
}

// ListMissing returns the assets that are not in the store, without duplicates.
func (s Store) ListMissing(assets []events.Asset) (missingAssets []events.Asset) {
	isListed := map[events.Digest]bool{}
	for _, asset := range assets {
		if !isListed[asset.SHA256] && !s.Has(asset) {
			isListed[asset.SHA256], missingAssets = true, append(missingAssets, asset)
		}
	}
	return missingAssets
}

// Put durably stores the bytes that write produces, if they pass Probe and then validate, which may be nil.
func (s Store) Put(write func(io.Writer) error, validate func(path string, asset events.Asset) error) (events.Asset, error) {
	return s.writeAsset(write, func(file *os.File, asset *events.Asset) error {
		if err := Probe(file, asset); err != nil || validate == nil {
			return err
		}
		return validate(file.Name(), *asset)
	})
}

// PutVerified stores the content of reader if its hash matches that of expected.
func (s Store) PutVerified(expected events.Asset, reader io.Reader) error {
	_, err := s.writeAsset(func(w io.Writer) error {
		_, err := io.Copy(w, io.LimitReader(reader, expected.Size+1))
		return err
	}, func(_ *os.File, got *events.Asset) error {
		if got.SHA256 != expected.SHA256 {
			return fmt.Errorf("hash mismatch in received asset %s", expected.SHA256)
		}
		return nil
	})
	return err
}

// CopyAsset writes asset to w, and returns an error if the content does not match its hash.
func (s Store) CopyAsset(w io.Writer, asset events.Asset) error {
	file, err := os.Open(s.Path(asset))
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), file); err != nil {
		return err
	}
	if events.Digest(hash.Sum(nil)) != asset.SHA256 {
		return fault.New(fault.Failed, "%s is corrupt", file.Name()).WithStep(fault.FetchAssetAgain)
	}
	return nil
}

// SaveToFile writes asset to the file at path.
func (s Store) SaveToFile(path string, asset events.Asset) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(s.CopyAsset(file, asset), file.Close())
}

// removeStaleTempFiles removes temporary files older than a day, which a killed process left.
func removeStaleTempFiles(tempDir string) {
	entries, _ := os.ReadDir(tempDir) // cleanup is best effort, so errors are ignored
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "spiral-") && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(tempDir, entry.Name()))
		}
	}
}

func (s Store) writeAsset(write func(io.Writer) error, validate func(*os.File, *events.Asset) error) (asset events.Asset, err error) {
	tempDir := filepath.Join(s.dir, "tmp")
	if err := os.MkdirAll(tempDir, 0o755); err != nil {
		return asset, err
	}
	removeStaleTempFiles(tempDir)
	file, err := os.CreateTemp(tempDir, "spiral-")
	if err != nil {
		return asset, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	hash := sha256.New()
	if err := write(io.MultiWriter(file, hash)); err != nil {
		return asset, err
	}
	asset.SHA256 = events.Digest(hash.Sum(nil))
	if asset.Size, err = file.Seek(0, io.SeekCurrent); err != nil {
		return asset, err
	}
	if err := validate(file, &asset); err != nil {
		return asset, err
	}
	directory := filepath.Dir(s.Path(asset))
	if err := errors.Join(file.Chmod(0o644), file.Sync(), file.Close(), os.MkdirAll(directory, 0o755)); err != nil {
		return asset, err
	}
	if err := os.Rename(file.Name(), s.Path(asset)); err != nil {
		return asset, err
	}
	// Sync the asset's directory and its two parents, since MkdirAll may have just created the directories.
	var fileSystem disk.Disk
	return asset, errors.Join(fileSystem.SyncDir(directory), fileSystem.SyncDir(filepath.Dir(directory)), fileSystem.SyncDir(filepath.Join(s.dir, "objects")))
}
