package project

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"path/filepath"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/reinit"
	"spiral/gateway/remote"
	"spiral/harness/runner"
)

// ReinitOptions specify the content to omit from a new log, or the new log to follow.
type ReinitOptions struct {
	// Paths are files or directories to remove, relative to the project's root. Texts are removed wherever they occur.
	Paths, Texts []string
	// NewOwner, if set, names a person who becomes an owner. Keys that are missing from this machine are then replaced.
	NewOwner string
	// DryRun only plans the replacement.
	DryRun bool
	// Follow moves the clone to the new log on the remote instead of building one, or finishes an interrupted move.
	Follow bool
	// TrustedGenesis lets Follow accept a log that no known owner signed.
	TrustedGenesis events.Hash
}

// ReinitReport describes a planned or completed move to a new log. As a Notice, it asks the user to confirm Plan.
type ReinitReport struct {
	// Plan and Remote are nil if ReinitOptions.Follow is set. MoveResult is nil after a dry run or a declined confirmation.
	Plan       *reinit.Preview    `json:"plan,omitempty"`
	Remote     *reinit.RemotePlan `json:"remote,omitempty"`
	Genesis    events.Hash        `json:"genesis,omitzero"`
	MoveResult *reinit.MoveResult `json:"moved,omitempty"`

	// RemoteURL is empty if the project has no remote.
	RemoteURL            string `json:"-"`
	FromFormat, ToFormat int    `json:"-"`
	// NewOwner and RekeyedDepartments name the signers for which keys are generated on this machine.
	NewOwner           string   `json:"-"`
	RekeyedDepartments []string `json:"-"`

	// The following fields are set only if MoveResult is not nil.

	IsBuiltHere  bool `json:"-"`
	HasWorkItems bool `json:"-"`
	NeedsUpgrade bool `json:"-"`
	// ConflictErr describes the conflicts that the move left in the work tree, or is nil.
	ConflictErr error `json:"-"`

	// promptedPlan is the JSON of the last plan that the user was asked to confirm, and isConfirmed the answer.
	promptedPlan string
	isConfirmed  bool
}

func (*ReinitReport) isNotice() {}

// Reinit replaces the log, locally and on the remote, with a new one that has the current work and no history.
func Reinit(ctx context.Context, env *Environment, location Location, options ReinitOptions) (*ReinitReport, error) {
	if options.Follow && (options.DryRun || options.NewOwner != "") {
		return nil, fault.New(fault.Usage, "ReinitOptions.Follow excludes DryRun and NewOwner")
	}
	removal := reinit.Removal{Texts: options.Texts}
	for _, name := range options.Paths {
		cleanPath := path.Clean(filepath.ToSlash(name))
		if !filepath.IsLocal(cleanPath) || cleanPath == "." {
			return nil, fault.New(fault.Usage, "the path %s is not inside the project", name).WithHint("Specify the path relative to the project root, such as notes/contract.md.")
		}
		removal.Paths = append(removal.Paths, cleanPath)
	}
	report := new(ReinitReport)
	err := env.WithProject(ctx, location, func(p *Project) error {
		if err := reinit.CheckMovable(p.Gateway); err != nil {
			return err
		}
		return runner.WithExclusiveLock(ctx, p.Gateway, func() error { return p.moveToNewLog(ctx, removal, &options, report) })
	})
	if err != nil || report.MoveResult == nil {
		return report, err
	}
	repo, timeline, err := location.OpenRepo()
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	if err := report.MoveResult.DiscardCaches(repo); err != nil {
		return nil, err
	}
	return report, env.WithTimeline(ctx, repo, timeline, func(p *Project) error { return p.finishReinit(ctx, report) })
}

func (p *Project) moveToNewLog(ctx context.Context, removal reinit.Removal, options *ReinitOptions, report *ReinitReport) (err error) {
	if p.HasRemote() {
		report.RemoteURL = remote.RedactURL(p.Gateway.Repo.Origin)
	}
	switch report.MoveResult, err = reinit.ReadUnfinishedMove(p.Gateway); {
	case err != nil:
		return err
	case report.MoveResult != nil && options.Follow:
		return nil
	case report.MoveResult != nil:
		return fault.New(fault.Refused, "an earlier switch to a new log was interrupted").WithStep(fault.FinishReinit)
	case options.Follow:
		report.MoveResult, err = p.followNewLog(ctx, options.TrustedGenesis, removal)
		return err
	}
	return p.replaceLog(ctx, removal, options, report)
}

func (p *Project) replaceLog(ctx context.Context, removal reinit.Removal, options *ReinitOptions, report *ReinitReport) (err error) {
	g := p.Gateway
	origin := p.findRemote()
	if origin != nil {
		if report.Remote, err = reinit.PlanRemote(ctx, origin); err != nil {
			return err
		}
	}
	owner, err := p.selectOwner(options.NewOwner)
	if err != nil {
		return err
	}
	// Refuse an unresolved `git reset`, so that the events that it removed do not reappear in the new log.
	if err := g.RefuseReset(ctx); err != nil {
		return err
	}
	newLog, err := reinit.NewPlan(ctx, g, removal)
	if err != nil {
		return err
	}
	report.Plan, report.FromFormat, report.ToFormat = &newLog.Preview, p.Council().Format, config.Format
	if options.NewOwner != "" {
		report.NewOwner, report.RekeyedDepartments = options.NewOwner, reinit.ListMissingDepartments(g)
	}
	if err := g.State().Err(); err != nil || options.DryRun {
		return err
	}
	if isConfirmed, err := p.confirmReinit(report); err != nil || !isConfirmed {
		return err
	}
	if origin != nil {
		// Fetch the assets now, because the remote repository, with its copies, may be deleted next.
		if err := origin.FetchAssets(ctx, newLog.ListAssets()); err != nil {
			return err
		}
	}
	head, err := p.publishNewLog(ctx, newLog, report.Remote, owner, options.NewOwner != "")
	if err != nil {
		return err
	}
	if report.MoveResult, err = reinit.MoveToNewLog(ctx, g, newLog.Previous.Head, head, removal); err != nil && origin != nil {
		return fault.New(fault.Failed, "the remote has the new log, and this clone could not move to it: %w", err).WithHint("Fix the cause.").WithStep(fault.FinishReinit)
	}
	return err
}

// confirmReinit prompts once for each distinct plan, so that a retry after index corruption repeats no prompt.
func (p *Project) confirmReinit(report *ReinitReport) (bool, error) {
	encodedReport, err := json.Marshal(report)
	if err == nil && string(encodedReport) != report.promptedPlan {
		report.promptedPlan, report.isConfirmed = string(encodedReport), p.env.selectReporter().Confirm(report)
	}
	return report.isConfirmed, err
}

func (p *Project) selectOwner(newOwner string) (string, error) {
	if newOwner != "" {
		return newOwner, reinit.CheckNewOwner(p.Gateway, newOwner)
	}
	if owner := reinit.FindOwner(p.Gateway); owner != "" {
		return owner, nil
	}
	return "", fault.New(fault.Refused, "no owner of this project has a key in %s", p.Gateway.Keys.Dir).
		WithHint("Ask %s to run the command.", p.Council().Roster.FindFirstOwner()).WithStep(fault.NameNewOwner)
}

// publishNewLog builds the new log, and replaces the remote's log if remotePlan is not nil.
func (p *Project) publishNewLog(ctx context.Context, newLog *reinit.Plan, remotePlan *reinit.RemotePlan, owner string, replaceKeys bool) (head state.Head, err error) {
	g := p.Gateway
	configWrites, err := actions.ListMissingSnapshot(g, p.env.Templates)
	if err != nil {
		return head, err
	}
	var newKeys []config.Signer
	if replaceKeys {
		var roster gateway.Write
		if roster, newKeys, err = reinit.ReplaceLostKeys(g, owner); err != nil {
			return head, errors.Join(err, g.Keys.RemoveKeys(newKeys))
		}
		configWrites = append(configWrites, roster)
	}
	if head, err = newLog.BuildLog(ctx, owner, configWrites); err == nil {
		err = reinit.MarkLogBuilt(g.Repo, head.Genesis)
	}
	if err == nil && remotePlan != nil {
		err = remotePlan.ReplaceLog(ctx, head.Commit)
	}
	// Remove the new keys only after a refusal. After any other error the push may have succeeded, and the new log needs them.
	if fault.FindKind(err) == fault.Refused {
		err = errors.Join(err, g.Keys.RemoveKeys(newKeys))
	}
	return head, err
}

func (p *Project) followNewLog(ctx context.Context, trustedGenesis events.Hash, removal reinit.Removal) (*reinit.MoveResult, error) {
	g := p.Gateway
	origin, err := p.OpenRemote()
	if err != nil {
		return nil, err
	}
	isUnpublished, err := reinit.WasLogBuiltLocally(g.Repo, g.State().Head().Genesis)
	if err != nil {
		return nil, err
	}
	head, base, err := reinit.FindNewLog(ctx, origin, trustedGenesis)
	if isUnpublished && errors.Is(err, reinit.ErrNotReplaced) {
		return new(reinit.MoveResult), nil // the clone is already on the new log, which only needs publishing
	} else if err != nil {
		return nil, err
	}
	return reinit.MoveToNewLog(ctx, g, base, head, removal)
}

// finishReinit completes the move. If this clone built the log, it also uploads the assets and recreates the "approved" branch.
func (p *Project) finishReinit(ctx context.Context, report *ReinitReport) (err error) {
	g := p.Gateway
	report.Genesis = g.State().Head().Genesis
	if err := report.MoveResult.FinishMove(ctx, g); err != nil {
		return err
	}
	if err := p.AdvanceCheckout(ctx); err != nil {
		return err
	}
	if report.IsBuiltHere, err = reinit.WasLogBuiltLocally(g.Repo, report.Genesis); err != nil {
		return err
	}
	if report.IsBuiltHere {
		if err := p.pushWorkflows(ctx); err != nil {
			p.env.warn(err)
			p.env.warn(fault.New(fault.Failed, "the assets and the branch `approved` may not have been pushed to the remote").WithStep(fault.FinishReinit))
		} else if err := reinit.MarkLogPublished(ctx, g.Repo); err != nil {
			return err
		}
	}
	pendingUpgrade, err := actions.DescribePendingUpgrade(g, p.env.Templates)
	report.HasWorkItems, report.NeedsUpgrade, report.ConflictErr = p.Council().Work != nil, pendingUpgrade != "", g.RefuseConflicts()
	return err
}
