package actions

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/rules"
	"spiral/store/checkout"
	"spiral/store/objects"
)

// mergedChanges holds a person's changes, divided into the edits that merge into the log and the conflicts.
type mergedChanges struct {
	edits     []edit
	conflicts []checkout.Conflict
}

// mergeChanges merges the work tree's changes into the log's head. The result's conflicts replace the saved conflicts, and omit
// those at resolvedPaths.
func (p *Person) mergeChanges(ctx context.Context, changes []events.Change, resolvedPaths []string) (merged mergedChanges, err error) {
	if merged.conflicts, err = p.Gateway.Checkout().ReadConflicts(); err != nil {
		return merged, err
	}
	merged.conflicts = slices.DeleteFunc(merged.conflicts, func(conflict checkout.Conflict) bool {
		return !conflict.Written && slices.Contains(resolvedPaths, conflict.Path)
	})
	for _, change := range changes {
		if err := p.mergeChange(ctx, change, &merged); err != nil {
			return merged, err
		}
	}
	return merged, nil
}

func (p *Person) mergeChange(ctx context.Context, change events.Change, merged *mergedChanges) error {
	if strings.HasPrefix(change.Path, events.RecordDir+"/") {
		return nil
	}
	if violation := rules.CheckChange(nil, change); violation != nil {
		return fault.New(fault.Refused, "%w", violation).WithHint("Rename or remove the file.").WithStep(fault.Commit)
	}
	baseText, err := p.Gateway.ReadText(change.Old)
	if err != nil {
		return err
	}
	localText, err := p.Gateway.ReadText(change.New)
	if err != nil {
		return fault.New(fault.Failed, "%s: %w", change.Path, err).WithHint("Move the file out of the project, or list it in .gitignore.")
	}
	isDeleted, currentLock := change.New.IsZero(), p.Gateway.State().GetLock(change.Path)
	if !change.Old.IsZero() && !isDeleted {
		localText = checkout.MatchLineEndings(baseText, localText)
	}
	// If the edit is based on a pending conflict's text, merge from that conflict's base and remove the conflict.
	if index := slices.IndexFunc(merged.conflicts, func(conflict checkout.Conflict) bool {
		return conflict.Path == change.Path && !conflict.Written && string(conflict.Yours) == baseText
	}); index >= 0 {
		baseText, merged.conflicts = string(merged.conflicts[index].Base), slices.Delete(merged.conflicts, index, index+1)
	}
	conflict := checkout.Conflict{Path: change.Path, Base: []byte(baseText), Yours: []byte(localText), Deleted: isDeleted}
	if checkout.FindConflictMarker(baseText, localText) > 0 {
		merged.conflicts = append(merged.conflicts, conflict)
		return nil
	}
	text, isClean, err := p.mergeText(ctx, baseText, currentLock, localText)
	switch {
	case err != nil:
		return err
	case !currentLock.Exists() && (isDeleted || localText == baseText && !change.Old.IsZero()), !isDeleted && currentLock.Mode == change.NewMode && isClean && objects.BlobHash(text) == currentLock.Blob:
		return nil
	case !isClean, isDeleted && text != "", !currentLock.Exists() && baseText != "":
		recordedText, err := p.Gateway.ReadText(currentLock.Blob)
		conflict.Writer, conflict.Base = currentLock.Writer, []byte(p.Gateway.MergeBase(change.Path, baseText, recordedText))
		merged.conflicts = append(merged.conflicts, conflict)
		return err
	}
	merged.edits = append(merged.edits, edit{gateway.Write{Path: change.Path, Text: text, Mode: change.NewMode, Delete: isDeleted}, currentLock.Blob})
	if isDeleted {
		return nil
	}
	return p.checkText(change.Path, text)
}

// mergeText applies the difference between base and localText to the artifact's current version.
func (p *Person) mergeText(ctx context.Context, base string, currentLock state.Lock, localText string) (mergedText string, isClean bool, err error) {
	recordedText, err := p.Gateway.ReadText(currentLock.Blob)
	switch {
	case err != nil:
		return "", false, err
	case recordedText == base || recordedText == localText:
		return localText, true, nil
	case localText == base:
		return recordedText, true, nil
	}
	return checkout.MergeEdits(ctx, []byte(p.Gateway.MergeBase(currentLock.Path, base, recordedText)), []byte(recordedText), []byte(localText))
}

// EditArtifact records text as the person's edit of baseVersion, without a work tree. If the artifact has changed since, the
// edit is merged, or refused on a conflict. The event is nil if nothing would change.
func (p *Person) EditArtifact(ctx context.Context, baseVersion events.Lock, text, summary string) (*events.Event, error) {
	currentLock := p.Gateway.State().GetLock(baseVersion.Path)
	if currentLock.Version == 0 || events.IsConfig(baseVersion.Path) {
		return nil, fault.New(fault.Failed, "%s is not an artifact in the log", baseVersion.Path).WithHint("Specify one artifact.")
	}
	if err := p.checkText(baseVersion.Path, text); err != nil {
		return nil, err
	}
	baseText, err := p.Gateway.ReadText(baseVersion.Blob)
	if err != nil {
		return nil, err
	}
	text, isClean, err := p.mergeText(ctx, baseText, currentLock, checkout.MatchLineEndings(baseText, text))
	switch {
	case err != nil:
		return nil, err
	case !isClean || !currentLock.Exists():
		return nil, fault.New(fault.Refused, "%s changed the same lines while you were editing", currentLock.Writer).
			WithHint("Open the new version, and repeat your edit in it.")
	case objects.BlobHash(text) == currentLock.Blob:
		return nil, nil
	}
	edits := []edit{{gateway.Write{Path: baseVersion.Path, Text: text, Mode: currentLock.Mode}, currentLock.Blob}}
	recordedEvents, err := p.recordEdits(ctx, editSet{edits: edits, summary: events.TruncateLine(p.Gateway.Keys.Secrets.Redact(summary), 200)})
	if err != nil {
		return nil, err
	}
	p.HasAppended = true
	return &recordedEvents[0], nil
}
