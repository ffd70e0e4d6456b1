package project

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"spiral/events/fault"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/remote"
	"spiral/store"
)

// IdentifyPerson returns the first person on the roster whose key this machine holds.
func (p *Project) IdentifyPerson() (*actions.Person, error) {
	person, err := actions.IdentifyPerson(p.Gateway, p.env.CheckCouncil)
	if err != nil {
		return nil, err
	}
	person.TextOnlyPrefixes, person.CheckAnswer = p.template().Importer.Paths, p.env.CheckAnswer
	return person, nil
}

// Act records the person's plain git commits, calls action as that person, and updates the checkout.
func (p *Project) Act(ctx context.Context, action func(*actions.Person) error) error {
	return p.AsPerson(ctx, func(person *actions.Person) error {
		if err := p.RecordCommits(ctx); err != nil {
			return err
		}
		return action(person)
	})
}

// AsPerson calls action as this machine's person and updates the checkout. Unlike Act, it records no git commits.
func (p *Project) AsPerson(ctx context.Context, action func(*actions.Person) error) error {
	if !p.shouldSkipAction.Swap(false) {
		person, err := p.IdentifyPerson()
		if err != nil {
			return err
		}
		err = action(person)
		if person.HasAppended {
			p.hasActed.Store(true)
			p.pruneWorkspaces()
		}
		if err != nil {
			return err
		}
	}
	return p.UpdateCheckout(ctx)
}

// RecordCommits records the plain git commits on the branch as events of this machine's person. It refuses an unresolved `git reset`.
func (p *Project) RecordCommits(ctx context.Context) error {
	g := p.Gateway
	if err := p.ReceivePulledEvents(ctx); err != nil {
		return err
	}
	if unrecordedCommits := g.UnrecordedCommits(); unrecordedCommits == nil || unrecordedCommits.IsFetched {
		return g.RefuseReset(ctx)
	}
	person, err := p.IdentifyPerson()
	if err != nil {
		return err
	}
	recordedEvents, err := person.SubmitCommits(ctx)
	if err != nil {
		return err
	}
	p.env.notify(CommitsRecorded{p, recordedEvents})
	return nil
}

// ReceivePulledEvents imports the events that a merging or rebasing `git pull` put on the branch, since the person's commits may be based on them.
func (p *Project) ReceivePulledEvents(ctx context.Context) error {
	if p.Gateway.UnrecordedCommits() == nil {
		return nil
	}
	origin := remote.New(p.Gateway)
	if origin == nil {
		return nil
	}
	report, err := origin.ReceiveFetched(ctx)
	p.warnSuperseded(report.SupersededEvents)
	return err
}

// UpdateCheckout moves the checkout to the log's head, and warns about the conflicts that remain in it.
func (p *Project) UpdateCheckout(ctx context.Context) error {
	if err := p.AdvanceCheckout(ctx); err != nil {
		return err
	}
	p.env.warn(p.Gateway.RefuseConflicts())
	return nil
}

// AdvanceCheckout is UpdateCheckout without the warning about conflicts.
func (p *Project) AdvanceCheckout(ctx context.Context) error {
	checkoutErr, err := p.Gateway.UpdateCheckout(ctx)
	if checkoutErr != nil {
		p.env.warn(fmt.Errorf("the checkout was not updated: %w", checkoutErr))
	}
	return err
}

// Commit records the person's plain git commits, and then their edits under the given paths, or all their edits if there are none.
// The paths are relative to Environment.Dir. After an error, the result still lists the events that were recorded.
func (p *Project) Commit(ctx context.Context, message string, paths []string) (result actions.CommitResult, _ error) {
	person, err := p.IdentifyPerson()
	if err != nil {
		return result, err
	}
	if paths, err = p.resolveWorkTreePaths(paths); err != nil {
		return result, err
	}
	if err := p.ReceivePulledEvents(ctx); err != nil {
		return result, err
	}
	if result, err = person.CommitWorkTree(ctx, message, paths); err != nil {
		return result, err
	}
	p.warnOfChangedCouncil(result.Events)
	return result, p.AdvanceCheckout(ctx)
}

// resolveWorkTreePaths converts names that are relative to Environment.Dir to paths that are relative to the work tree.
func (p *Project) resolveWorkTreePaths(names []string) (paths []string, _ error) {
	root := p.Gateway.Repo.WorkTree
	for _, name := range names {
		path, err := p.env.makeRelative(root, name)
		if err != nil || !filepath.IsLocal(path) {
			return nil, fault.New(fault.Failed, "%s is outside the project %s", name, root).WithHint("Copy the file into the project, and specify the copy's path.")
		}
		_, isRecorded := p.ViewLatestState().ResolvePath(path)
		if _, err := os.Lstat(p.env.ResolvePath(name)); err != nil && !isRecorded {
			return nil, fault.New(fault.Failed, "%s is neither in the work tree nor in the log", name).WithHint("Check the path; `git status` lists your edits.")
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// DropReset removes from the log the unpushed events that `git reset` removed from the branch, and
// warns about each fork that still has them. It returns nil if there are no such events.
func (p *Project) DropReset(ctx context.Context) (*gateway.DropResult, error) {
	g := p.Gateway
	person, err := p.IdentifyPerson()
	if err != nil {
		return nil, err
	}
	if p.IsRunning() {
		return nil, fault.New(fault.Refused, "a run is using timeline %s, so no event can be dropped", g.Timeline).WithHint("Stop the run with Ctrl-C, and try again.")
	}
	dropResult, err := g.DropReset(ctx, person.Name)
	if err != nil || dropResult == nil {
		return nil, err
	}
	forks, err := g.Repo.Git().Run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", dropResult.First.String(), store.LogRef(store.ForkPrefix))
	if err != nil {
		return nil, err
	}
	for fork := range strings.FieldsSeq(forks) {
		p.env.warn(fault.New(fault.Failed, "timeline %s still contains events that were dropped from the current timeline", fork).WithHint("A sync or a run on that fork will push the dropped events."))
	}
	return dropResult, nil
}
