package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"spiral/store/disk"
)

// mountDownloads mounts the package cache that all fetches share. It is writable only during a fetch.
func (j *job) mountDownloads() error {
	dir, err := j.ensureCacheDirectory("downloads")
	guestPath := j.addMount(dir, "/spiral/downloads", j.hasNetwork)
	j.setEnv("GOMODCACHE", guestPath+"/go")
	j.setEnv("CARGO_HOME", guestPath+"/cargo")
	if err != nil || !j.hasNetwork {
		return err
	}
	// Only a fetch can read the HTTP caches, whose keys and logs may contain a registry's credentials.
	dir, err = j.ensureCacheDirectory("http")
	guestPath = j.addMount(dir, "/spiral/http", true)
	j.setEnv("npm_config_cache", guestPath+"/npm")
	j.setEnv("PIP_CACHE_DIR", guestPath+"/pip")
	return err
}

// mountDependencies mounts the dependencies in fetchDir at the paths where the tests expect them.
func (j *job) mountDependencies(fetchDir string) error {
	j.env = append(j.env, "GOPROXY=off", "CARGO_NET_OFFLINE=true", "npm_config_offline=true", "PYTHONDONTWRITEBYTECODE=1")
	pythonPath := []string{j.guestDir, j.guestDir + "/src"}
	if fetchDir != "" {
		pythonPath = append(pythonPath, j.addMount(fetchDir, "/spiral/fetched", false)+"/"+sitePackages)
	}
	j.setEnv("PYTHONPATH", strings.Join(pythonPath, ":"))
	if err := j.mountDownloads(); err != nil || fetchDir == "" {
		return err
	}
	return fs.WalkDir(os.DirFS(fetchDir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case name == sitePackages:
			return fs.SkipDir
		case entry.Name() != "node_modules":
			return nil
		}
		if err := j.mountNodeModules(filepath.Join(fetchDir, name), name); err != nil {
			return err
		}
		return fs.SkipDir
	})
}

// nodeCacheDirectories are the directories inside node_modules that bundlers and test runners must be able to write to.
var nodeCacheDirectories = []string{".cache", ".vite", ".vite-temp", ".tmp"}

// mountNodeModules mounts sourceDir at the path name in the work directory, so that its symbolic links to the repository's own
// packages resolve.
func (j *job) mountNodeModules(sourceDir, name string) error {
	targetDir := filepath.Join(j.dir, name)
	// Skip a parent directory that is missing or has a symbolic link in its path: the fetch created it, and it had no manifest.
	if parent, err := filepath.EvalSymlinks(filepath.Dir(targetDir)); err != nil || parent != filepath.Dir(targetDir) {
		return nil //nolint:nilerr // the repository has no such package
	}
	if err := errors.Join(disk.RemoveTree(targetDir), os.Mkdir(targetDir, 0o755)); err != nil {
		return err
	}
	if j.Unconfined {
		return copyTree(sourceDir, targetDir, func(file string) error {
			return copyFile(filepath.Join(sourceDir, file), filepath.Join(targetDir, file))
		})
	}
	guestPath := j.addMount(sourceDir, path.Join(j.guestDir, name), false)
	for _, cache := range nodeCacheDirectories {
		scratch, err := os.MkdirTemp(j.scratchDir, "node-")
		if err := errors.Join(err, os.MkdirAll(filepath.Join(sourceDir, cache), 0o755)); err != nil {
			return err
		}
		j.addMount(scratch, path.Join(guestPath, cache), true)
	}
	return nil
}
