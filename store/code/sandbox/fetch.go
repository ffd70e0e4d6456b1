package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/disk"
)

// dependencyRetention is how long unused fetched dependencies are kept.
const dependencyRetention = 14 * 24 * time.Hour

// FetchError reports a failed fetch command. The cause may be the manifests or the network.
type FetchError struct{ Result Result }

func (e *FetchError) Error() string {
	lines := strings.Split(strings.TrimSpace(e.Result.Output), "\n")
	return "the dependencies cannot be fetched: " + events.TruncateLine(strings.Join(lines[max(len(lines)-8, 0):], "\n"), 800)
}

func newFetchError(result Result) error {
	return fault.New(fault.Failed, "%w", &FetchError{result}).WithHint("Check the network, the repository's lock files and the fetch commands in spiral.toml.")
}

// newRefusal returns the [*FetchError] of manifests, or of a request, for which no command is run.
func newRefusal(format string, arguments ...any) error {
	return newFetchError(Result{Command: "fetch", Exit: 1, Output: "Refused: " + fmt.Sprintf(format, arguments...) + "\n"})
}

// FetchDependencies fetches the dependencies of the trusted code in dir, once for each version of its manifests and lock files.
// The fetch is sandboxed, but has network access, the user's proxy and registry settings, and the user's Go modules. It can read
// only a copy of those files. If a fetch command fails, the error is a [*FetchError].
func (r Runner) FetchDependencies(ctx context.Context, dir string) error {
	_, err := r.ensureFetched(ctx, dir, true)
	return err
}

// ensureFetched runs the fetch commands unless their result is cached, and returns its directory, or "" if r.Fetch is empty.
func (r Runner) ensureFetched(ctx context.Context, dir string, isTrusted bool) (string, error) {
	if len(r.Fetch) == 0 {
		return "", nil
	}
	m, err := r.readManifests(dir, r.Fetch)
	if err != nil {
		return "", err
	}
	fetchRoot, err := r.ensureCacheDirectory("fetched")
	if err != nil {
		return "", err
	}
	// The cache key includes the toolchain, because packages are built for one version of Python or Node.
	toolchain := r.Container
	if r.selectMode() != modeContainer {
		toolchain = r.Toolchains.load(ctx).binDirectories
	}
	fetchDir := filepath.Join(fetchRoot, m.computeCacheKey(slices.Concat(r.Fetch, toolchain, []string{r.selectMode()})))
	doneMarker := fetchDir + ".done"
	isDone := func() bool { return os.Chtimes(doneMarker, time.Now(), time.Now()) == nil }
	if isDone() {
		return fetchDir, nil
	}
	return fetchDir, disk.WithLock(ctx, filepath.Join(fetchRoot, "lock"), func() error {
		if isDone() {
			return nil
		}
		if err := removeUnused(fetchRoot); err != nil {
			return err
		}
		if _, err := r.runWithNetwork(ctx, m, fetchDir, r.Fetch, isTrusted); err != nil {
			return err
		}
		return os.WriteFile(doneMarker, nil, 0o600)
	})
}

// removeUnused deletes the dependencies that were unused for dependencyRetention, and those of a failed or killed fetch.
func removeUnused(fetchRoot string) error {
	entries, err := os.ReadDir(fetchRoot)
	for i := 0; err == nil && i < len(entries); i++ {
		dir := filepath.Join(fetchRoot, entries[i].Name())
		if doneMarker, statErr := os.Stat(dir + ".done"); entries[i].IsDir() && (statErr != nil || time.Since(doneMarker.ModTime()) > dependencyRetention) {
			os.Remove(dir + ".done")
			err = disk.RemoveTree(dir)
		}
	}
	return err
}

// runWithNetwork writes the manifests to dir, and runs commandLines there with network access.
func (r Runner) runWithNetwork(ctx context.Context, m *manifests, dir string, commandLines []string, isTrusted bool) (result Result, err error) {
	if m.usesEcosystem(nodeEcosystem, commandLines) {
		if m.registry, err = findNPMRegistry(ctx); err != nil {
			return result, err
		}
	}
	sources := m.listExternalSources(commandLines)
	if err := r.checkSources(sources, isTrusted); err != nil {
		return result, err
	}
	if err := m.writeCopy(dir); err != nil {
		return result, err
	}
	scratch, err := r.newScratch()
	if err != nil {
		return result, err
	}
	defer scratch.releaseAndPrune()
	j, err := r.newJob(ctx, dir, scratch.dir)
	if err != nil {
		return result, err
	}
	j.hasNetwork = true
	if err := j.mountDownloads(); err != nil {
		return result, err
	}
	if err := j.applyNetworkSettings(ctx, m); err != nil {
		return result, err
	}
	if !isTrusted {
		if err := j.restrictTransitiveSources(sources, m.registry); err != nil {
			return result, err
		}
	}
	if m.hasFile(goEcosystem.manifest) {
		commandLines = append(j.applyGoSettings(ctx, isTrusted), commandLines...)
	}
	result, err = j.runCommands(ctx, commandLines)
	if err == nil && !result.Passed {
		return result, newFetchError(result)
	}
	return result, err
}
