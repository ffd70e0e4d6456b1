package codebase

import (
	"context"
	"fmt"
	"slices"

	"spiral/events"
	"spiral/events/work"
	"spiral/store/code/changes"
	"spiral/store/forge"
)

// PublishHead moves the branch of item to its head. If someone else has moved the branch, the error wraps [changes.ErrBranchMoved].
func (c *Codebase) PublishHead(ctx context.Context, item *work.Item) error {
	if item.Branch.IsShared {
		if hasTip, err := c.ContainsCommit(ctx, item.Change.Head, item.Branch.Tip); err != nil {
			return err
		} else if !hasTip {
			return fmt.Errorf("commit %s lacks commit %s of the shared branch, and was not pushed", item.Change.Head.Short(), item.Branch.Tip.Short())
		}
	}
	return c.PublishBranch(ctx, c.Settings.Remote, item.BranchName(), item.Change.Head, item.ListExpectedTips())
}

// DeliverChange pushes the change of item to its branch, and opens or updates its pull request if there is a forge.
func (c *Codebase) DeliverChange(ctx context.Context, item *work.Item) (*events.Delivery, error) {
	delivery := &events.Delivery{Head: item.Change.Head, Branch: item.BranchName()}
	if err := c.PublishHead(ctx, item); err != nil || c.Forge == nil {
		return delivery, err
	}
	title, body, err := c.DescribeItem(item.Name)
	if err != nil {
		return nil, err
	}
	pullRequest, err := c.Forge.FindPull(ctx, delivery.Branch, c.Settings.Base)
	switch {
	case err != nil:
	case pullRequest == nil || pullRequest.State != forge.Open:
		pullRequest, err = c.Forge.CreatePull(ctx, delivery.Branch, c.Settings.Base, title, body)
	case pullRequest.Title != title || pullRequest.Body != body:
		err = c.Forge.EditPull(ctx, pullRequest, title, body)
	}
	if err != nil {
		return nil, err
	}
	delivery.PullRequestURL = pullRequest.URL
	return delivery, nil
}

// DetectMerge returns a Landing if the history of tip contains the item's change, failure evidence if it contains an outdated
// version of the change, and otherwise nil.
func (c *Codebase) DetectMerge(ctx context.Context, tip events.Hash, change *changes.Change, item *work.Item) (events.Report, error) {
	mergeCommit, hasLanded, err := c.FindLandedCommit(ctx, tip, change, item.Name)
	if err != nil || !hasLanded {
		return nil, err
	}
	if item.Branch.IsShared && mergeCommit != change.Head {
		// A rebase merge of a shared branch adds one commit for each version, and mergeCommit is the first of them.
		if isComplete, err := c.ContainsChange(ctx, tip, change); isComplete || err != nil {
			return &events.Landing{Commit: mergeCommit}, err
		}
	}
	patchID, err := c.ComputeCommitPatchID(ctx, mergeCommit)
	if version := slices.Index(item.PatchIDs, patchID) + 1; version > 0 && patchID != item.PatchIDs[len(item.PatchIDs)-1] && mergeCommit != change.Head {
		return &events.Evidence{Kind: events.Blocker, Summary: fmt.Sprintf(
			"version %d was merged as %s, without what version %d changes; add an item for that if you want it, and cancel this one",
			version, mergeCommit.Short(), item.Change.Version)}, err
	}
	return &events.Landing{Commit: mergeCommit}, err
}
