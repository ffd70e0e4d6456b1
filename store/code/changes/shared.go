package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/store/objects"
)

// ErrUnrelated reports that a branch has no commit in common with the base branch.
var ErrUnrelated = errors.New("the branch has no commit in common with the base branch")

// ErrUnmarkedConflict reports a conflict for which a merge keeps only one side, as in a binary file or a deleted file.
var ErrUnmarkedConflict = errors.New("there is a conflict that markers cannot show")

const (
	// conflictMarker is the pattern of a line that starts a conflict of mergeTrees, whose labels are commit hashes.
	conflictMarker    = `<{7} [0-9a-f]{40}\b`
	maxPathListLength = 300
)

var (
	addedMarkerPattern = lazy.Regexp(`(?m)^\+` + conflictMarker)
	fileMarkerPattern  = lazy.Regexp(`(?m)^` + conflictMarker)
)

// HasConflictMarkers reports whether the change adds an unresolved conflict of a rebase or of [Repository.CombineChanges].
func (c *Change) HasConflictMarkers() bool { return addedMarkerPattern().Match(c.Patch) }

// findMergeBase returns the newest common ancestor of a and b, or [ErrUnrelated].
func (r *Repository) findMergeBase(ctx context.Context, a, b events.Hash) (events.Hash, error) {
	out, err := r.teamGit.Run(ctx, "merge-base", a.String(), b.String())
	if _, code := parseExitError(err); code == 1 {
		return events.Hash{}, ErrUnrelated
	} else if err != nil {
		return events.Hash{}, err
	}
	return parseLeadingHash(out)
}

// ReadBranchChange returns the change from the history of baseTip to the existing commit tip.
func (r *Repository) ReadBranchChange(ctx context.Context, tip, baseTip events.Hash) (*Change, error) {
	base, err := r.findMergeBase(ctx, tip, baseTip)
	if err != nil {
		return nil, err
	}
	for _, commit := range []events.Hash{base, tip} {
		if _, err := r.readTreeHash(ctx, commit); err != nil { // a partial clone downloads the files here
			return nil, err
		}
	}
	change := &Change{Base: base, Head: tip}
	if change.Object, err = r.db.Read(tip, objects.CommitType); err != nil {
		return nil, err
	}
	return change, r.fillDiff(ctx, change)
}

// CombineChanges returns a commit on adopted.Head that also has what pending changed since ancestor. ancestor is the commit from
// which both started, or zero for the base. draft supplies the message, author, time and key. The files in conflicts have markers:
// any other conflict is [ErrUnmarkedConflict].
func (r *Repository) CombineChanges(ctx context.Context, adopted, pending *Change, ancestor events.Hash, draft Draft) (combined *Change, conflicts []string, err error) {
	if ancestor.IsZero() {
		if ancestor, err = r.findMergeBase(ctx, adopted.Head, pending.Head); err != nil {
			return nil, nil, err
		}
	}
	// Use the base of pending only if the merge brings in its commits, which neither ancestor nor adopted contains.
	draft.Base, draft.Parent = pending.Base, adopted.Head
	for _, commit := range []events.Hash{ancestor, adopted.Head} {
		if hasBase, err := r.ContainsCommit(ctx, commit, pending.Base); err != nil {
			return nil, nil, err
		} else if hasBase {
			draft.Base = adopted.Base
		}
	}
	tree, conflicts, err := r.mergeCommits(ctx, ancestor, adopted.Head, pending.Head)
	if err != nil {
		return nil, nil, err
	}
	if adoptedTree, err := r.readTreeHash(ctx, adopted.Head); err != nil || tree == adoptedTree && len(conflicts) == 0 {
		return adopted, nil, err
	}
	combined, err = r.commitMerge(ctx, tree, conflicts, draft)
	return combined, conflicts, err
}

// commitMerge commits tree, which a merge with conflicts produced. It returns [ErrUnmarkedConflict] if one of those has no markers.
func (r *Repository) commitMerge(ctx context.Context, tree events.Hash, conflicts []string, draft Draft) (*Change, error) {
	change, err := r.commitTree(ctx, objects.NewBatch(r.db), tree, draft)
	if err != nil {
		return nil, err
	}
	var unmarkedPaths []string
	for _, path := range conflicts {
		data, err := r.ReadFile(ctx, change.Head, path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !fileMarkerPattern().Match(data) {
			unmarkedPaths = append(unmarkedPaths, strconv.Quote(path))
		}
	}
	if len(unmarkedPaths) > 0 {
		return nil, fmt.Errorf("%w in %s", ErrUnmarkedConflict, events.TruncateLine(strings.Join(unmarkedPaths, ", "), maxPathListLength))
	}
	return change, nil
}

// mergeOnto merges the patch of change, whose head need not be in this clone, into commit. It returns the merged tree, or zero
// after a conflict.
func (r *Repository) mergeOnto(ctx context.Context, change *Change, commit events.Hash) (events.Hash, error) {
	baseTree, err := r.readTreeHash(ctx, change.Base)
	if err != nil {
		return baseTree, err
	}
	headTree, err := r.applyPatch(ctx, baseTree, change.Patch)
	if err != nil {
		return headTree, err
	}
	targetTree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return targetTree, err
	}
	tree, conflicts, err := r.mergeTrees(ctx, baseTree, targetTree, headTree)
	if err != nil || len(conflicts) > 0 {
		return events.Hash{}, err
	}
	return tree, nil
}

// IsSameChange reports whether newChange has exactly the files that a rebase of oldChange on its base yields.
func (r *Repository) IsSameChange(ctx context.Context, oldChange, newChange *Change) (bool, error) {
	tree, err := r.mergeOnto(ctx, oldChange, newChange.Base)
	if err != nil {
		return false, err
	}
	newTree, err := r.readTreeHash(ctx, newChange.Head)
	return tree == newTree, err
}

// ContainsChange reports whether the files of tip have all of change.
func (r *Repository) ContainsChange(ctx context.Context, tip events.Hash, change *Change) (bool, error) {
	return r.IsSameChange(ctx, change, &Change{Base: tip, Head: tip})
}

// ListedCommit is a commit with its hash.
type ListedCommit struct {
	*objects.Commit
	Hash events.Hash
}

// ListCommits returns up to limit commits in the history of tip that are in the history of none of excludedTips, newest first.
func (r *Repository) ListCommits(ctx context.Context, tip events.Hash, excludedTips []events.Hash, limit int) (commits []ListedCommit, _ error) {
	args := []string{"rev-list", "--ignore-missing", tip.String(), "--not"}
	for _, excludedTip := range excludedTips {
		args = append(args, excludedTip.String())
	}
	out, err := r.teamGit.Run(ctx, args...)
	if err != nil {
		return nil, err
	}
	names := strings.Fields(out)
	for _, name := range names[:min(len(names), limit)] {
		hash, err := parseLeadingHash(name)
		if err != nil {
			return nil, err
		}
		commit, err := objects.ReadCommit(r.db, hash)
		if err != nil {
			return nil, err
		}
		commits = append(commits, ListedCommit{commit, hash})
	}
	return commits, nil
}

// ContainsCommitOrPatch reports whether the branch from baseTip to tip has commit or, as after a rebase or a squash, its patch. commit
// must be in this clone.
func (r *Repository) ContainsCommitOrPatch(ctx context.Context, tip, baseTip, commit events.Hash) (bool, error) {
	if isAncestor, err := r.ContainsCommit(ctx, tip, commit); isAncestor || err != nil {
		return isAncestor, err
	}
	parsedCommit, err := objects.ReadCommit(r.db, commit)
	if err != nil {
		return false, err
	}
	if len(parsedCommit.Parents) == 0 {
		return true, nil // a root commit has no patch to compare, so its absence cannot be shown
	}
	change, err := r.ReadBranchChange(ctx, commit, parsedCommit.Parents[0])
	if err != nil || len(change.Paths) == 0 {
		return false, err
	}
	if hasContent, err := r.ContainsChange(ctx, tip, change); hasContent || err != nil {
		return hasContent, err
	}
	// A later commit may have edited the same lines, so compare the patch of each commit too.
	branchCommits, err := r.ListCommits(ctx, tip, []events.Hash{baseTip}, math.MaxInt)
	if err != nil {
		return false, err
	}
	hashes := []events.Hash{commit}
	for _, branchCommit := range branchCommits {
		hashes = append(hashes, branchCommit.Hash)
	}
	patchIDByCommit, err := r.computePatchIDs(ctx, hashes)
	return slices.ContainsFunc(hashes[1:], func(hash events.Hash) bool { return patchIDByCommit[hash] == patchIDByCommit[commit] }), err
}

// FetchParents fetches the parents of change that this clone lacks: with ref, or else by hash, since ref may have moved.
func (r *Repository) FetchParents(ctx context.Context, remote, ref string, change *Change) error {
	commit, err := objects.ParseCommit(change.Object)
	if err != nil || !slices.ContainsFunc(commit.Parents, func(parent events.Hash) bool { return !r.db.Has(parent) }) {
		return nil //nolint:nilerr // RestoreChange reports an invalid commit
	}
	if _, err := r.FetchRef(ctx, remote, ref); err != nil {
		return err
	}
	return r.FetchCommits(ctx, remote, commit.Parents...)
}

// FetchCommits fetches those of commits that this clone lacks. It ignores the zero hash.
func (r *Repository) FetchCommits(ctx context.Context, remote string, commits ...events.Hash) error {
	for _, commit := range commits {
		if commit.IsZero() || r.db.Has(commit) {
			continue
		}
		if _, err := r.FetchRef(ctx, remote, commit.String()); err != nil {
			return err
		}
	}
	return nil
}
