package changes

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"spiral/events"
)

// maxExportedCommits limits the time and disk space of ExportHistory in a large repository.
const maxExportedCommits = 2000

// ExportHistory writes the latest history of commit to dir: the object directory "objects", and git's "shallow" file. Other
// branches, stashes and unreachable objects are omitted, and a partial clone downloads nothing.
func (r *Repository) ExportHistory(ctx context.Context, commit events.Hash, dir string) error {
	limit := "--max-count=" + strconv.Itoa(maxExportedCommits)
	graph, err := r.teamGit.Run(ctx, "rev-list", "--parents", limit, commit.String())
	if err != nil {
		return err
	}
	objectList, err := r.teamGit.Run(ctx, "rev-list", "--objects", "--missing=allow-any", limit, commit.String())
	if err != nil {
		return err
	}
	packDirectory := filepath.Join(dir, "objects", "pack")
	if err := os.MkdirAll(packDirectory, 0o700); err != nil {
		return err
	}
	if _, err := r.isolatedGit.RunWithInput(ctx, objectList, "pack-objects", "--quiet", "--window=0", "--delta-base-offset", filepath.Join(packDirectory, "pack")); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "shallow"), []byte(listShallowCommits(graph)), 0o600)
}

// listShallowCommits returns a line for each commit in graph, the output of rev-list --parents, that has no parent or an unlisted one.
func listShallowCommits(graph string) string {
	isListed := map[string]bool{}
	for line := range strings.Lines(graph) {
		isListed[strings.Fields(line)[0]] = true
	}
	var shallow strings.Builder
	for line := range strings.Lines(graph) {
		commits := strings.Fields(line)
		isShallow := len(commits) == 1
		for _, parent := range commits[1:] {
			isShallow = isShallow || !isListed[parent]
		}
		if isShallow {
			shallow.WriteString(commits[0] + "\n")
		}
	}
	return shallow.String()
}
