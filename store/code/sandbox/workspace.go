package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/disk"
)

// Workspace is the storage that a sequence of untrusted commands shares: a work tree, a build cache and a temporary directory.
// The caller must have exclusive use of it.
type Workspace struct {
	Directory string
	// GitHead, if set, makes the work tree a git repository with that HEAD. It requires [Workspace.EnsureHistory].
	GitHead events.Hash
	// GitKey identifies the repository's lifetime. A repository that was created with another key is replaced.
	GitKey events.Key
}

// TreeDirectory returns the work tree's path on the host.
func (w Workspace) TreeDirectory() string { return filepath.Join(w.Directory, "tree") }

// EnsureHistory calls export with an empty directory, unless w already has the history of GitHead. export must write an object
// directory named "objects", and a "shallow" file. Commands can only read them.
func (w Workspace) EnsureHistory(export func(dir string) error) error {
	return w.ensureVersion("history", w.GitHead.String(), export)
}

// ensureVersion deletes the subdirectory name and calls create, unless a call with the same version has succeeded.
func (w Workspace) ensureVersion(name, version string, create func(dir string) error) error {
	dir := filepath.Join(w.Directory, name)
	if currentVersion, err := os.ReadFile(dir + ".version"); err == nil && string(currentVersion) == version {
		return nil
	}
	if err := os.RemoveAll(dir + ".version"); err != nil {
		return err
	}
	if err := disk.RemoveTree(dir); err != nil {
		return err
	}
	if err := create(dir); err != nil {
		return err
	}
	return os.WriteFile(dir+".version", []byte(version), 0o600)
}

// RunCommand runs one untrusted shell command line in the work tree of workspace, confined like [Runner.Verify] and with the same
// dependencies. The workspace's build cache starts as a copy of the base's. Result.Output does not repeat commandLine.
func (r Runner) RunCommand(ctx context.Context, workspace Workspace, commandLine string) (Result, error) {
	fetchDir, err := r.ensureFetched(ctx, workspace.TreeDirectory(), false)
	if err != nil {
		return Result{}, err
	}
	scratch, err := r.newScratch()
	if err != nil {
		return Result{}, err
	}
	defer scratch.releaseAndPrune()
	j, err := r.newJob(ctx, workspace.TreeDirectory(), scratch.dir)
	if err != nil {
		return Result{}, err
	}
	if err := j.mountDependencies(fetchDir); err != nil {
		return Result{}, err
	}
	if err := j.mountWorkspace(scratch, workspace); err != nil {
		return Result{}, err
	}
	// Pass commandLine in a variable, so that the transcript's first line is short.
	j.setEnv("SPIRAL_COMMAND", commandLine)
	script := shellScript
	if !workspace.GitHead.IsZero() {
		j.env = append(j.env, "SPIRAL_GIT_HEAD="+workspace.GitHead.String(), "SPIRAL_GIT_KEY="+workspace.GitKey.String())
		script = gitScript + script
	}
	result, err := j.runCommands(ctx, []string{script})
	result.Command, result.Output = commandLine, strings.TrimPrefix(result.Output, "$ "+script+"\n")
	result.Output = pnpmVariableWarningPattern().ReplaceAllString(result.Output, "")
	return result, err
}

// pnpmVariableWarningPattern matches npm's warning about a variable that the sandbox sets for pnpm, which a model would pay for.
var pnpmVariableWarningPattern = lazy.Regexp(`(?m)^npm warn Unknown env config "manage-package-manager-versions".*\n`)

const (
	// gitScript creates the repository inside the sandbox, because nothing outside may run git in the work tree.
	gitScript = `if command -v git >/dev/null && [ "$(cat .git/spiral 2>/dev/null)" != "$SPIRAL_GIT_KEY" ]; then rm -rf .git; git init -q -b base --template=; ` +
		`mkdir -p .git/info .git/objects/info; echo node_modules >.git/info/exclude; echo "$SPIRAL_HISTORY/objects" >.git/objects/info/alternates; cp "$SPIRAL_HISTORY/shallow" .git; ` +
		`git config user.name Spiral; git config user.email spiral@invalid; git update-ref HEAD "$SPIRAL_GIT_HEAD"; git read-tree HEAD; echo "$SPIRAL_GIT_KEY" >.git/spiral; fi; `
	// shellScript prefers bash, whose syntax models assume.
	shellScript = `line=$SPIRAL_COMMAND; unset SPIRAL_COMMAND; if command -v bash >/dev/null; then exec bash -c "$line"; fi; exec sh -c "$line"`
)

// mountWorkspace mounts the build cache, the temporary directory and the history of workspace.
func (j *job) mountWorkspace(scratch *scratchDirectory, workspace Workspace) error {
	// The build cache has links to the warm cache, so it is replaced with that cache.
	warmDir := scratch.findWarmDirectory()
	isNew := false
	err := workspace.ensureVersion("build", warmDir, func(dir string) error {
		isNew = true
		return j.mountBuildCache(scratch, dir, false)
	})
	if err == nil && !isNew {
		err = j.mountBuildCache(scratch, filepath.Join(workspace.Directory, "build"), false)
	}
	if err != nil {
		return err
	}
	if historyDir := filepath.Join(workspace.Directory, "history"); disk.Exists(historyDir) {
		j.setEnv("SPIRAL_HISTORY", j.addMount(historyDir, "/spiral/history", false))
	}
	return j.mountTemporaryDirectory(filepath.Join(workspace.Directory, "tmp"))
}

// mountTemporaryDirectory replaces the job's temporary directory with dir.
func (j *job) mountTemporaryDirectory(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	// A mount point must not be inside a directory in which an earlier command could have made a symbolic link.
	index := slices.IndexFunc(j.mounts, func(m mount) bool { return m.guestPath == "/tmp" })
	if index < 0 || slices.ContainsFunc(j.mounts, func(m mount) bool { return strings.HasPrefix(m.guestPath, "/tmp/") }) {
		j.setEnv("TMPDIR", j.addMount(dir, "/spiral/tmp", true))
	} else {
		j.mounts[index].hostPath = dir
	}
	return os.Chmod(dir, 0o700)
}
