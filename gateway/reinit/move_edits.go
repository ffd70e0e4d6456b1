package reinit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"spiral/events"
	"spiral/gateway"
	"spiral/store"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// newLogLabel names the new log's side of a conflict.
const newLogLabel = "the new log"

// editCollector finds a clone's edits of the old log.
type editCollector struct {
	gateway *gateway.Gateway
	// baseTree is the last tree that the new log includes. checkoutTree is the tree of the branch's last recorded commit.
	baseTree, checkoutTree events.Hash
	// unpushedPaths are the paths that people changed in events after baseTree.
	unpushedPaths []string
}

// collectEdits returns the person's texts that the new log may lack, each with its base version. They come from unpushed events,
// plain commits, the work tree, and untracked files that newTree would overwrite.
func collectEdits(ctx context.Context, g *gateway.Gateway, base events.Hash, unpushedPaths []string, newTree events.Hash) (edits []checkout.Conflict, _ error) {
	checkedOutCommit, err := findRecordedCommit(ctx, g)
	if err != nil {
		return nil, err
	}
	c := &editCollector{gateway: g, unpushedPaths: unpushedPaths}
	if c.baseTree, err = g.ReadTreeHash(base); err != nil {
		return nil, err
	}
	if c.checkoutTree, err = g.ReadTreeHash(checkedOutCommit); err != nil {
		return nil, err
	}
	paths, err := c.listCandidates(ctx, newTree)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		pathEdits, err := c.readEdits(path)
		if err != nil {
			return nil, err
		}
		edits = append(edits, pathEdits...)
	}
	return edits, nil
}

// findRecordedCommit returns the newest commit of the branch whose changes are in the log or among the saved conflicts.
func findRecordedCommit(ctx context.Context, g *gateway.Gateway) (events.Hash, error) {
	branch, err := g.Repo.Refs.Read(store.BranchRef(store.Main))
	if err != nil {
		return branch, err
	}
	sharedEvent, err := g.FindSharedEvent(ctx, branch)
	if err != nil || sharedEvent.IsZero() {
		// Return the branch tip: a branch that was already reset to the new log shares no event with the old log.
		return branch, err
	}
	// Check FormerTipRef, because after a pull reappends unpushed events, the branch still points to their original commits.
	formerTip, err := g.Repo.Refs.Read(store.FormerTipRef(store.Main))
	if err != nil || formerTip.IsZero() {
		return sharedEvent, err
	}
	mergeBase, err := g.Repo.FindMergeBase(ctx, formerTip, branch)
	if err != nil {
		return sharedEvent, err
	}
	formerSharedEvent, err := g.FindSharedEvent(ctx, mergeBase)
	if err != nil || formerSharedEvent != sharedEvent {
		return sharedEvent, err
	}
	return mergeBase, nil
}

func (c *editCollector) listCandidates(ctx context.Context, newTree events.Hash) ([]string, error) {
	g := c.gateway
	changedPaths, err := g.Repo.Git().Run(ctx, "diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", c.checkoutTree.String(), "--")
	if err != nil {
		return nil, err
	}
	paths := slices.Concat(strings.Split(changedPaths, "\x00"), c.unpushedPaths)
	changes, err := objects.DiffTrees(g.Repo.Objects, c.checkoutTree, newTree)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		if _, err := os.Lstat(g.Checkout().AbsolutePath(change.Path)); err == nil && change.Old.IsZero() {
			paths = append(paths, change.Path)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		return path == "" || !isCarriedPath(path)
	}), nil
}

// fileVersion is a file's text, or its absence.
type fileVersion struct {
	text   string
	exists bool
}

func newFileVersion(data []byte, err error) (fileVersion, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return fileVersion{}, nil
	}
	return fileVersion{string(data), true}, err
}

func (c *editCollector) readEdits(path string) (edits []checkout.Conflict, err error) {
	g := c.gateway
	var versions [3]fileVersion
	for i, tree := range []events.Hash{c.baseTree, c.checkoutTree, g.State().Head().Tree} {
		if versions[i], err = newFileVersion(objects.ReadFile(g.Repo.Objects, tree, path)); err != nil {
			return nil, err
		}
	}
	baseVersion, checkoutVersion, logVersion := versions[0], versions[1], versions[2]
	diskVersion, err := newFileVersion(os.ReadFile(g.Checkout().AbsolutePath(path)))
	if err != nil {
		return nil, err
	}
	addEdit := func(from, to fileVersion) {
		if from != to {
			edits = append(edits, checkout.Conflict{Path: path, Writer: newLogLabel, Base: []byte(from.text), Yours: []byte(to.text), Deleted: !to.exists})
		}
	}
	switch {
	case !slices.Contains(c.unpushedPaths, path):
		addEdit(checkoutVersion, diskVersion)
	case checkoutVersion == logVersion:
		addEdit(baseVersion, diskVersion)
	default:
		// The work tree is behind an unpushed event, so these are two separate edits.
		addEdit(baseVersion, logVersion)
		addEdit(checkoutVersion, diskVersion)
	}
	return edits, nil
}

// listLeakingFiles returns the untracked files through which the next `spiral commit` would publish removed data.
func listLeakingFiles(ctx context.Context, g *gateway.Gateway, s *scrubber) (paths []string, _ error) {
	// maxScannedBytes limits the size of a scanned file. A larger file is read only if a removed file has the same size.
	const maxScannedBytes = 16 << 20
	listing, err := g.Repo.Git().Run(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil {
		return nil, err
	}
	removedSizes := slices.Collect(maps.Values(s.sizeByRemovedDigest))
	for path := range strings.SplitSeq(listing, "\x00") {
		info, err := os.Lstat(g.Checkout().AbsolutePath(path))
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxScannedBytes && !slices.Contains(removedSizes, info.Size()) {
			continue
		}
		data, err := os.ReadFile(g.Checkout().AbsolutePath(path))
		if err != nil {
			return nil, err
		}
		// Skip a file with a detected credential, such as .env, because a commit already refuses it.
		if text := string(data); (s.isRemovedContent(text) || s.scrubText(path, text) != text) && s.secrets.RedactFile(path, text) == text {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// scrubEdits returns edits with the removed data redacted, omitting duplicates and edits that newTree already has.
func (m *MoveResult) scrubEdits(reader objects.Reader, s *scrubber, edits []checkout.Conflict, newTree events.Hash) (keptEdits []checkout.Conflict, _ error) {
	for _, edit := range edits {
		currentVersion, err := newFileVersion(objects.ReadFile(reader, newTree, edit.Path))
		if err != nil {
			return nil, err
		}
		localText, isRemoved := s.scrubFile(edit.Path, string(edit.Yours))
		if isRemoved && !edit.Deleted {
			m.WithheldPaths = appendUnique(m.WithheldPaths, edit.Path)
			continue
		}
		if localText != string(edit.Yours) {
			m.RedactedItems = appendUnique(m.RedactedItems, edit.Path)
		}
		edit.Base, edit.Yours = []byte(s.scrubText(edit.Path, string(edit.Base))), []byte(localText)
		isDuplicate := slices.ContainsFunc(keptEdits, func(other checkout.Conflict) bool { return other.Path == edit.Path && string(other.Yours) == localText })
		if !isDuplicate && currentVersion != (fileVersion{localText, !edit.Deleted}) {
			keptEdits = append(keptEdits, edit)
		}
	}
	return keptEdits, nil
}

func appendUnique(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
