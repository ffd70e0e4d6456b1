package intake

import (
	"context"
	"slices"
	"time"

	"spiral/events"
	"spiral/store/forge"
	"spiral/store/objects"
	"spiral/store/retry"
)

const (
	// pushRecordTimeout is how long a forge may take to report a push. After it, the pusher counts as unknown.
	pushRecordTimeout = 10 * time.Minute
	// pushPollTimeout is how long one call waits for that report, and pushPollInterval is the delay between its requests.
	pushPollTimeout  = 10 * time.Second
	pushPollInterval = time.Second
	// maxOlderPushes is the number of pushes that are read past the one that precedes the commits, because a forge may list the
	// pushes of one second in any order.
	maxOlderPushes = 10
)

// commitGroup is a first-parent chain that one push added to a branch, oldest first. push is zero if the forge has no record.
type commitGroup struct {
	commits []events.Hash
	push    forge.Push
}

// groupByPush divides commits, which are ordered oldest first, by the push that added them to branch. If the forge may still
// report the push of a commit, the groups end before that commit, and isComplete is false.
func (in *Intake) groupByPush(ctx context.Context, branch string, commits []events.Hash) (groups []commitGroup, isComplete bool, _ error) {
	for startTime := time.Now(); ; {
		pushByCommit, err := in.findPushes(ctx, branch, commits)
		if err != nil {
			return nil, false, err
		}
		groups, unreportedCommit, err := in.buildGroups(commits, pushByCommit)
		if err != nil || unreportedCommit == nil {
			return groups, err == nil, err
		}
		if max(time.Since(startTime), time.Since(unreportedCommit.Time)) > pushPollTimeout {
			return groups, false, nil
		}
		if err := retry.Sleep(ctx, pushPollInterval); err != nil {
			return nil, false, err
		}
	}
}

// buildGroups groups commits up to the first recent one that is absent from pushByCommit, which it also returns.
func (in *Intake) buildGroups(commits []events.Hash, pushByCommit map[events.Hash]forge.Push) (groups []commitGroup, unreportedCommit *objects.Commit, _ error) {
	for i, hash := range commits {
		commit, err := objects.ReadCommit(in.Gateway.Repo.Objects, hash)
		if err != nil {
			return nil, nil, err
		}
		push, isReported := pushByCommit[hash]
		// Use the absolute value, because a commit's time is untrusted and must not extend the timeout.
		if !isReported && time.Since(commit.Time).Abs() < pushRecordTimeout {
			return groups, commit, nil
		}
		if i == 0 || commit.Parent() != commits[i-1] || push != groups[len(groups)-1].push {
			groups = append(groups, commitGroup{push: push})
		}
		groups[len(groups)-1].commits = append(groups[len(groups)-1].commits, hash)
	}
	return groups, nil, nil
}

// findPushes returns the push that added each of commits to branch, if the forge reports it.
func (in *Intake) findPushes(ctx context.Context, branch string, commits []events.Hash) (map[events.Hash]forge.Push, error) {
	firstCommit, err := objects.ReadCommit(in.Gateway.Repo.Objects, commits[0])
	if err != nil {
		return nil, err
	}
	pushByCommit := map[events.Hash]forge.Push{}
	// Search both names of a renamed branch, because a push keeps the name that the branch had at the time.
	for _, name := range slices.Compact([]string{in.Gateway.Repo.RemoteBranch(branch), branch}) {
		olderPushCount := 0
		for push, err := range in.forge.ListPushes(ctx, name) {
			if err != nil {
				return nil, err
			}
			for _, commit := range in.listPushedCommits(push) {
				if _, isKnown := pushByCommit[commit]; !isKnown && slices.Contains(commits, commit) {
					pushByCommit[commit] = push
				}
			}
			if len(pushByCommit) == len(commits) {
				return pushByCommit, nil
			}
			if olderPushCount > 0 || push.After == firstCommit.Parent() {
				olderPushCount++
			}
			if olderPushCount > maxOlderPushes {
				break
			}
		}
	}
	return pushByCommit, nil
}

// listPushedCommits returns the first-parent chain from push.After back to push.Before, excluding the latter. It returns nil if
// that chain does not reach push.Before, because the difference between its ends may then include other accounts' changes.
func (in *Intake) listPushedCommits(push forge.Push) (commits []events.Hash) {
	if push.Before.IsZero() {
		return nil
	}
	for hash := push.After; hash != push.Before; {
		commit, err := objects.ReadCommit(in.Gateway.Repo.Objects, hash)
		if err != nil || len(commits) == maxMergedCommits {
			return nil
		}
		commits, hash = append(commits, hash), commit.Parent()
	}
	return commits
}
