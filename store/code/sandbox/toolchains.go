package sandbox

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"spiral/store/disk"
	"spiral/store/proc"
)

// toolchains holds the resolved locations of the user's compilers and interpreters. A version manager's shims need the home
// directory, so each tool is queried outside the sandbox.
type toolchains struct{ binDirectories, directories []string }

// ToolchainCache holds the user's toolchains after their first lookup. Its zero value is ready for use.
type ToolchainCache struct {
	once             sync.Once
	cachedToolchains toolchains
}

// load returns the user's toolchains. A nil cache looks them up on each call.
func (c *ToolchainCache) load(ctx context.Context) toolchains {
	if c == nil {
		return findToolchains(ctx)
	}
	c.once.Do(func() { c.cachedToolchains = findToolchains(ctx) })
	return c.cachedToolchains
}

func findToolchains(ctx context.Context) (t toolchains) {
	for _, command := range [][]string{{"go", "env", "GOROOT"}, {"rustc", "--print", "sysroot"}} {
		if root := runHostCommand(ctx, command...); filepath.IsAbs(root) {
			t.binDirectories, t.directories = append(t.binDirectories, filepath.Join(root, "bin")), append(t.directories, root)
		}
	}
	nodePrefix := runHostCommand(ctx, "node", "-p", "path.resolve(process.execPath, '../..')")
	pythonPrefixes := runHostCommand(ctx, "python3", "-I", "-c", "import sys; print(sys.prefix); print(sys.base_prefix)")
	for prefix := range strings.SplitSeq(nodePrefix+"\n"+pythonPrefixes, "\n") {
		if !filepath.IsAbs(prefix) || slices.Contains(listSecretDirectories(), prefix) {
			continue
		}
		t.binDirectories = append(t.binDirectories, filepath.Join(prefix, "bin"))
		// Mount only these entries, because a prefix such as ~/.local also contains the user's data in share/.
		for _, subdirectory := range []string{"bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"} {
			t.directories = append(t.directories, filepath.Join(prefix, subdirectory))
		}
	}
	return t
}

// runHostCommand runs one of the user's programs and returns its trimmed output, or "" on failure. It runs in the root
// directory, so that no repository's settings apply.
func runHostCommand(ctx context.Context, args ...string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	out, err := proc.Run(ctx, proc.Command{Path: args[0], Args: args[1:], Dir: "/", Env: append(os.Environ(), "GOTOOLCHAIN=local")})
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

func (j *job) mountToolchains(ctx context.Context) error {
	tools := j.Toolchains.load(ctx)
	for _, directory := range tools.directories {
		if !isSystemPath(directory) {
			j.mountReadOnly(directory)
		}
	}
	linkDirectory := filepath.Join(j.scratchDir, "bin")
	if err := os.Mkdir(linkDirectory, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"pnpm", "yarn"} {
		if program := j.mountPackageManager(name); program != "" {
			if err := os.Symlink(program, filepath.Join(linkDirectory, name)); err != nil {
				return err
			}
		}
	}
	// The system directories come last, so that the system's Python does not shadow the user's.
	userBinDirectories := slices.DeleteFunc(slices.Clone(tools.binDirectories), func(bin string) bool { return bin == "/usr/bin" || bin == "/usr/local/bin" })
	path := append(userBinDirectories, j.addMount(linkDirectory, "/spiral/bin", false))
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && (j.Unconfined || isSystemPath(dir) || slices.ContainsFunc(j.Mounts, func(mount string) bool { return containsPath(mount, dir) })) {
			path = append(path, dir)
		}
	}
	j.setEnv("PATH", strings.Join(append(path, "/usr/local/bin", "/usr/bin", "/bin"), ":"))
	return nil
}

// mountPackageManager mounts the package manager name, which is installed separately from Node, and returns its path or "".
func (j *job) mountPackageManager(name string) string {
	program, err := proc.FindProgram(name)
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return ""
	}
	mountPath, packageDirectory := program, filepath.Dir(filepath.Dir(program))
	if disk.Exists(filepath.Join(packageDirectory, "package.json")) {
		mountPath = packageDirectory
	}
	if filepath.Base(packageDirectory) == "corepack" {
		cache, _ := os.UserCacheDir() // without a cache directory, corepack has downloaded nothing
		if home := cmp.Or(os.Getenv("COREPACK_HOME"), filepath.Join(cache, "node", "corepack")); j.mountReadOnly(home) {
			j.setEnv("COREPACK_HOME", home)
		}
	}
	if !isSystemPath(mountPath) && !j.mountReadOnly(mountPath) {
		return ""
	}
	return program
}

func isSystemPath(path string) bool {
	containsTarget := func(directory string) bool { return directory != "/" && containsPath(directory, path) }
	return slices.ContainsFunc(systemDirectories, containsTarget) && !slices.ContainsFunc(listSecretDirectories(), containsTarget)
}
