package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/state"
	"spiral/store/forge"
	"spiral/store/objects"
)

// GitHub rebases a pull request of at most 100 commits, and lists at most 250. These limits keep a review below that.
const (
	// maxCommitsPerUpdate is the usual number of commits that one submission may add.
	maxCommitsPerUpdate = 12
	// longBranchLength is the number of commits from which each submission adds only one.
	longBranchLength = 50
)

// syncArtifacts updates the branch to the artifacts of t. It adds one commit for each event that last wrote some of them or, if
// those are too many, for each range of sections.
func (b *branchBuilder) syncArtifacts(ctx context.Context, t query.Timeline, approvedTip events.Hash) error {
	changes, err := b.diffArtifacts(b.tip, t.State.Head().Commit)
	if err != nil || len(changes) == 0 {
		return err
	}
	isLong, err := b.isLongBranch(ctx, approvedTip)
	if err != nil {
		return err
	}
	changesByEvent := map[state.EventRef][]events.Change{}
	for _, change := range changes {
		// Attribute the deletion of a file that the log never contained to the event that wrote the settings.
		lastWrite := cmp.Or(t.State.GetLock(change.Path).LastWrite, t.State.GetLock(events.SettingsFile).LastWrite)
		changesByEvent[lastWrite] = append(changesByEvent[lastWrite], change)
	}
	switch {
	case isLong:
		return b.addChanges(t, "Update "+events.FormatCount(len(changes), "file"), changes)
	case len(changesByEvent) > maxCommitsPerUpdate || len(changes) > forge.MaxDiffFiles:
		return b.addSections(t, changes)
	}
	for _, lastWrite := range slices.SortedFunc(maps.Keys(changesByEvent), func(a, b state.EventRef) int { return cmp.Compare(a.Position, b.Position) }) {
		if err := b.addEvent(t, lastWrite.ID, convertToEdits(changesByEvent[lastWrite])); err != nil {
			return err
		}
	}
	return nil
}

// isLongBranch reports whether the branch has at least longBranchLength commits that the approved branch lacks.
func (b *branchBuilder) isLongBranch(ctx context.Context, approvedTip events.Hash) (bool, error) {
	if b.tip == approvedTip {
		return false, nil
	}
	commits, err := b.Gateway.Repo.Git().Run(ctx, "rev-list", "--max-count="+strconv.Itoa(longBranchLength), b.tip.String(), "--not", approvedTip.String(), "--")
	return len(strings.Fields(commits)) == longBranchLength, err
}

// addSections commits changes in outline order. It combines adjacent sections into commits whose diff a forge can show.
func (b *branchBuilder) addSections(t query.Timeline, changes []events.Change) error {
	outline, err := b.selectOutliner().BuildOutline(t)
	if err != nil {
		return err
	}
	groups := t.GroupChanges(b.selectOutliner(), &outline, changes)
	maxFileCount := max(forge.MaxDiffFiles, len(changes)/longBranchLength)
	for projectChanges := range slices.Chunk(groups[0].Changes, maxFileCount) {
		if err := b.addChanges(t, "The whole project", projectChanges); err != nil {
			return err
		}
	}
	isOneSectionEach := len(groups) <= maxCommitsPerUpdate
	for groups = groups[1:]; len(groups) > 0; {
		commitChanges, groupCount, subject := groups[0].Changes, 1, groups[0].Title
		for ; !isOneSectionEach && groupCount < len(groups) && len(commitChanges)+len(groups[groupCount].Changes) <= maxFileCount; groupCount++ {
			commitChanges = append(commitChanges, groups[groupCount].Changes...)
			subject = events.TruncateLine(groups[0].Title, 40) + " to " + events.TruncateLine(groups[groupCount].Title, 40)
		}
		if err := b.addChanges(t, subject, commitChanges); err != nil {
			return err
		}
		groups = groups[groupCount:]
	}
	return nil
}

// addChanges commits changes that several events made, as the Producer.
func (b *branchBuilder) addChanges(t query.Timeline, subject string, changes []events.Change) error {
	if err := b.addCommit(nil, events.SanitizeLine(subject, 100)+"\n\n"+eventTrailer+t.State.Head().ID.String()+"\n", convertToEdits(changes)); err != nil {
		return err
	}
	return b.spillObjects()
}

func convertToEdits(changes []events.Change) []objects.Edit {
	edits := make([]objects.Edit, len(changes))
	for i, change := range changes {
		edits[i] = objects.Edit{Path: change.Path, Mode: change.NewMode, Hash: change.New}
	}
	return edits
}
