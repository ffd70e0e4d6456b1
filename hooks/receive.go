// Package hooks validates commits that reach a server, as git's pre-receive hook and as a forge's required check.
package hooks

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/remote"
	"spiral/gateway/review"
	"spiral/store"
	"spiral/store/objects"
)

// Update is one ref update of a push. A zero Old creates the ref, and a zero New deletes it.
type Update struct {
	Ref      string
	Old, New events.Hash
	// AllowsForeignCommits accepts an update of main that ends in commits that a sync can merge, such as edits on a forge.
	AllowsForeignCommits bool
	// replacesLog is true if New is a new log that replaces Old's, and is therefore validated from its genesis.
	replacesLog bool
}

// ReadUpdates parses the standard input of a pre-receive hook.
func ReadUpdates(input io.Reader) (updates []Update, err error) {
	scanner := bufio.NewScanner(input)
	for scanner.Scan() {
		fields := strings.Fields(scanner.Text())
		var update Update
		if len(fields) != 3 || update.Old.UnmarshalText([]byte(fields[0])) != nil || update.New.UnmarshalText([]byte(fields[1])) != nil {
			return nil, fault.New(fault.Usage, "invalid ref update %q: expected OLD NEW REF", events.TruncateLine(scanner.Text(), 200)).WithStep(fault.InstallHook)
		}
		update.Ref = fields[2]
		updates = append(updates, update)
	}
	return updates, scanner.Err()
}

// ValidatePush validates all updates of a push. If it returns an error, git updates none of the refs.
func ValidatePush(ctx context.Context, repo *store.Repo, updates []Update) error {
	mainTip, err := repo.Refs.Read(store.BranchRef(store.Main))
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(updates, func(u Update) bool { return u.Ref == store.BranchRef(store.Main) }); i >= 0 {
		updates[0], updates[i], mainTip = updates[i], updates[0], updates[i].New
	}
	if updates, err = authorizeReplacement(ctx, repo, updates); err != nil {
		return err
	}
	checker := validator{repo: repo, mainTip: mainTip, spoolsDenials: true}
	for _, update := range updates {
		if strings.HasPrefix(update.Ref, "refs/spiral/") || strings.HasPrefix(update.Ref, "refs/replace/") {
			// Reject these refs: only Spiral may update refs/spiral/, and refs/replace/ would alter the history that readers
			// see.
			return fault.New(fault.Refused, "%s %s", update.Ref, remote.ReservedRefMessage).WithStep(fault.PushBranchesOnly)
		}
		if timeline, isTimeline := store.ParseTimelineRef(update.Ref); isTimeline {
			if err := requireCurrent(repo, update); err != nil {
				return err
			}
			if err := checker.validateTimeline(ctx, timeline, update); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireCurrent checks that update.Old is the ref's current value. The client supplies Old, and git verifies it only after the
// hook and separately for each ref.
func requireCurrent(repo *store.Repo, update Update) error {
	tip, err := repo.Refs.Read(update.Ref)
	if err == nil && tip != update.Old {
		return fault.New(fault.Refused, "%s has moved since the push began", update.Ref).WithStep(fault.Sync)
	}
	return err
}

// ValidateUpdate validates, in a clone, one push to a timeline or one pull request against the pinned genesis commit.
func ValidateUpdate(ctx context.Context, repo *store.Repo, genesis events.Hash, update Update) error {
	mainTip, err := repo.Refs.Read("refs/remotes/" + store.RemoteName + "/" + store.Main)
	if err != nil {
		return err
	}
	checker := validator{repo: repo, mainTip: mainTip, genesis: genesis}
	if timeline, isTimeline := store.ParseTimelineRef(update.Ref); isTimeline {
		if update.replacesLog, err = isReplacedBy(ctx, repo, update.Old, genesis); err != nil {
			return err
		}
		return checker.validateTimeline(ctx, timeline, update)
	}
	if update.Ref != store.BranchRef(review.ApprovedBranch) {
		return nil
	}
	return checker.withMainState(ctx, func(s *state.State) error { return review.CheckMergeable(ctx, repo, s, update.Old, update.New) })
}

type validator struct {
	repo             *store.Repo
	mainTip, genesis events.Hash
	spoolsDenials    bool
}

// withMainState calls inspect with the state of the valid prefix of the main timeline.
func (v *validator) withMainState(ctx context.Context, inspect func(*state.State) error) error {
	push := gateway.Push{Timeline: store.Main, Old: v.mainTip, New: v.mainTip}
	return gateway.CheckPush(ctx, v.repo, push, func(s *state.State, _ *gateway.Refusal) error {
		if head := s.Head(); head.Position == 0 || !v.genesis.IsZero() && head.Genesis != v.genesis {
			return fault.New(fault.Refused, "branch %s is missing or belongs to another project", store.Main).WithHint("Push or fetch the main branch first.")
		}
		return inspect(s)
	})
}

func (v *validator) validateTimeline(ctx context.Context, name string, update Update) error {
	if name != store.Main {
		if err := v.withMainState(ctx, func(s *state.State) error { v.genesis = s.Head().Genesis; return nil }); err != nil {
			return err
		}
	}
	if update.replacesLog {
		update.Old = events.Hash{}
	}
	push := gateway.Push{Timeline: name, Old: update.Old, New: update.New, Genesis: v.genesis}
	return gateway.CheckPush(ctx, v.repo, push, func(s *state.State, refusal *gateway.Refusal) error {
		if refusal == nil {
			return nil
		}
		if update.AllowsForeignCommits && name == store.Main {
			if isForeign, err := v.isForeignSuffix(ctx, s, update, refusal.Commit); err != nil || isForeign {
				return err
			}
		}
		var spoolErr error
		if v.spoolsDenials && s.Council() != nil && !update.New.IsZero() && refusal.Commit != update.Old {
			spoolErr = gateway.SpoolDenial(v.repo, s.Council().Roster, refusal)
		}
		return errors.Join(fault.New(fault.Refused, "%s: %w", update.Ref, refusal).WithRemedy(refusal.Remedy()), spoolErr)
	})
}

// isForeignSuffix reports whether update is a fast-forward, and refusedCommit directly follows the valid log s without being a
// signed event.
func (v *validator) isForeignSuffix(ctx context.Context, s *state.State, update Update, refusedCommit events.Hash) (bool, error) {
	if s.Head().Genesis != v.genesis || update.New.IsZero() {
		return false, nil
	}
	commit, err := objects.ReadCommit(v.repo.Objects, refusedCommit)
	if err != nil || commit.Parent() != s.Head().Commit || gateway.IsSignedEvent(commit, s.Council().Roster) {
		return false, err
	}
	if update.Old.IsZero() {
		return true, nil
	}
	mergeBase, err := v.repo.FindMergeBase(ctx, update.Old, update.New)
	return mergeBase == update.Old, err
}
