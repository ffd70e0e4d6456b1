package gateway

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/passage"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// ListConflicts returns the person's edits that remain in the work tree because they conflict with the log.
func (g *Gateway) ListConflicts() ([]checkout.Conflict, error) {
	pendingMove, err := g.FindPendingMove()
	if err != nil {
		return nil, err
	}
	return g.Checkout().ListConflicts(pendingMove.FromTree)
}

// RefuseConflicts returns an error that names the unresolved conflicts, or nil if there are none.
func (g *Gateway) RefuseConflicts() error {
	conflicts, err := g.ListConflicts()
	if err != nil {
		return err
	}
	return g.NewConflictError(conflicts)
}

// NewConflictError returns an error that names the conflicts from ListConflicts, or nil if there are none.
func (g *Gateway) NewConflictError(conflicts []checkout.Conflict) error {
	if len(conflicts) == 0 {
		return nil
	}
	var descriptions []string
	listedPaths := map[string]bool{}
	remedy := fault.NewRemedy(fault.ResolveConflicts)
	for _, conflict := range conflicts {
		if !conflict.Written {
			remedy = fault.NewRemedy(fault.ResolveConflictsOnBranch, g.Timeline)
		}
		if listedPaths[conflict.Path] {
			continue
		}
		listedPaths[conflict.Path] = true
		description := conflict.Path + " has conflict markers"
		if conflict.Writer != "" {
			description = fmt.Sprintf("your edit of %s conflicts with a change by %s", conflict.Path, conflict.Writer)
		}
		descriptions = append(descriptions, description)
	}
	return fault.New(fault.Refused, "%s", strings.Join(descriptions, "; ")).WithRemedy(remedy)
}

// isOwnEvent reports whether a person made an event on this machine, and not as part of a promotion.
func (r *reappender) isOwnEvent(entry *events.Entry) bool {
	return r.state.Council().FindDepartment(entry.Actor.Name) == nil && entry.Actor.Via == "" && entry.Trace == ""
}

// splitEdit separates the changes of a person's edit into those that merge and those that conflict. A path that conflicted in an
// earlier event conflicts again, so that the work tree receives the person's complete last text.
func (r *reappender) splitEdit(ctx context.Context, entry *events.Entry) (mergeableChanges, conflictingChanges []events.Change, err error) {
	if entry.Type() != events.ArtifactCommitted || !r.isOwnEvent(entry) {
		return entry.Changes, nil, nil
	}
	for _, change := range entry.Changes {
		_, isClean, err := r.gateway.mergeChange(ctx, r.batch, change, r.state.GetLock(change.Path).Blob)
		if err != nil {
			return nil, nil, err
		}
		if isClean && r.findConflict(change.Path) < 0 {
			mergeableChanges = append(mergeableChanges, change)
		} else {
			conflictingChanges = append(conflictingChanges, change)
		}
	}
	return mergeableChanges, conflictingChanges, nil
}

func (r *reappender) findConflict(path string) int {
	return slices.IndexFunc(r.conflicts, func(conflict checkout.Conflict) bool { return conflict.Path == path })
}

// collectConflicts adds the unmergeable changes of a person's edit to r.conflicts. An upgrade is skipped: it contains no user
// text, and its command can be run again.
func (r *reappender) collectConflicts(entry *events.Entry, changes []events.Change) error {
	if !r.isOwnEvent(entry) || entry.IsUpgrade() || entry.Type() != events.ArtifactCommitted && entry.Type() != events.ConfigChanged {
		return nil
	}
	for _, change := range changes {
		currentLock, index := r.state.GetLock(change.Path), r.findConflict(change.Path)
		if index < 0 && currentLock.Blob == change.New {
			continue
		}
		if index < 0 {
			base, err := r.gateway.ReadText(change.Old)
			if err != nil {
				return err
			}
			recordedText, err := r.batch.Read(currentLock.Blob, objects.BlobType)
			if err == nil {
				base = r.gateway.MergeBase(change.Path, base, string(recordedText))
			} else if currentLock.Exists() {
				return err
			}
			index, r.conflicts = len(r.conflicts), append(r.conflicts, checkout.Conflict{Path: change.Path, Writer: currentLock.Writer, Base: []byte(base)})
		}
		localText, err := r.gateway.ReadText(change.New)
		if err != nil {
			return err
		}
		r.conflicts[index].Yours, r.conflicts[index].Deleted = []byte(localText), change.New.IsZero()
	}
	return nil
}

// saveConflicts writes r.conflicts to disk. It must run before the log ref moves, because a checkout then overwrites the
// person's files.
func (r *reappender) saveConflicts() error {
	if len(r.conflicts) == 0 {
		return nil
	}
	savedConflicts, err := r.gateway.Checkout().ReadConflicts()
	if err != nil {
		return err
	}
	for _, conflict := range r.conflicts {
		// Replace an identical conflict, which a previous attempt may have saved before it failed to update the log.
		savedConflicts = append(slices.DeleteFunc(savedConflicts, func(other checkout.Conflict) bool {
			return other.Path == conflict.Path && slices.Equal(other.Yours, conflict.Yours)
		}), conflict)
	}
	return r.gateway.Checkout().SaveConflicts(savedConflicts)
}

// MergeBase returns the base for merging a person's edit of originalText into currentText, two versions of path. It returns
// originalText, unless the file was renumbered and now contains another passage. It then returns "", so that the merge conflicts
// instead of applying the edit to the wrong passage.
func (g *Gateway) MergeBase(path, originalText, currentText string) string {
	if g.Tracker == nil || !g.Tracker.IsTracked(path) {
		return originalText
	}
	originalFile := passage.File{Path: path, Segments: g.Tracker.ReadPassage(events.File{Path: path, Text: originalText})}
	currentFile := passage.File{Path: path, Segments: g.Tracker.ReadPassage(events.File{Path: path, Text: currentText})}
	if len(originalFile.Segments) > 0 && passage.AlignFiles([]passage.File{originalFile}, []passage.File{currentFile}).LocatePassage(originalFile).Path == "" {
		return ""
	}
	return originalText
}

// mergeChange three-way merges change into currentBlob, and adds the result to batch. A zero blob denotes an absent file.
func (g *Gateway) mergeChange(ctx context.Context, batch *objects.Batch, change events.Change, currentBlob events.Hash) (blob events.Hash, isClean bool, err error) {
	if currentBlob == change.Old || currentBlob == change.New {
		return change.New, true, nil
	}
	if change.Old.IsZero() || currentBlob.IsZero() || change.New.IsZero() {
		return blob, false, nil
	}
	var texts [3][]byte
	for i, blob := range []events.Hash{change.Old, currentBlob, change.New} {
		if texts[i], err = batch.Read(blob, objects.BlobType); err != nil {
			return blob, false, err
		}
	}
	mergedText, isClean, err := checkout.MergeEdits(ctx, []byte(g.MergeBase(change.Path, string(texts[0]), string(texts[1]))), texts[1], texts[2])
	if isClean {
		blob = batch.AddText(mergedText)
	}
	return blob, isClean, err
}
