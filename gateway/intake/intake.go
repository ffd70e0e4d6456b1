// Package intake records the edits that people make on a forge without Spiral: commits in its web editor, plain pushes, and
// ordinary pull requests that are merged into main or into the approved branch.
//
// It has two steps. Any clone merges main's foreign commits without applying them, which lets every clone push again. A clone
// that has the Producer's key and a token then asks the forge who made them, and relays each file as that person's edit.
package intake

import (
	"context"

	"spiral/events"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/store"
	"spiral/store/forge"
)

// Intake records the edits on the forge of timeline main. It is not safe for concurrent use.
type Intake struct {
	Gateway *gateway.Gateway
	Remote  *remote.Remote
	// ConnectForge returns the forge's client, or the reason why this machine has none.
	ConnectForge func() (forge.Forge, error)
	// Formatter formats the replies on the forge. If it is nil, no reply is posted.
	Formatter Formatter
	// CheckCouncil and TextOnlyPrefixes are those of each relayed [actions.Person].
	CheckCouncil     actions.CouncilCheck
	TextOnlyPrefixes []string
	// OnDecision is called with each foreign.decided event and the edits that precede it.
	OnDecision func(decision events.Event, edits []events.Event)
	// OnWarning is called with each failure that does not prevent a push.
	OnWarning func(error)

	forge forge.Forge
	// examinedApprovedTip is the last tip of the approved branch at which no edit was left undecided.
	examinedApprovedTip events.Hash
}

// RecordEdits merges foreignCommits, which may be nil, and decides the foreign commits of main and of the approved branch, as far
// as this machine can. If the forge is unavailable, the commits stay undecided until a later call.
func (in *Intake) RecordEdits(ctx context.Context, foreignCommits *gateway.UnrecordedCommits) error {
	if in.Gateway.State().Council().Format < events.ForeignMerged.MinFormat() {
		return nil
	}
	if foreignCommits != nil {
		if isMerged, err := in.mergeCommits(ctx, foreignCommits); err != nil || !isMerged {
			return err
		}
	}
	if _, hasKey := in.Gateway.FindProducer(); !hasKey {
		return nil
	}
	err := in.decideMainCommits(ctx)
	if err == nil {
		err = in.decideApprovedCommits(ctx)
	}
	if actions.IsInputError(ctx, err) {
		in.OnWarning(err)
		return nil
	}
	return err
}

func (in *Intake) decideMainCommits(ctx context.Context) error {
	var commits []events.Hash
	for _, row := range in.Gateway.State().ListPendingForeignCommits() {
		if !row.IsDecided {
			commits = append(commits, row.Commit)
		}
	}
	_, err := in.decideCommits(ctx, store.Main, commits)
	return err
}

func (in *Intake) decideApprovedCommits(ctx context.Context) error {
	tip, err := in.Remote.ReadTip(review.ApprovedBranch)
	if err != nil || tip == in.examinedApprovedTip {
		return err
	}
	commits, err := review.ListApprovedEdits(in.Gateway, tip)
	if err != nil {
		return err
	}
	isComplete, err := in.decideCommits(ctx, review.ApprovedBranch, commits)
	if isComplete {
		in.examinedApprovedTip = tip
	}
	return err
}

// decideCommits decides the commits of branch in order. It stops at one whose push the forge may still report.
func (in *Intake) decideCommits(ctx context.Context, branch string, commits []events.Hash) (isComplete bool, err error) {
	if len(commits) == 0 {
		return true, nil
	}
	if in.forge == nil {
		if in.forge, err = in.ConnectForge(); err != nil {
			return false, err
		}
	}
	groups, isComplete, err := in.groupByPush(ctx, branch, commits)
	if err != nil {
		return false, err
	}
	for _, group := range groups {
		if err := in.decideGroup(ctx, branch, group); err != nil {
			return false, err
		}
	}
	return isComplete, nil
}
