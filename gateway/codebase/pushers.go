package codebase

import (
	"context"
	"math"
	"slices"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway"
	"spiral/store/code/changes"
	"spiral/store/forge"
)

const (
	// pushRecordTimeout is how long a forge may take to report a push. After it, the pusher counts as unknown.
	pushRecordTimeout = 10 * time.Second
	// maxExaminedPushes limits the pushes that are read for one adoption, and maxExaminedCommits the signatures and the
	// untrusted commits.
	maxExaminedPushes  = 100
	maxExaminedCommits = 250
)

// identifyPushers returns who moved the branch to a.tip. It uses the forge's records or, without a forge, the commits' signatures,
// and never a commit's author field.
func (a *adopter) identifyPushers(ctx context.Context) (adoption *events.Adoption, err error) {
	switch roster := a.gateway.State().Council().Roster; {
	case a.item.IsReviewOnly():
		return a.attributeToPullAuthor(roster), nil
	case a.Forge != nil:
		adoption, err = a.attributeToPushers(ctx, roster)
	default:
		adoption, err = a.attributeToSigners(ctx, roster)
	}
	if err != nil {
		return nil, err
	}
	// A person who adds to an untrusted commit, rebases it or removes another one does not accept it.
	candidates := append(a.item.Branch.Adoption.ListUntrusted(), adoption.ListUntrusted()...)
	adoption = &events.Adoption{People: adoption.People}
	for _, candidate := range candidates {
		if untrusted := adoption.ListUntrusted(); len(untrusted) == maxExaminedCommits || slices.Contains(untrusted, candidate) {
			continue
		}
		if isPresent, err := a.isStillPresent(ctx, candidate.Commit); err != nil {
			return nil, err
		} else if isPresent {
			adoption.AddUntrusted(candidate)
		}
	}
	return adoption, nil
}

// tryFetchCommit reports whether this clone has commit after a fetch. A remote may refuse a commit that a force push has removed.
func (a *adopter) tryFetchCommit(ctx context.Context, commit events.Hash) bool {
	return a.FetchCommits(ctx, a.resolveItemRemote(ctx, a.item), commit) == nil
}

// isStillPresent reports whether the branch has commit or its patch. It also returns true if commit cannot be fetched.
func (a *adopter) isStillPresent(ctx context.Context, commit events.Hash) (bool, error) {
	if !a.tryFetchCommit(ctx, commit) {
		return true, ctx.Err()
	}
	return a.ContainsCommitOrPatch(ctx, a.tip, a.baseTip, commit)
}

// addUntrustedPush adds the commits that push brought to the branch to adoption, or else its tip.
func (a *adopter) addUntrustedPush(ctx context.Context, adoption *events.Adoption, push forge.Push) (err error) {
	var commits []changes.ListedCommit
	if a.tryFetchCommit(ctx, push.After) {
		if commits, err = a.ListCommits(ctx, push.After, append(slices.Clone(a.item.ListExpectedTips()), a.baseTip, push.Before), math.MaxInt); err != nil {
			return err
		}
	}
	if len(commits) == 0 {
		commits = []changes.ListedCommit{{Hash: push.After}}
	}
	for _, commit := range slices.Backward(commits) {
		adoption.AddUntrusted(events.PushedCommit{Commit: commit.Hash, Account: sanitizeLogin(push.Login)})
	}
	return nil
}

// attributeToPullAuthor trusts every head of a pull request by a person on the roster. For any other author it trusts only the
// head that a person submitted, so that the author's pushes cannot spend money.
func (a *adopter) attributeToPullAuthor(roster config.Roster) *events.Adoption {
	if author := roster.FindByLogin(a.item.Pull.Author); author != nil {
		return &events.Adoption{People: []string{author.Name}}
	}
	adoption := &events.Adoption{UntrustedAccount: sanitizeLogin(a.item.Pull.Author)}
	if a.item.Change.Version > 0 || a.tip != a.item.Pull.Head {
		adoption.UntrustedCommit = a.tip
	}
	return adoption
}

func sanitizeLogin(login string) string {
	if !config.IsValidLogin(login) {
		return ""
	}
	return login
}

func addPerson(adoption *events.Adoption, name string) {
	if !slices.Contains(adoption.People, name) {
		adoption.People = append(adoption.People, name)
	}
}

func (a *adopter) attributeToPushers(ctx context.Context, roster config.Roster) (*events.Adoption, error) {
	var pushes []forge.Push
	var unreportedTip events.Hash
	deadline := time.Now().Add(pushRecordTimeout)
	err := forge.WaitUntil(ctx, "who pushed commit "+a.tip.Short(), func() (_ bool, err error) {
		pushes, unreportedTip, err = a.tracePushes(ctx)
		return unreportedTip.IsZero() || time.Now().After(deadline), err
	})
	if err != nil {
		return nil, err
	}
	adoption := new(events.Adoption)
	if !unreportedTip.IsZero() {
		if err := a.addUntrustedPush(ctx, adoption, forge.Push{After: unreportedTip}); err != nil {
			return nil, err
		}
	}
	for _, push := range slices.Backward(pushes) {
		if person := roster.FindByLogin(push.Login); person != nil {
			addPerson(adoption, person.Name)
		} else if err := a.addUntrustedPush(ctx, adoption, push); err != nil {
			return nil, err
		}
	}
	return adoption, nil
}

// tracePushes returns the pushes that lead from an expected tip to a.tip, newest first. If the forge's records have a gap,
// unreportedTip is the commit whose push is missing.
func (a *adopter) tracePushes(ctx context.Context) (chain []forge.Push, unreportedTip events.Hash, _ error) {
	// Keep the pushes that do not fit yet, because a forge may list those of one second in any order.
	var unusedPushes []forge.Push
	unreportedTip = a.tip
	for push, err := range a.Forge.ListPushes(ctx, a.item.BranchName()) {
		if err != nil || len(chain)+len(unusedPushes) == maxExaminedPushes {
			return chain, unreportedTip, err
		}
		for unusedPushes = append(unusedPushes, push); ; {
			index := slices.IndexFunc(unusedPushes, func(unused forge.Push) bool { return unused.After == unreportedTip })
			if index < 0 {
				break
			}
			chain, unreportedTip = append(chain, unusedPushes[index]), unusedPushes[index].Before
			if unusedPushes = slices.Delete(unusedPushes, index, index+1); unreportedTip.IsZero() || slices.Contains(a.item.ListExpectedTips(), unreportedTip) {
				return chain, events.Hash{}, nil
			}
		}
	}
	return chain, unreportedTip, nil
}

func (a *adopter) attributeToSigners(ctx context.Context, roster config.Roster) (*events.Adoption, error) {
	commits, err := a.ListCommits(ctx, a.tip, append(slices.Clone(a.item.ListExpectedTips()), a.baseTip), maxExaminedCommits)
	adoption := new(events.Adoption)
	if len(commits) == 0 || len(commits) == maxExaminedCommits {
		adoption.UntrustedCommit = a.tip
	}
	for _, commit := range slices.Backward(commits) {
		if signer := gateway.FindCommitSigner(commit.Commit, roster); signer != nil && signer.IsPerson() {
			addPerson(adoption, signer.Name)
		} else {
			adoption.AddUntrusted(events.PushedCommit{Commit: commit.Hash})
		}
	}
	return adoption, err
}
