package project

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync/atomic"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/remote"
	"spiral/store"
)

// ResolveRemoteURL makes a remote's address absolute if it is a file path, since git resolves it from another directory.
func (e *Environment) ResolveRemoteURL(address string) string {
	if absolutePath, err := filepath.Abs(e.ResolvePath(address)); err == nil && !strings.Contains(address, ":") {
		return absolutePath
	}
	return address
}

// HasRemote reports whether the timeline has a remote that accepts pushes.
func (p *Project) HasRemote() bool { return remote.New(p.Gateway) != nil }

// OpenRemote is findRemote for an operation that requires a remote.
func (p *Project) OpenRemote() (*remote.Remote, error) {
	if origin := p.findRemote(); origin != nil {
		return origin, nil
	}
	return nil, fault.New(fault.Failed, "the project has no remote that accepts pushes").WithStep(fault.Publish)
}

// findRemote returns the timeline's remote, or nil. The events that its syncs supersede are reported as warnings.
func (p *Project) findRemote() *remote.Remote {
	origin := remote.New(p.Gateway)
	if origin == nil {
		return nil
	}
	origin.IsInteractive = p.env.selectReporter().IsInteractive()
	var hasWarnedAboutAssets atomic.Bool
	origin.OnSync = func(report remote.Report) {
		if report.UnpushedAssetCount > 0 && !hasWarnedAboutAssets.Swap(true) {
			p.env.warn(fault.New(fault.Failed, "%s could not be uploaded: %s", events.FormatCount(report.UnpushedAssetCount, "asset"), report.AssetsError).
				WithStep(fault.PushAssets))
		}
		p.warnSuperseded(report.SupersededEvents)
		p.syncRefusal.Store(new(cmp.Or(report.Refusal, report.CheckPushable())))
	}
	origin.OnRename = func(branch string) {
		p.env.warn(fault.New(fault.Failed, "the remote's branch of the log was renamed to %s, and this clone now syncs with that branch", branch).
			WithHint("Nothing is lost. The generated CI files and the server's hook cover only a branch named %s.", store.Main))
	}
	p.attachIntake(origin)
	return origin
}

// Pull imports the remote's events, if the timeline has a remote.
func (p *Project) Pull(ctx context.Context) (err error) {
	if origin := p.findRemote(); origin != nil {
		_, err = origin.PullEvents(ctx)
	}
	return err
}

// warnSuperseded warns about each superseded event of a person. Departments redo their superseded work without a warning.
func (p *Project) warnSuperseded(supersededEvents []events.Event) {
	council := p.Council()
	for _, event := range supersededEvents {
		body := event.Payload.(*events.Superseded)
		isByPerson := council.FindDepartment(event.Actor.Name) == nil
		switch {
		case body.OriginalType == events.ForkPromoted: // warn once for all the events of a promotion
			p.env.warn(fault.New(fault.Refused, "a promotion was superseded: %s", body.Reason).WithStep(fault.PromoteAgain))
		case event.IsUpgrade():
			p.env.warn(fault.New(fault.Refused, "the upgrade was superseded: %s", body.Reason).WithStep(fault.UpgradeAgain))
		case isByPerson && !body.OriginalType.IsValidInFormat(council.Format):
			p.env.warn(fault.New(fault.Refused, "%s's event %s was superseded: %s", event.Actor.Name, event.ID.Short(), body.Reason).
				WithStep(fault.RepeatAfterUpgrade))
		case isByPerson && event.Trace == "":
			p.env.warn(fault.New(fault.Refused, "%s's %s %s was superseded: %s", event.Actor.Name, body.OriginalType, event.Target, body.Reason).
				WithStep(fault.ShowSuperseded, event.ID.Short()))
		}
	}
}

// SyncOptions configures Sync.
type SyncOptions struct {
	// Restore enables pushing again the events that the remote lost in a rollback.
	Restore bool
}

// SyncResult holds the counts of the events and assets that a sync transferred.
type SyncResult struct {
	remote.Report
	// SupersededCount is the number of local events that the remote's events invalidated.
	SupersededCount int `json:"superseded"`
	// RemoteURL is the remote's URL without credentials.
	RemoteURL string `json:"-"`
}

// Sync records the person's plain git commits, pulls the remote's events, and then pushes the local events. If the sync
// completed but left conflicts in the work tree, it returns both a result and an error.
func (p *Project) Sync(ctx context.Context, options SyncOptions) (*SyncResult, error) {
	origin, err := p.OpenRemote()
	if err != nil {
		return nil, err
	}
	if err := p.RecordCommits(ctx); err != nil {
		return nil, err
	}
	report, syncErr := origin.SyncEvents(ctx, options.Restore)
	// Update the checkout with the received events, even if the push failed.
	checkoutErr := p.AdvanceCheckout(ctx)
	if err := cmp.Or(syncErr, checkoutErr); err != nil {
		return nil, err
	}
	p.env.warn(p.checkPendingEdits())
	fetchErr := origin.FetchCurrentAssets(ctx)
	if fault.FindKind(fetchErr) == fault.Refused {
		p.env.warn(fetchErr)
	} else if fetchErr != nil {
		return nil, fetchErr
	}
	return &SyncResult{report, len(report.SupersededEvents), remote.RedactURL(p.Gateway.Repo.Origin)}, p.Gateway.RefuseConflicts()
}
