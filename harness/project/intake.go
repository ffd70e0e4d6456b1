package project

import (
	"cmp"

	"spiral/events"
	"spiral/events/fault"
	"spiral/gateway/intake"
	"spiral/gateway/remote"
	"spiral/store"
	"spiral/store/forge"
)

// ForgeEditDecided reports the edits that were recorded from foreign commits, and the foreign.decided event that follows them.
type ForgeEditDecided struct {
	Decision events.Event
	Edits    []events.Event
}

func (ForgeEditDecided) isNotice() {}

// attachIntake makes each pull of origin record the edits on the forge, if the timeline is main and a forge hosts it.
func (p *Project) attachIntake(origin *remote.Remote) {
	g := p.Gateway
	access := p.LocateForge(g.Repo.Origin)
	if g.Timeline != store.Main || access == nil {
		return
	}
	var lastWarning string
	forgeIntake := &intake.Intake{
		Gateway: g, Remote: origin, CheckCouncil: p.env.CheckCouncil, TextOnlyPrefixes: p.template().Importer.Paths,
		ConnectForge: func() (forge.Forge, error) {
			client, warning, err := p.ConnectForge(access)
			if cause := cmp.Or(err, warning); cause != nil {
				return nil, fault.New(fault.Failed, "the edits on the forge were not read: %w", cause).WithRemedy(fault.FindRemedy(cause))
			}
			return client, nil
		},
		OnDecision: func(decision events.Event, edits []events.Event) { p.env.notify(ForgeEditDecided{decision, edits}) },
		OnWarning: func(err error) {
			if err.Error() != lastWarning {
				lastWarning = err.Error()
				p.env.warn(err)
			}
		},
	}
	if p.env.ReviewFormatter != nil {
		forgeIntake.Formatter = p.env.ReviewFormatter
	}
	origin.RecordForgeEdits = forgeIntake.RecordEdits
}

// checkPendingEdits returns an error if an edit on the forge is undecided or awaits an owner.
func (p *Project) checkPendingEdits() error {
	pendingCommits := p.Gateway.State().ListPendingForeignCommits()
	if len(pendingCommits) == 0 {
		return nil
	}
	var otherCommits string
	if len(pendingCommits) > 1 {
		otherCommits = " (" + events.FormatCount(len(pendingCommits), "foreign commit") + " are pending)"
	}
	commitName := pendingCommits[0].Commit.Short()
	if pendingCommits[0].AwaitsOwner {
		return fault.New(fault.Waiting, "commit %s on the forge changes the configuration, and awaits an owner%s", commitName, otherCommits).
			WithStep(fault.AcceptForeignCommit, commitName).WithStep(fault.RejectForeignCommit, commitName)
	}
	return fault.New(fault.Waiting, "commit %s on the forge is not taken in yet, because its author is not confirmed%s", commitName, otherCommits).
		WithStep(fault.ConfirmForeignCommits)
}

// checkNotBlocked returns an error if the last sync was refused or an edit on the forge is pending.
func (p *Project) checkNotBlocked() error {
	if refusal := p.syncRefusal.Load(); refusal != nil && *refusal != nil {
		return *refusal
	}
	return p.checkPendingEdits()
}
