package objects

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spiral/store/disk"
	"spiral/store/git"
)

const (
	// PacksPerMerge is the number of packs of similar size that triggers a merge.
	PacksPerMerge = 12
	// maxMergeBytes approximately limits the input of one merge, which bounds its time and memory for any history size.
	maxMergeBytes = 96 << 20
	// staleFileAge is the age after which an incomplete file cannot belong to a running writer and is deleted.
	staleFileAge = time.Hour
)

// packTiers lists the maximum pack size of each tier in bytes. Larger packs are not merged.
var packTiers = []int64{256 << 10, 2 << 20, 24 << 20}

type sizedPack struct {
	stem    string
	size    int64
	modTime time.Time
}

// Repack merges packs geometrically with git, except excludedPack. It reuses existing deltas and computes no new ones, so a
// merge is as cheap as a copy. It ignores reachability: the new pack contains every object of the removed packs.
func Repack(ctx context.Context, gitDir, excludedPack string, fileSystem disk.Disk) error {
	dir := filepath.Join(gitDir, "objects", "pack")
	for {
		group := selectPacksToMerge(dir, excludedPack)
		if group == nil {
			return removeStaleFiles(dir, fileSystem)
		}
		if err := mergePacks(ctx, gitDir, group, fileSystem); err != nil {
			return err
		}
	}
}

// selectPacksToMerge returns the packs, oldest first, of the smallest tier that has at least PacksPerMerge packs.
func selectPacksToMerge(dir, excludedPack string) []sizedPack {
	stems := listPackStems(dir)
	if len(stems) < PacksPerMerge {
		return nil
	}
	tiers := make([][]sizedPack, len(packTiers)+1)
	for _, stem := range stems {
		if info, err := os.Stat(stem + ".pack"); err == nil && stem != excludedPack && !isPinned(stem) {
			tier, _ := slices.BinarySearch(packTiers, info.Size())
			tiers[tier] = append(tiers[tier], sizedPack{stem, info.Size(), info.ModTime()})
		}
	}
	for _, group := range tiers[:len(packTiers)] {
		if len(group) < PacksPerMerge {
			continue
		}
		slices.SortFunc(group, func(a, b sizedPack) int { return a.modTime.Compare(b.modTime) })
		packCount := 0
		for totalBytes := int64(0); packCount < len(group) && totalBytes < maxMergeBytes; packCount++ {
			totalBytes += group[packCount].size
		}
		return group[:packCount]
	}
	return nil
}

// isPinned reports whether the pack has a companion file that merging would invalidate.
func isPinned(stem string) bool {
	return slices.ContainsFunc([]string{keepSuffix, ".promisor", ".mtimes", ".bitmap"}, func(extension string) bool {
		return fileExists(stem + extension)
	})
}

func mergePacks(ctx context.Context, gitDir string, group []sizedPack, fileSystem disk.Disk) error {
	var objectList strings.Builder
	for _, inputPack := range group {
		if err := listObjects(inputPack.stem, &objectList); err != nil {
			return err
		}
	}
	// Write the pack to a staging directory that git does not scan. The caller's lock gives exclusive use of it.
	stagingDir := filepath.Join(gitDir, "objects", "tmp_spiral_merge")
	if err := errors.Join(os.RemoveAll(stagingDir), os.Mkdir(stagingDir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(stagingDir)
	name, err := git.Git{Dir: gitDir, Env: []string{"GIT_DIR=.", "GIT_CONFIG_PARAMETERS='core.fsync=all' 'pack.packSizeLimit=0'"}}.
		RunWithInput(ctx, objectList.String(), "pack-objects", "-q", "--delta-base-offset", "--window=0", filepath.Join(stagingDir, "pack"))
	if err != nil {
		return err
	}
	stagedStem := filepath.Join(stagingDir, "pack-"+strings.TrimSpace(name))
	mergedStem := newStem(filepath.Dir(group[0].stem))
	if err = fileSystem.Rename(stagedStem+".idx", mergedStem+keepSuffix); err == nil {
		err = fileSystem.Rename(stagedStem+".pack", mergedStem+".pack")
	}
	if err == nil {
		_, err = publishPack(fileSystem, mergedStem, group[len(group)-1].modTime)
	}
	if err != nil {
		return err
	}
	for _, inputPack := range group {
		err = errors.Join(err, removePack(fileSystem, inputPack.stem))
	}
	return err
}

// listObjects writes a pack's object names in the order that they were written, to keep history together.
func listObjects(stem string, output *strings.Builder) error {
	p, err := openPack(stem, new(blockCache))
	if err != nil {
		return err
	}
	defer p.close()
	rows := make([]indexEntry, p.index.objectCount())
	for i := range rows {
		copy(rows[i].hash[:], p.index.hashAt(i))
		rows[i].offset = int(p.index.offsetAt(i))
	}
	slices.SortFunc(rows, func(a, b indexEntry) int { return cmp.Compare(a.offset, b.offset) })
	for _, row := range rows {
		output.WriteString(row.hash.String() + "\n")
	}
	return nil
}

func removeStaleFiles(dir string, fileSystem disk.Disk) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		extension := filepath.Ext(path)
		if extension != ".pack" && extension != keepSuffix || fileExists(strings.TrimSuffix(path, extension)+".idx") {
			continue
		}
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > staleFileAge {
			err = errors.Join(err, fileSystem.Remove(path))
		}
	}
	return err
}
