package actions

import (
	"context"
	"errors"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/table"
	"spiral/gateway"
)

// EditScope selects the files that an edit made outside the work tree may change.
type EditScope int

// Each scope includes the preceding one.
const (
	ArtifactScope EditScope = iota
	SkillScope
	ConfigurationScope
)

// ExternalEdit is the difference between two commits that are not events.
type ExternalEdit struct {
	// Base is zero for a history that is unrelated to the log.
	Base, Tip events.Hash
	Summary   string
	Scope     EditScope
	// MergedBy is the owner who merged a member's relayed change to skills, or empty.
	MergedBy string
	// IsRecorded, if set, reports whether an earlier event recorded the change to path, which is then skipped.
	IsRecorded func(path string) bool
}

// ExternalResult describes which files of an ExternalEdit were recorded.
type ExternalResult struct {
	Events       []events.Event
	AppliedPaths []string
	HeldFiles    []events.HeldFile
	// HasHeldConfiguration is true if a file is held only because it is outside the edit's scope.
	HasHeldConfiguration bool
}

// IsInputError reports whether err is caused by what a person submitted, so that a retry would fail too. Other errors are local
// failures.
func IsInputError(ctx context.Context, err error) bool {
	_, isFault := errors.AsType[*fault.Error](err)
	return isFault && ctx.Err() == nil && !errors.Is(err, gateway.ErrWriteFailed) && !errors.Is(err, table.ErrCorrupt)
}

// externalRecorder records the changes of one ExternalEdit.
type externalRecorder struct {
	person Person
	edit   *ExternalEdit
	// key is the idempotency key of the first recorded event.
	key    events.Key
	result ExternalResult
}

// RecordExternalEdit merges each changed file of externalEdit into the log, as the person's edit. A file that cannot be recorded
// is held, and does not affect the others. A change that the log already has is skipped, so a retry is safe.
func (p *Person) RecordExternalEdit(ctx context.Context, externalEdit *ExternalEdit) (ExternalResult, error) {
	changes, err := p.Gateway.DiffForeignCommits(ctx, externalEdit.Base, externalEdit.Tip)
	if err != nil {
		return ExternalResult{}, err
	}
	r := &externalRecorder{person: *p, edit: externalEdit, key: p.Key}
	r.person.Key = events.Key{}
	var configChanges, artifactChanges []events.Change
	for _, change := range changes {
		switch {
		case !r.admitChange(change):
		case events.IsConfig(change.Path):
			configChanges = append(configChanges, change)
		default:
			artifactChanges = append(artifactChanges, change)
		}
	}
	if err = r.recordChanges(ctx, configChanges); err == nil {
		err = r.recordChanges(ctx, artifactChanges)
	}
	p.HasAppended = p.HasAppended || len(r.result.Events) > 0
	return r.result, err
}

// admitChange reports whether change is new to the log and within the edit's scope. It holds a change that is outside the scope.
func (r *externalRecorder) admitChange(change events.Change) bool {
	topDirectory, _, _ := strings.Cut(change.Path, "/")
	lock := r.person.Gateway.State().GetLock(change.Path)
	switch {
	case r.edit.IsRecorded != nil && r.edit.IsRecorded(change.Path):
	case strings.HasPrefix(change.Path, events.RecordDir+"/"), lock.Blob == change.New && (!lock.Exists() || lock.Mode == change.NewMode):
	case strings.EqualFold(topDirectory, events.SpiralDir), topDirectory == events.SnapshotDir:
		r.holdFile(change.Path, "Only Spiral's commands change this file.")
	case !events.IsConfig(change.Path), r.edit.Scope == ConfigurationScope, r.edit.Scope == SkillScope && events.IsSkillFile(change.Path):
		return true
	default:
		r.result.HasHeldConfiguration = true
		r.holdFile(change.Path, "It is configuration, which only an owner can accept.")
	}
	return false
}

func (r *externalRecorder) holdFile(path, reason string) {
	redact := r.person.Gateway.Keys.Secrets.Redact
	r.result.HeldFiles = append(r.result.HeldFiles, events.HeldFile{Path: events.TruncateLine(redact(path), 300), Reason: events.TruncateLine(redact(reason), 500)})
}

// holdOnInputError holds path and returns nil if err is an input error. Otherwise it returns err.
func (r *externalRecorder) holdOnInputError(ctx context.Context, path string, err error) error {
	if !IsInputError(ctx, err) {
		return err
	}
	r.holdFile(path, "It cannot be recorded: "+strings.TrimSuffix(err.Error(), ".")+".")
	return nil
}

// recordChanges records changes in one append. If the log refuses that append, it records them one at a time.
func (r *externalRecorder) recordChanges(ctx context.Context, changes []events.Change) error {
	summary := events.TruncateLine(r.person.Gateway.Keys.Secrets.Redact(r.edit.Summary), 200)
	set := editSet{summary: summary, keys: [2]events.Key{r.key, r.key}, mergedBy: r.edit.MergedBy}
	var mergedChanges []events.Change
	for _, change := range changes {
		isAdded, err := r.addChange(ctx, change, &set)
		if err := r.holdOnInputError(ctx, change.Path, err); err != nil {
			return err
		}
		if isAdded {
			mergedChanges = append(mergedChanges, change)
		}
	}
	if len(mergedChanges) == 0 {
		return nil
	}
	recordedEvents, err := r.person.recordEdits(ctx, set)
	switch {
	case err == nil:
		r.result.Events = append(r.result.Events, recordedEvents...)
		for _, change := range mergedChanges {
			r.result.AppliedPaths = append(r.result.AppliedPaths, change.Path)
		}
		return nil
	case errors.Is(err, errConcurrentEdit):
		return r.recordChanges(ctx, mergedChanges)
	case len(mergedChanges) == 1 || !IsInputError(ctx, err):
		return r.holdOnInputError(ctx, mergedChanges[0].Path, err)
	}
	for change := range slices.Chunk(mergedChanges, 1) {
		if err := r.recordChanges(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

// addChange merges change into the log's current version, and adds the result to set. It reports whether there is anything to
// record.
func (r *externalRecorder) addChange(ctx context.Context, change events.Change, set *editSet) (isAdded bool, _ error) {
	if _, files := r.person.splitMedia([]events.Change{change}); len(files) > 0 {
		manifests, err := r.person.storeMedia(files)
		set.manifests = append(set.manifests, manifests...)
		return len(manifests) > 0, err
	}
	var merged mergedChanges
	if err := r.person.mergeChange(ctx, change, &merged); err != nil {
		return false, err
	}
	if len(merged.conflicts) > 0 {
		r.holdFile(change.Path, "It conflicts with the version in the log, or contains conflict markers. Make the edit again on the current version.")
	}
	set.edits = append(set.edits, merged.edits...)
	return len(merged.edits) > 0, nil
}
