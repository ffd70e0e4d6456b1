package codebase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/query"
	"spiral/events/work"
	"spiral/gateway"
	"spiral/store/code/changes"
	"spiral/store/credentials"
)

// Observation is a report on an item that no step produced.
type Observation struct {
	Report events.Report
	Record []bundle.RecordFile
}

func newBlocker(format string, args ...any) Observation {
	return Observation{Report: &events.Evidence{Kind: events.Blocker, Summary: fmt.Sprintf(format, args...)}}
}

// AppendObservation appends observation as the Producer, and returns the event. It returns nil if observation is zero, if it is a
// blocker of an item that is already blocked, or if item has changed since it was read.
func AppendObservation(ctx context.Context, g *gateway.Gateway, item *work.Item, observation Observation) (*events.Event, error) {
	if evidence, isEvidence := observation.Report.(*events.Evidence); observation.Report == nil || isEvidence && evidence.Kind == events.Blocker && item.Blocker != "" {
		return nil, nil
	}
	producer, _ := g.FindProducer()
	event := events.Event{Cause: item.LatestEvent, Gate: g.State().CurrentGateName(), Actor: producer, Target: item.Target(), Payload: observation.Report}
	err := g.Append(ctx, func(tx *gateway.Tx) (err error) {
		event.ID = events.ID{}
		if currentItem, _ := tx.State().GetItem(item.Name); currentItem.LatestEvent == item.LatestEvent {
			event.ID, err = tx.Add(gateway.Draft{Event: event, Record: observation.Record})
		}
		return err
	})
	if err != nil || event.ID.IsZero() {
		return nil, err
	}
	return &event, nil
}

// formatItemRef returns the ref that people can move: the item's branch, or the head of a person's pull request.
func formatItemRef(item *work.Item) string {
	if item.IsReviewOnly() {
		return item.Pull.Ref
	}
	return changes.FormatBranchRef(item.BranchName())
}

// resolveItemRemote returns the remote or URL that has the ref of item.
func (c *Codebase) resolveItemRemote(ctx context.Context, item *work.Item) string {
	if item.IsReviewOnly() {
		return c.Settings.Remote
	}
	return c.ResolvePushAddress(ctx, c.Settings.Remote)
}

// InspectBranch returns the adoption of the commits that people have pushed to the branch of item, or a blocker if they cannot be
// adopted. It returns zero if there are none.
func (c *Codebase) InspectBranch(ctx context.Context, g *gateway.Gateway, item *work.Item) (Observation, error) {
	remote, ref := c.resolveItemRemote(ctx, item), formatItemRef(item)
	isKnown := func(tip events.Hash) bool { return tip.IsZero() || slices.Contains(item.ListExpectedTips(), tip) }
	// List the ref first, because a fetch would keep a ref in the team's clone for each item.
	tip, err := c.ReadRemoteRef(ctx, remote, ref)
	if err == nil && !isKnown(tip) {
		tip, err = c.FetchRef(ctx, remote, ref)
	}
	switch {
	case err != nil:
		return Observation{}, err
	case tip.IsZero() && item.Change.Version == 0:
		return newBlocker("the remote has no ref %s for its pull request", ref), nil
	case isKnown(tip):
		return Observation{}, nil
	}
	a := &adopter{Codebase: c, gateway: g, item: item, tip: tip}
	if a.baseTip, err = c.FetchBaseTip(ctx); err != nil {
		return Observation{}, err
	}
	return a.buildObservation(ctx)
}

// adopter builds the adoption of one commit.
type adopter struct {
	*Codebase
	gateway      *gateway.Gateway
	item         *work.Item
	tip, baseTip events.Hash
	// recordedChange is the item's change before the adoption, or nil.
	recordedChange *changes.Change
}

func (a *adopter) buildObservation(ctx context.Context) (_ Observation, err error) {
	if a.item.Change.Version > 0 {
		if a.recordedChange, err = ReadRecordedChange(a.gateway, a.item); err != nil {
			return Observation{}, err
		}
		// Leave a merged item to the merge step or the poller, which record the landing.
		if mergeReport, err := a.DetectMerge(ctx, a.baseTip, a.recordedChange, a.item); err != nil || mergeReport != nil {
			return Observation{}, err
		}
	}
	change, err := a.ReadBranchChange(ctx, a.tip, a.baseTip)
	if errors.Is(err, changes.ErrUnrelated) {
		return a.refuseAdoption(err.Error()), nil
	} else if err != nil {
		return Observation{}, err
	}
	report := &events.CodeChange{Summary: cmp.Or(a.item.Change.Summary, a.item.Title), BranchTip: a.tip}
	if change, report.Conflicts, err = a.addUnpublishedWork(ctx, change); errors.Is(err, changes.ErrUnmarkedConflict) {
		return a.refuseAdoption(fmt.Sprintf("merging it with Spiral's unpublished work fails: %v. Revert those files on the branch until that work is pushed", err)), nil
	} else if err != nil {
		return Observation{}, err
	}
	if reason := a.findRefusalReason(change); reason != "" {
		return a.refuseAdoption(reason), nil
	}
	if report.Adoption, err = a.identifyPushers(ctx); err != nil {
		return Observation{}, err
	}
	return Observation{report, EncodeChange(change)}, a.describeChange(ctx, change, report)
}

func (a *adopter) refuseAdoption(reason string) Observation {
	return newBlocker("commit %s on its branch cannot be adopted: %s", a.tip.Short(), reason)
}

func (a *adopter) findRefusalReason(change *changes.Change) string {
	// The patch also has the old text of a credential file, so a deletion is refused too.
	if index := slices.IndexFunc(change.Paths, credentials.IsCredentialFile); index >= 0 {
		return fmt.Sprintf("it changes the credential file %q, whose text the log would record", change.Paths[index])
	}
	switch secretName := a.secrets.DescribeFirstSecret(string(change.Patch) + string(change.Object)); {
	case len(change.Paths) == 0:
		return "the branch does not differ from " + a.Settings.Base
	case len(change.Paths) > MaxChangedFiles || len(change.Patch) > MaxPatchBytes:
		return fmt.Sprintf("it changes %d files in a diff of %d bytes, and the limits are %d and %d", len(change.Paths), len(change.Patch), MaxChangedFiles, MaxPatchBytes)
	case secretName != "":
		return "the log would record " + secretName
	}
	return ""
}

// addUnpublishedWork returns adoptedChange or, if the item has a version that the branch lacks, a commit on it with that work.
func (a *adopter) addUnpublishedWork(ctx context.Context, adoptedChange *changes.Change) (_ *changes.Change, conflicts []string, _ error) {
	if a.item.Change.Version <= a.item.Branch.Version {
		return adoptedChange, nil, nil
	}
	ancestor := a.item.Branch.Tip
	for _, head := range a.item.ListExpectedTips() {
		if isContained, err := a.ContainsCommit(ctx, a.tip, head); err != nil {
			return nil, nil, err
		} else if isContained {
			ancestor = head
		}
	}
	pendingChange, err := a.RestoreItemChange(ctx, a.gateway, a.item)
	if err != nil {
		return nil, nil, err
	}
	if err := a.FetchCommits(ctx, a.resolveItemRemote(ctx, a.item), ancestor); err != nil {
		return nil, nil, err
	}
	cause, err := query.Timeline{State: a.gateway.State(), Log: a.gateway}.ReadEventByID(a.item.LatestEvent)
	if err != nil {
		return nil, nil, err
	}
	producer, _ := a.gateway.FindProducer()
	draft, err := DraftCommit(a.gateway, a.item, producer.Name, a.item.Change.Summary, cause.Time)
	if err != nil {
		return nil, nil, err
	}
	combinedChange, conflicts, err := a.CombineChanges(ctx, adoptedChange, pendingChange, ancestor, draft)
	if err == nil && combinedChange.HasConflictMarkers() {
		conflicts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(conflicts, a.item.Change.Conflicts))))
	}
	return combinedChange, conflicts, err
}

// describeChange completes report. It leaves Routing nil if change differs from the recorded one only in its base, so that the
// verdicts stay valid.
func (a *adopter) describeChange(ctx context.Context, change *changes.Change, report *events.CodeChange) (err error) {
	report.Base, report.Head = change.Base, change.Head
	if report.PatchID, err = a.ComputePatchID(ctx, change); err != nil {
		return err
	}
	if a.recordedChange != nil {
		if isSame, err := a.IsSameChange(ctx, a.recordedChange, change); isSame || err != nil {
			return err
		}
	}
	metrics, err := a.MeasureChange(ctx, change)
	report.Routing = new(RouteChange(a.gateway.State().Council(), metrics))
	return err
}

// DraftBaseMerge turns draft into the merge of the base branch into the shared branch of item, which must be at the item's head.
func (c *Codebase) DraftBaseMerge(draft changes.Draft, item *work.Item) changes.Draft {
	draft.Parent, draft.Message = item.Change.Head, fmt.Sprintf("Merge %s into %s\n", c.Settings.Base, item.BranchName())
	return draft
}
