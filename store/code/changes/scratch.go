package changes

import (
	"context"
	"errors"

	"spiral/events"
	"spiral/store/objects"
)

// A scratch commit is an unsigned commit on a base that stores the files of unfinished work. Its hash depends only on the base
// and the files.

func (r *Repository) writeScratchCommit(batch *objects.Batch, base, tree events.Hash) (events.Hash, error) {
	return r.writeCommit(batch, buildTemporaryCommit(tree, base, "Work in progress"))
}

// ApplyEdits returns a scratch commit on base that has the files of commit with edits applied. If any edit is invalid, it applies
// none, and joins an [*InvalidEditError] for each invalid one.
func (r *Repository) ApplyEdits(ctx context.Context, base, commit events.Hash, edits []Edit) (events.Hash, error) {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return events.Hash{}, err
	}
	batch := objects.NewBatch(r.db)
	if tree, err = applyEdits(batch, tree, edits); err != nil {
		return events.Hash{}, err
	}
	return r.writeScratchCommit(batch, base, tree)
}

func applyEdits(batch *objects.Batch, tree events.Hash, edits []Edit) (events.Hash, error) {
	var invalidEdits []error
	for _, edit := range edits {
		editedTree, err := edit.applyToTree(batch, tree)
		if _, isInvalid := errors.AsType[*InvalidEditError](err); isInvalid {
			invalidEdits = append(invalidEdits, err)
			continue
		} else if err != nil {
			return tree, err
		}
		tree = editedTree
	}
	return tree, errors.Join(invalidEdits...)
}

// ApplyPatch returns a scratch commit on base that has the files of commit with patch applied. patch is from [Repository.DiffFiles].
func (r *Repository) ApplyPatch(ctx context.Context, base, commit events.Hash, patch string) (events.Hash, error) {
	tree, err := r.readTreeHash(ctx, commit)
	if err != nil {
		return events.Hash{}, err
	}
	if tree, err = r.applyPatch(ctx, tree, []byte(patch)); err != nil {
		return events.Hash{}, err
	}
	return r.writeScratchCommit(objects.NewBatch(r.db), base, tree)
}

// DiffFiles returns the patch from oldCommit to newCommit, and the paths that differ.
func (r *Repository) DiffFiles(ctx context.Context, oldCommit, newCommit events.Hash) (patch string, paths []string, err error) {
	if oldCommit == newCommit {
		return "", nil, nil
	}
	if patch, err = r.diffCommits(ctx, oldCommit, newCommit, patchOptions...); err != nil || patch == "" {
		return "", nil, err
	}
	paths, err = r.ListChangedPaths(ctx, &Change{Base: oldCommit, Head: newCommit})
	return patch, paths, err
}
