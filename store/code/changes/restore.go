package changes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/objects"
)

// RestoreChange reproduces the commit of change from its Base, which must be in this clone, its Patch and its Object. It refuses
// a change whose fields are inconsistent, even if the commit already exists.
func (r *Repository) RestoreChange(ctx context.Context, change *Change) error {
	newCorruptError := func(reason string) error {
		return fault.New(fault.Refused, "change %s cannot be restored: %s", change.Head.Short(), reason).WithStep(fault.VerifyLog)
	}
	commit, err := objects.ParseCommit(change.Object)
	if err != nil || (objects.Object{Type: objects.CommitType, Data: change.Object}).Hash() != change.Head {
		return newCorruptError("the commit's hash does not match the head")
	}
	if isOnBase, err := r.descendsFrom(ctx, commit, change.Base); err != nil {
		return err
	} else if !isOnBase {
		return newCorruptError("the commit's parent is not the base, nor a descendant of it in this clone")
	}
	baseTree, err := r.readTreeHash(ctx, change.Base)
	if err != nil {
		return err
	}
	if patch, err := r.diffCommits(ctx, baseTree, commit.Tree, patchOptions...); err != nil || patch != string(change.Patch) {
		tree, err := r.applyPatch(ctx, baseTree, change.Patch)
		if stderr, _ := parseExitError(err); stderr != "" {
			return newCorruptError(stderr)
		} else if err != nil {
			return err
		}
		if tree != commit.Tree {
			return newCorruptError("the patch yields a different tree than the commit")
		}
	}
	_, err = r.writeCommit(objects.NewBatch(r.db), change.Object)
	return err
}

// descendsFrom reports whether this clone has the parents of commit, and one of them contains base.
func (r *Repository) descendsFrom(ctx context.Context, commit *objects.Commit, base events.Hash) (bool, error) {
	if slices.ContainsFunc(commit.Parents, func(parent events.Hash) bool { return parent != base && !r.db.Has(parent) }) {
		return false, nil
	}
	if slices.Contains(commit.Parents, base) {
		return true, nil
	}
	for _, parent := range commit.Parents {
		if hasBase, err := r.ContainsCommit(ctx, parent, base); hasBase || err != nil {
			return hasBase, err
		}
	}
	return false, nil
}

// applyPatch applies patch to tree in a temporary index, and returns the resulting tree.
func (r *Repository) applyPatch(ctx context.Context, tree events.Hash, patch []byte) (events.Hash, error) {
	temporaryDirectory, err := os.MkdirTemp("", "spiral-index-")
	if err != nil {
		return tree, err
	}
	defer os.RemoveAll(temporaryDirectory)
	isolatedGit := r.isolatedGit
	isolatedGit.Env = append(slices.Clip(isolatedGit.Env), "GIT_INDEX_FILE="+filepath.Join(temporaryDirectory, "index"))
	if _, err := isolatedGit.Run(ctx, "read-tree", tree.String()); err != nil {
		return tree, err
	}
	if _, err := isolatedGit.RunWithInput(ctx, string(patch), "apply", "--cached", "--whitespace=nowarn"); err != nil {
		return tree, err
	}
	out, err := isolatedGit.Run(ctx, "write-tree")
	if err != nil {
		return tree, err
	}
	return parseLeadingHash(out)
}

// ErrAlreadyApplied reports that the new base already contains the whole change.
var ErrAlreadyApplied = errors.New("the base branch already contains the whole change")

// RebaseChange reapplies change on newBase, which need not descend from change.Base. draft supplies the message, author, time
// and key. It returns the new change, or else the conflicting paths. If draft.Parent is set, the new change is a merge commit,
// which is also returned after a conflict, with markers. A conflict without markers is then [ErrUnmarkedConflict]. It requires
// git 2.38.
func (r *Repository) RebaseChange(ctx context.Context, change *Change, newBase events.Hash, draft Draft) (rebasedChange *Change, conflicts []string, err error) {
	tree, conflicts, err := r.mergeCommits(ctx, change.Base, newBase, change.Head)
	if err != nil || len(conflicts) > 0 && draft.Parent.IsZero() {
		return nil, conflicts, err
	}
	if baseTree, err := r.readTreeHash(ctx, newBase); err != nil {
		return nil, nil, err
	} else if tree == baseTree && len(conflicts) == 0 {
		return nil, nil, ErrAlreadyApplied
	}
	draft.Base = newBase
	rebasedChange, err = r.commitMerge(ctx, tree, conflicts, draft)
	return rebasedChange, conflicts, err
}

// mergeCommits is mergeTrees for the trees of commits.
func (r *Repository) mergeCommits(ctx context.Context, ancestor, ours, theirs events.Hash) (tree events.Hash, conflicts []string, err error) {
	var trees [3]events.Hash
	for i, commit := range [...]events.Hash{ancestor, ours, theirs} {
		if trees[i], err = r.readTreeHash(ctx, commit); err != nil {
			return tree, nil, err
		}
	}
	return r.mergeTrees(ctx, trees[0], trees[1], trees[2])
}

// mergeTrees merges three ways. In the returned tree, the text files in conflicts have markers.
func (r *Repository) mergeTrees(ctx context.Context, ancestor, ours, theirs events.Hash) (tree events.Hash, conflicts []string, err error) {
	// Git before 2.40 has no merge base option, so build a temporary history whose only merge base is the ancestor.
	batch := objects.NewBatch(r.db)
	addCommit := func(tree, parent events.Hash) events.Hash {
		return batch.Add(objects.Object{Type: objects.CommitType, Data: buildTemporaryCommit(tree, parent, "Rebase")}, events.Hash{})
	}
	root := addCommit(ancestor, events.Hash{})
	ourCommit, theirCommit := addCommit(ours, root), addCommit(theirs, root)
	if err := r.db.WriteLoose(batch); err != nil {
		return tree, nil, err
	}
	out, err := r.isolatedGit.Run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ourCommit.String(), theirCommit.String())
	switch _, code := parseExitError(err); {
	case code == 1 && out != "":
		if conflicts, err = splitNUL(out)[1:], nil; len(conflicts) == 0 {
			// git names no file for a directory rename conflict, so report all changed paths.
			conflicts, err = r.ListChangedPaths(ctx, &Change{Base: root, Head: theirCommit})
		}
	case code == 129:
		err = fault.New(fault.Failed, "the installed git cannot merge without a work tree").WithHint("Install git 2.38 or newer.")
	}
	if err != nil {
		return tree, nil, err
	}
	tree, err = parseLeadingHash(out)
	return tree, conflicts, err
}
