package code

import (
	"context"
	"errors"

	"spiral/events"
	"spiral/events/routing"
	"spiral/store/objects"
)

// historyDepth is the maximum number of ancestor commits read for one change. It bounds the cost in large repositories.
const historyDepth = 1000

// history is the first-parent chain before a change, newest first.
type history struct {
	commits []*Commit
	// isTruncated is true if the chain ends at a commit that is missing from the clone.
	isTruncated bool
}

func (r *Repo) readHistory(base events.Hash) (h history, err error) {
	for hash := base; !hash.IsZero() && len(h.commits) < historyDepth; {
		c, err := r.ReadCommit(hash)
		if h.isTruncated = errors.Is(err, objects.ErrMissing); h.isTruncated {
			break
		} else if err != nil {
			return h, err
		}
		h.commits, hash = append(h.commits, c), c.parent
	}
	return h, nil
}

// baseTree returns the tree that the change starts from.
func (h history) baseTree() events.Hash {
	if len(h.commits) == 0 {
		return events.Hash{}
	}
	return h.commits[0].tree
}

// diffHistories computes the changed files of each commit in histories.
func (r *Repo) diffHistories(ctx context.Context, histories []history) error {
	var pendingCommits []*Commit
	var pairs []treePair
	isListed := map[*Commit]bool{}
	for _, h := range histories {
		for _, c := range h.commits {
			if c.isDiffed || isListed[c] {
				continue
			}
			isListed[c] = true
			pair := treePair{newTree: c.tree}
			if !c.parent.IsZero() {
				parent, err := r.ReadCommit(c.parent)
				if errors.Is(err, objects.ErrMissing) {
					continue
				} else if err != nil {
					return err
				}
				pair.oldTree = parent.tree
			}
			pendingCommits, pairs = append(pendingCommits, c), append(pairs, pair)
		}
	}
	options := renameOptions
	if r.isPartial {
		options = []string{"-M100%"} // detect only exact renames, since comparing contents would download every old blob
	}
	diffs, err := r.diffTrees(ctx, pairs, options...)
	for i, files := range diffs {
		pendingCommits[i].changedFiles, pendingCommits[i].isDiffed = files, true
	}
	return err
}

// addStatistics sets how often the files of change appear in the history, following renames.
func (h history) addStatistics(change *routing.Change) {
	change.IsPartial = change.IsPartial || h.isTruncated
	fileByPath := map[string]*routing.ChangedFile{}
	for i := range change.Files {
		if file := &change.Files[i]; file.Before != "" {
			fileByPath[file.Before] = file
		}
	}
	for _, c := range h.commits {
		for _, changedFile := range c.changedFiles {
			file := fileByPath[changedFile.path]
			if file == nil {
				continue
			}
			if file.CommitCount++; c.IsFix {
				file.FixCount++
			}
			if changedFile.oldPath != changedFile.path {
				delete(fileByPath, changedFile.path)
				fileByPath[changedFile.oldPath] = file
			}
		}
	}
}
