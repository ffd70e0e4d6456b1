package sandbox

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"spiral/store/disk"
)

// warmPointerFile names the scratch directory whose build cache later runs start from.
const warmPointerFile = "warm"

// scratchDirectory is the private directory of one run. Each run that uses it holds its shared lock, so an unlocked directory
// can be deleted, unless it contains the warm build cache.
type scratchDirectory struct {
	dir   string
	locks []*flock.Flock
}

func (r Runner) newScratch() (*scratchDirectory, error) {
	runsDir, err := r.ensureCacheDirectory("runs")
	if err != nil {
		return nil, err
	}
	s := &scratchDirectory{dir: filepath.Join(runsDir, rand.Text())}
	if err = s.acquireSharedLock(s.dir); err == nil {
		err = os.Mkdir(s.dir, 0o700)
	}
	if err != nil {
		s.releaseAndPrune()
		return nil, err
	}
	return s, nil
}

func (s *scratchDirectory) acquireSharedLock(dir string) error {
	s.locks = append(s.locks, flock.New(dir+".lock"))
	return s.locks[len(s.locks)-1].RLock()
}

// findWarmDirectory returns the scratch directory that has the warm build cache, or "" before the first trusted run.
func (s *scratchDirectory) findWarmDirectory() string {
	name, err := os.ReadFile(filepath.Join(filepath.Dir(s.dir), warmPointerFile))
	if err != nil || len(name) == 0 {
		return ""
	}
	return filepath.Join(filepath.Dir(s.dir), string(name))
}

func (s *scratchDirectory) markAsWarm() error {
	temporaryPath, fileSystem := filepath.Join(s.dir, warmPointerFile), disk.Disk{}
	if err := fileSystem.Create(temporaryPath, []byte(filepath.Base(s.dir)), 0o600); err != nil {
		return err
	}
	return fileSystem.Rename(temporaryPath, filepath.Join(filepath.Dir(s.dir), warmPointerFile))
}

// releaseAndPrune releases the locks and deletes the unused scratch directories, including those of killed runs. The next call
// retries any that it cannot delete.
func (s *scratchDirectory) releaseAndPrune() {
	for _, lock := range s.locks {
		lock.Close()
	}
	entries, _ := os.ReadDir(filepath.Dir(s.dir))
	for _, entry := range entries {
		dir := filepath.Join(filepath.Dir(s.dir), entry.Name())
		if !entry.IsDir() || dir == s.findWarmDirectory() {
			continue
		}
		lock := flock.New(dir + ".lock")
		// Check again: dir may have been marked as warm just before its lock was released.
		if isAcquired, _ := lock.TryLock(); isAcquired && dir != s.findWarmDirectory() && disk.RemoveTree(dir) == nil {
			os.Remove(lock.Path())
		}
		lock.Close()
	}
}

// goFlags disables Go's test cache, and the version stamp, since the work directory has no .git.
const goFlags = "-count=1 -buildvcs=false"

// mountBuildCache gives the job the build cache in buildDir. If buildDir does not exist, it is initialized from the warm cache.
func (j *job) mountBuildCache(s *scratchDirectory, buildDir string, isTrusted bool) error {
	isInitialized := disk.Exists(buildDir)
	guestDir := j.addMount(buildDir, "/spiral/build", true)
	j.setEnv("GOCACHE", guestDir+"/go")
	j.setEnv("CARGO_TARGET_DIR", guestDir+"/cargo")
	j.setEnv("GOFLAGS", goFlags)
	if !isInitialized {
		if err := errors.Join(os.Mkdir(buildDir, 0o700), j.touchCargoFiles()); err != nil {
			return err
		}
	}
	if s.findWarmDirectory() == "" {
		return nil
	}
	warmDir := s.findWarmDirectory()
	if err := s.acquireSharedLock(warmDir); err != nil {
		return err
	}
	warmBuildDir := filepath.Join(warmDir, "build")
	if _, err := os.Stat(warmBuildDir); errors.Is(err, fs.ErrNotExist) {
		return nil // the warm cache was replaced concurrently; a cold build gives the same result
	}
	warmGuestDir := j.addMount(warmBuildDir, "/spiral/warm", false)
	if isInitialized {
		return nil
	}
	return copyTree(warmBuildDir, buildDir, func(name string) error {
		switch source, destination := filepath.Join(warmBuildDir, name), filepath.Join(buildDir, name); {
		case !strings.HasPrefix(name, "go") || !strings.HasSuffix(name, "-d"):
			return copyFile(source, destination)
		case isTrusted:
			return os.Link(source, destination)
		default:
			// Link instead of copying: Go's "-d" files are content-addressed and immutable, and make up nearly all of the cache.
			return os.Symlink(warmGuestDir+"/"+filepath.ToSlash(name), destination)
		}
	})
}

// touchCargoFiles sets the modification time of every file in a Cargo project to now. Cargo compares modification times, and
// would otherwise reuse a warm build for an older checkout.
func (j *job) touchCargoFiles() error {
	now, usesCargo := time.Now(), false
	var files []string
	err := filepath.WalkDir(j.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files, usesCargo = append(files, path), usesCargo || entry.Name() == "Cargo.toml"
		}
		return err
	})
	for i := 0; usesCargo && err == nil && i < len(files); i++ {
		err = os.Chtimes(files[i], now, now)
	}
	return err
}

// copyTree recreates the directories and symbolic links of sourceDir in targetDir, and calls copyRegularFile for each file.
func copyTree(sourceDir, targetDir string, copyRegularFile func(name string) error) error {
	return fs.WalkDir(os.DirFS(sourceDir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(targetDir, name), 0o700)
		case entry.Type().IsRegular():
			return copyRegularFile(name)
		case entry.Type() != fs.ModeSymlink:
			return nil
		}
		target, err := os.Readlink(filepath.Join(sourceDir, name))
		if err != nil {
			return err
		}
		return os.Symlink(target, filepath.Join(targetDir, name))
	})
}

// copyFile copies a file with its permissions and modification time.
func copyFile(sourcePath, targetPath string) error {
	source, err := os.Open(sourcePath)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	targetFile, err := os.OpenFile(targetPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(targetFile, source)
	return errors.Join(err, targetFile.Close(), os.Chtimes(targetPath, info.ModTime(), info.ModTime()))
}
