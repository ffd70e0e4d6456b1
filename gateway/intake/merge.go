package intake

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/store"
	"spiral/store/objects"
)

// maxMergedCommits is the maximum number of commits in one foreign.merged event. An owner must absorb a longer chain.
const maxMergedCommits = 5000

// mergeCommits appends a foreign.merged event for foreignCommits, unless they need an owner or this machine has no key.
func (in *Intake) mergeCommits(ctx context.Context, foreignCommits *gateway.UnrecordedCommits) (isMerged bool, _ error) {
	g, tip := in.Gateway, foreignCommits.Tip()
	actor, hasKey := g.FindProducer()
	if !hasKey {
		person, err := actions.IdentifyPerson(g, nil)
		if err != nil {
			return false, nil //nolint:nilerr // a clone without a key cannot append, and reports the commits as foreign
		}
		actor = events.Actor{Name: person.Name}
	}
	revisions := []string{tip.String(), "--not", g.State().Head().Commit.String()}
	if hasEvent, err := in.containsSignedEvent(ctx, revisions); err != nil || hasEvent {
		return false, err
	}
	if leaks, err := g.ScanHistory(ctx, revisions...); err != nil {
		return false, err
	} else if len(leaks) > 0 {
		in.OnWarning(actions.NewForeignLeakError(&leaks[0]))
		return false, nil
	}
	commits, err := in.listCommits(ctx, append([]string{"--first-parent", "--reverse"}, revisions...))
	if err != nil || len(commits) == 0 || len(commits) > maxMergedCommits {
		return false, err
	}
	err = g.Append(ctx, func(tx *gateway.Tx) error {
		_, err := tx.Add(gateway.Draft{
			Cause: tx.State().Head().ID, Gate: tx.State().CurrentGateName(), Actor: actor, Key: events.NewKey("foreign merge", tip.String()),
			SecondParent: tip, Payload: &events.ForeignMerge{Commits: commits},
		})
		return err
	})
	return err == nil, err
}

// containsSignedEvent reports whether revisions select an event that a key on the roster signed, other than a fork's. Such an
// event has a newer format, or a merge by git removed it from the first-parent chain. Merging it would revert its changes.
func (in *Intake) containsSignedEvent(ctx context.Context, revisions []string) (bool, error) {
	commits, err := in.listCommits(ctx, slices.Concat(revisions, []string{"--glob=" + gateway.TrackingRef(store.ForkPrefix) + "*"}))
	if err != nil {
		return false, err
	}
	for _, hash := range commits {
		commit, err := objects.ReadCommit(in.Gateway.Repo.Objects, hash)
		if err != nil {
			return false, err
		}
		if gateway.IsSignedEvent(commit, in.Gateway.State().Council().Roster) {
			return true, nil
		}
	}
	return false, nil
}

// listCommits returns the commits that `git rev-list` lists for args.
func (in *Intake) listCommits(ctx context.Context, args []string) (commits []events.Hash, _ error) {
	listing, err := in.Gateway.Repo.Git().Run(ctx, slices.Concat([]string{"rev-list"}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(listing) {
		var commit events.Hash
		if err := commit.UnmarshalText([]byte(name)); err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return commits, nil
}
