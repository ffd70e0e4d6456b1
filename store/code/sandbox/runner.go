// Package sandbox runs a repository's own build and tests on model-written code.
//
// The code is confined: it has no network, an empty home directory and environment, and can write only to its work directory and
// a temporary directory. Dependencies are fetched in advance, from the manifests alone, and are read-only. Only
// [Runner.VerifyTrusted], which verifies the base, saves its build cache, so nothing that one item's tests write can affect the
// next item.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/code/testreport"
	"spiral/store/disk"
)

// DefaultTimeout is used if Runner.Timeout is zero.
const DefaultTimeout = 20 * time.Minute

// ErrNoConfinement reports that the sandbox cannot be started.
var ErrNoConfinement = errors.New("code cannot be confined")

// Runner builds and tests directories in a sandbox. Any number of goroutines and processes may share its CacheDir, if each
// verifies a different directory.
type Runner struct {
	Commands
	// Container, if set, replaces bubblewrap. It is a command that ends with an image name and forwards standard input. {mounts}
	// expands to the -v options, {network} to "none" or, for a fetch, "host", {user} to UID:GID, and {dir} to the verified
	// directory.
	Container []string
	// Unconfined runs the commands with the user's own privileges. Only their environment, home directory and run time are still
	// restricted.
	Unconfined bool
	// CacheDir is a private directory for one repository's dependencies and builds. It may be deleted between runs.
	CacheDir string
	// Timeout limits each verification and each fetch.
	Timeout time.Duration
	// Mounts lists additional absolute paths that the commands may read.
	Mounts []string
	// TrackedFiles, if it is not nil, lists the only files of a directory that a fetch or a resolution may read.
	TrackedFiles []string
	// Toolchains caches the locations of the user's toolchains. If it is nil, they are looked up for each run.
	Toolchains *ToolchainCache
}

// Result is the outcome of running the commands in a directory.
type Result struct {
	Passed bool
	// Command is the command line that failed. Exit is its exit code, or -1 if it exceeded the time or output limit.
	Command string
	Exit    int
	// Output is the start and the end of the commands' output, as UTF-8 and with paths relative to the directory.
	Output string
	// Confinement is "bubblewrap", "container" or "none".
	Confinement string
	// Report has the results of the tests. It is set only by a verification.
	Report testreport.Report
}

// CheckAvailable runs a probe command in the sandbox. If the probe fails, the error matches [ErrNoConfinement].
func (r Runner) CheckAvailable(ctx context.Context) error {
	scratch, err := os.MkdirTemp("", "spiral-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = disk.RemoveTree(scratch) }() // a failed removal only leaves files in the system's temporary directory
	dir := filepath.Join(scratch, "work")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	j, err := r.newJob(ctx, dir, scratch)
	if err != nil {
		return err
	}
	result, err := j.runCommands(ctx, []string{"echo > probe"})
	if err == nil && (!result.Passed || !disk.Exists(filepath.Join(dir, "probe"))) {
		return r.newConfinementError("a sandboxed command cannot write to its work directory: " + events.TruncateLine(result.Output, 300))
	}
	return err
}

// Verify builds and tests dir, fetching its dependencies first if necessary. The commands may modify dir, so it must be checked
// out again before the next run. A sandbox failure is returned as an error, not as a Result.
func (r Runner) Verify(ctx context.Context, dir string) (Result, error) {
	return r.runBuildAndTest(ctx, dir, false)
}

// VerifyTrusted is like Verify for code that the team has accepted, such as the base; it must never be used for model-written
// code. Later runs start from a disposable copy of its build cache, even if it fails.
func (r Runner) VerifyTrusted(ctx context.Context, dir string) (Result, error) {
	return r.runBuildAndTest(ctx, dir, true)
}

func (r Runner) runBuildAndTest(ctx context.Context, dir string, isTrusted bool) (Result, error) {
	commandLines := slices.Concat(r.Build, r.Test)
	if len(commandLines) == 0 {
		return Result{}, fault.New(fault.Usage, "no build or test command is configured").WithHint("Set the repository's test command in spiral.toml.")
	}
	fetchDir, err := r.ensureFetched(ctx, dir, isTrusted)
	if err != nil {
		return Result{}, err
	}
	scratch, err := r.newScratch()
	if err != nil {
		return Result{}, err
	}
	defer scratch.releaseAndPrune()
	j, err := r.newJob(ctx, dir, scratch.dir)
	if err != nil {
		return Result{}, err
	}
	if err := errors.Join(j.mountDependencies(fetchDir), j.mountBuildCache(scratch, filepath.Join(scratch.dir, "build"), isTrusted)); err != nil {
		return Result{}, err
	}
	if err := j.enableReports(); err != nil {
		return Result{}, err
	}
	result, err := j.runCommands(ctx, commandLines)
	if err == nil && isTrusted {
		err = scratch.markAsWarm()
	}
	return result, err
}

func (r Runner) timeout() time.Duration { return cmp.Or(r.Timeout, DefaultTimeout) }

// ensureCacheDirectory returns the subdirectory name of the cache, and creates it if necessary.
func (r Runner) ensureCacheDirectory(name string) (string, error) {
	if r.CacheDir == "" {
		return "", errors.New("the runner has no cache directory")
	}
	dir, err := filepath.Abs(filepath.Join(r.CacheDir, name))
	return dir, errors.Join(err, os.MkdirAll(dir, 0o700))
}
