package review

import (
	"context"
	"slices"

	"spiral/events"
	"spiral/events/plan"
	"spiral/events/query"
	"spiral/store/forge"
)

func (m *Manager) selectOutliner() query.Outliner {
	if m.Outliner == nil {
		return query.FlatOutliner{}
	}
	return m.Outliner
}

// newLinks returns m.Links for the events of the current state.
func (m *Manager) newLinks() forge.Links {
	links := m.Links
	links.FindCommit = m.queryTimeline().FindCommit
	return links
}

// DescribeUnapprovedWork describes the work since the last approval in the log, without using the remote.
func (m *Manager) DescribeUnapprovedWork(ctx context.Context) (query.Review, error) {
	t := m.queryTimeline()
	changes, err := m.diffArtifacts(t.FindCommit(t.State.GetReview().ApprovedEvent), t.State.Head().Commit)
	if err != nil {
		return query.Review{}, err
	}
	return m.describeReview(ctx, t, changes)
}

// describeReview describes changes, which lead from the approved artifacts to those of t, and publishes the description's images.
func (m *Manager) describeReview(ctx context.Context, t query.Timeline, changes []events.Change) (page query.Review, err error) {
	review := t.State.GetReview()
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	if page.Digest, err = t.BuildDigest(paths, review.ApprovedAt, review.Ledger); err != nil {
		return page, err
	}
	if t.State.HasProjectNotes() {
		if page.Notes, err = t.ListNotes(); err != nil {
			return page, err
		}
	}
	if page.Outline, err = m.selectOutliner().BuildOutline(t); err != nil {
		return page, err
	}
	page.NeedsApproval = plan.ComputeConvergence(t.State).NeedsApproval
	previousEvent, latestRevisions, err := m.findLatestRevisions(t)
	if err != nil {
		return page, err
	}
	err = m.withPreviews(ctx, t, func(newFinder func(events.ID) query.ImageFinder) (err error) {
		request := query.ChangeSetRequest{
			Outliner: m.selectOutliner(), Outline: &page.Outline, Changes: changes, FindOldImage: newFinder(review.ApprovedEvent), FindNewImage: newFinder(t.State.Head().ID),
		}
		if page.Changes, err = t.BuildChangeSet(request); err != nil || len(latestRevisions) == 0 || slices.Equal(latestRevisions, selectRevisions(t, changes)) {
			return err
		}
		request.Changes, request.FindOldImage, page.LatestChanges = latestRevisions, newFinder(previousEvent), new(query.ChangeSet)
		*page.LatestChanges, err = t.BuildChangeSet(request)
		return err
	})
	return page, err
}

// findLatestRevisions returns the newest submitted event of the open review after which an artifact was revised, and those
// revisions. The diff of a pull request does not show them if the artifact was added in the same review.
func (m *Manager) findLatestRevisions(t query.Timeline) (events.ID, []events.Change, error) {
	if review := t.State.GetReview(); review.Open {
		for _, submission := range slices.Backward(review.Submissions) {
			changes, err := m.diffArtifacts(t.FindCommit(submission.Through), t.State.Head().Commit)
			if revisions := selectRevisions(t, changes); err != nil || len(revisions) > 0 {
				return submission.Through, revisions, err
			}
		}
	}
	return events.ID{}, nil, nil
}

// selectRevisions returns the changes that modify or delete an artifact that is not derived.
func selectRevisions(t query.Timeline, changes []events.Change) []events.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change events.Change) bool { return change.Old.IsZero() || t.IsDerived(change.Path) })
}
