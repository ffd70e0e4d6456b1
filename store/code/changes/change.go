package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"spiral/events"
	"spiral/store/keys"
	"spiral/store/objects"
)

// Change is one commit on Base or, on a shared branch, a descendant of Base. Its fields are sufficient for [Repository.RestoreChange] to reproduce the commit in another
// clone.
type Change struct {
	Base, Head events.Hash
	// Patch is the unified diff from Base. It contains the files' raw bytes, which need not be UTF-8.
	Patch []byte
	// Object is the encoded, signed commit object.
	Object []byte
	// Paths are the files added, changed or deleted, in git's order.
	Paths []string
}

// Draft is the input of CreateChange.
type Draft struct {
	// From is the commit whose files are edited: an earlier Head on the same Base or, if zero, Base.
	Base, From events.Hash
	// Files, if set, is a scratch commit whose files replace those of From.
	Files events.Hash
	// Parent is the tip of a shared branch, which must stay in the history, or zero. If it is set, it is the new commit's first
	// parent, and Base is the second unless Parent contains it.
	Parent events.Hash
	Edits  []Edit
	// Message should end with the item's trailer from [FormatTrailer]. Any earlier trailer is put in parentheses.
	Message     string
	Name, Email string
	CommitTime  time.Time
	Signer      *keys.Key
}

// CreateChange applies the edits of draft and writes one signed commit whose parent is draft.Base. With an Ed25519 key, the same
// draft yields the same commit. It returns an [*InvalidEditError] if the edits cannot be applied or change nothing.
func (r *Repository) CreateChange(ctx context.Context, draft Draft) (*Change, error) {
	baseTree, err := r.readTreeHash(ctx, draft.Base)
	if err != nil {
		return nil, err
	}
	fromTree, err := r.readStartingTree(ctx, draft)
	if err != nil {
		return nil, err
	}
	batch, tree := objects.NewBatch(r.db), fromTree
	if !draft.Files.IsZero() {
		if tree, err = r.readTreeHash(ctx, draft.Files); err != nil {
			return nil, err
		}
	}
	if tree, err = applyEdits(batch, tree, draft.Edits); err != nil {
		return nil, err
	}
	switch objects.OrEmptyTree(tree) {
	case fromTree:
		return nil, &InvalidEditError{Reason: "the edits change nothing: send at least one whose new text differs from the file's"}
	case baseTree:
		return nil, &InvalidEditError{Reason: "the edits undo the whole change, so that nothing is left to merge: keep what the item needs"}
	}
	return r.commitTree(ctx, batch, tree, draft)
}

func (r *Repository) readStartingTree(ctx context.Context, draft Draft) (events.Hash, error) {
	startCommit := cmp.Or(draft.From, draft.Base)
	tree, err := r.readTreeHash(ctx, startCommit)
	if err != nil || startCommit == draft.Base {
		return tree, err
	}
	// Reject a start commit on another base, since using its tree would silently revert the changes between the two bases.
	commit, err := objects.ReadCommit(r.db, startCommit)
	if err != nil {
		return tree, err
	}
	isOnBase := commit.Parent() == draft.Base
	if !isOnBase && !draft.Parent.IsZero() {
		isOnBase, err = r.ContainsCommit(ctx, startCommit, draft.Base)
	}
	if err == nil && !isOnBase {
		err = fmt.Errorf("commit %s is not a change on %s, and must be rebased first", startCommit.Short(), draft.Base.Short())
	}
	return tree, err
}

// commitTree writes batch and a signed commit of tree on the parents that draft selects.
func (r *Repository) commitTree(ctx context.Context, batch *objects.Batch, tree events.Hash, draft Draft) (*Change, error) {
	message := strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(draft.Message, "\x00", ""), "\uFFFD"))
	if message == "" || draft.Signer == nil || draft.Name == "" || draft.CommitTime.Unix() < 0 || strings.ContainsAny(draft.Name+draft.Email, "<>\n\x00") {
		return nil, errors.New("a change needs a message, a time, a key, and an author without angle brackets or line breaks")
	}
	commit := objects.CommitBuilder{
		Tree: objects.OrEmptyTree(tree), Parent: draft.Base, Author: draft.Name + " <" + draft.Email + ">", Time: draft.CommitTime, Message: []byte(escapeExtraTrailers(message) + "\n"),
	}
	if !draft.Parent.IsZero() {
		commit.Parent = draft.Parent
		if hasBase, err := r.ContainsCommit(ctx, draft.Parent, draft.Base); err != nil {
			return nil, err
		} else if !hasBase {
			commit.SecondParent = draft.Base
		}
	}
	rawCommit, err := commit.Sign(draft.Signer.Sign)
	if err != nil {
		return nil, err
	}
	change := &Change{Base: draft.Base, Object: rawCommit}
	if change.Head, err = r.writeCommit(batch, rawCommit); err != nil {
		return nil, err
	}
	return change, r.fillDiff(ctx, change)
}

// fillDiff sets the Patch and Paths of change from its commits.
func (r *Repository) fillDiff(ctx context.Context, change *Change) error {
	patch, err := r.diffCommits(ctx, change.Base, change.Head, patchOptions...)
	if err != nil {
		return err
	}
	change.Patch = []byte(patch)
	change.Paths, err = r.ListChangedPaths(ctx, change)
	return err
}

// writeCommit writes commit and batch as loose objects, without a ref. No ref is needed, because the log stores the change and
// git does not prune new objects for two weeks.
func (r *Repository) writeCommit(batch *objects.Batch, commit []byte) (events.Hash, error) {
	hash := batch.Add(objects.Object{Type: objects.CommitType, Data: commit}, events.Hash{})
	return hash, r.db.WriteLoose(batch)
}

var patchOptions = []string{"--patch", "--binary", "--full-index"}

func (r *Repository) diffCommits(ctx context.Context, oldCommit, newCommit events.Hash, format ...string) (string, error) {
	return r.isolatedGit.Run(ctx, append(append([]string{"diff-tree", "-r", "--no-renames"}, format...), oldCommit.String(), newCommit.String())...)
}

// ListChangedPaths returns the paths that differ between the base and the head of change.
func (r *Repository) ListChangedPaths(ctx context.Context, change *Change) ([]string, error) {
	names, err := r.diffCommits(ctx, change.Base, change.Head, "--name-only", "-z")
	return splitNUL(names), err
}

// buildTemporaryCommit returns an unsigned commit for local use only. Its date is fixed, so it is reproducible.
func buildTemporaryCommit(tree, parent events.Hash, message string) []byte {
	commit := objects.CommitBuilder{
		Tree: objects.OrEmptyTree(tree), Parent: parent, Author: "Spiral <spiral@invalid>", Time: time.Unix(1, 0), Message: []byte(message + "\n"),
	}
	return commit.EncodeUnsigned()
}

// FilterChange returns an unsigned commit on the base of change that includes only the paths that includePath accepts.
func (r *Repository) FilterChange(ctx context.Context, change *Change, includePath func(path string) bool) (events.Hash, error) {
	tree, err := r.readTreeHash(ctx, change.Base)
	if err != nil {
		return tree, err
	}
	headTree, err := r.readTreeHash(ctx, change.Head)
	if err != nil {
		return tree, err
	}
	paths, err := r.ListChangedPaths(ctx, change)
	if err != nil {
		return tree, err
	}
	var edits []objects.Edit
	for _, path := range paths {
		entry, err := objects.LookupPath(r.db, headTree, path)
		if err != nil {
			return tree, err
		}
		switch {
		case includePath(path) && entry.Mode == events.DirectoryMode:
			edits = append(edits, objects.Edit{Path: path})
		case includePath(path):
			edits = append(append(edits, buildConflictDeletions(path)...), objects.Edit{Path: path, Mode: entry.Mode, Hash: entry.Hash})
		}
	}
	batch := objects.NewBatch(r.db)
	if tree, err = batch.ApplyEdits(tree, edits); err != nil {
		return tree, err
	}
	return r.writeCommit(batch, buildTemporaryCommit(tree, change.Base, "Part of "+change.Head.String()))
}

// buildConflictDeletions returns the edits that delete a directory at path, and a file at any parent directory of path.
func buildConflictDeletions(path string) []objects.Edit {
	edits := []objects.Edit{{Path: path, Mode: events.DirectoryMode}}
	for i, char := range path {
		if char == '/' {
			edits = append(edits, objects.Edit{Path: path[:i]})
		}
	}
	return edits
}

// DiffFile returns the unified diff of path between the base and the head of change, without context lines.
func (r *Repository) DiffFile(ctx context.Context, change *Change, path string) (string, error) {
	return r.isolatedGit.Run(ctx, "diff-tree", "-r", "--no-renames", "--unified=0", change.Base.String(), change.Head.String(), "--", path)
}
