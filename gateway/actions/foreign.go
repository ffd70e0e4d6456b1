package actions

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway"
	"spiral/store/objects"
)

// maxHeldFiles is the maximum number of held files that a foreign.decided event lists.
const maxHeldFiles = 100

// AbsorbResult describes how an owner accepted or rejected foreign commits.
type AbsorbResult struct {
	// Event is the foreign.absorbed or foreign.decided event, and Tip is the newest commit that it covers.
	Event *events.Event
	Tip   events.Hash
	ExternalResult
}

// AbsorbCommits merges foreignCommits into the timeline, so that the remote can be fast-forwarded again. Unless shouldReject is
// set, their changes to artifacts and skills are recorded as the owner's. In both cases they become ancestors of the log, so
// commits that contain a credential are refused.
func (p *Person) AbsorbCommits(ctx context.Context, foreignCommits *gateway.UnrecordedCommits, shouldReject bool) (result AbsorbResult, err error) {
	leaks, err := p.ScanForeignCommits(ctx, foreignCommits)
	if err != nil {
		return result, err
	}
	if len(leaks) > 0 {
		return result, NewForeignLeakError(&leaks[0])
	}
	result.Tip = foreignCommits.Tip()
	base, err := p.Gateway.Repo.FindMergeBase(ctx, p.Gateway.State().Head().Commit, result.Tip)
	if err != nil {
		return result, err
	}
	// Record the edits first, so that a crash leaves the commits foreign and a retry finishes the work.
	if !shouldReject {
		externalEdit := &ExternalEdit{Base: base, Tip: result.Tip, Summary: "Absorbed foreign commits, up to " + result.Tip.Short() + ".", Scope: SkillScope}
		if result.ExternalResult, err = p.RecordExternalEdit(ctx, externalEdit); err != nil {
			return result, err
		}
	}
	result.Event, err = p.appendEvent(ctx, func(s *state.State) (gateway.Draft, error) {
		absorption := &events.Absorption{CommitCount: len(foreignCommits.Commits), IsRejected: shouldReject}
		return gateway.Draft{Cause: s.GetLock(events.SettingsFile).LastWrite.ID, SecondParent: result.Tip, Payload: absorption}, nil
	})
	return result, err
}

// NewForeignLeakError returns the error for foreign commits that cannot be merged into the log because they contain leak.
func NewForeignLeakError(leak *gateway.Leak) error {
	cause := leak.Err()
	return fault.New(fault.Refused, "merging the foreign commits would keep them in the log permanently, and %w", cause).
		WithStep(fault.DiscardForeignCommits).WithSteps(cause.ListAllowSteps(fault.AllowMatch)...)
}

// ScanForeignCommits returns the credentials that foreignCommits would add to the log's history. The person must be an owner.
func (p *Person) ScanForeignCommits(ctx context.Context, foreignCommits *gateway.UnrecordedCommits) ([]gateway.Leak, error) {
	if err := p.RequireOwner("absorb or discard foreign commits"); err != nil {
		return nil, err
	}
	return p.Gateway.ScanHistory(ctx, foreignCommits.Tip().String(), "--not", p.Gateway.State().Head().Commit.String())
}

// DecidePendingCommits accepts or rejects every foreign commit that is undecided or awaits an owner. The configuration in an
// undecided commit is not accepted, because its author is unknown.
func (p *Person) DecidePendingCommits(ctx context.Context, shouldReject bool) (results []AbsorbResult, _ error) {
	for _, row := range p.Gateway.State().ListPendingForeignCommits() {
		scope := SkillScope
		if row.AwaitsOwner {
			scope = ConfigurationScope
		}
		result, err := p.DecideCommit(ctx, row.Commit, scope, shouldReject)
		if err != nil {
			return results, err
		}
		results = append(results, result)
	}
	return results, nil
}

// DecideCommit records the changes of a foreign commit within scope as the owner's, or rejects them. If the forge reported that
// the commit was pushed together with others, it decides all of them.
func (p *Person) DecideCommit(ctx context.Context, commit events.Hash, scope EditScope, shouldReject bool) (result AbsorbResult, err error) {
	if err := p.RequireOwner("accept or reject foreign commits"); err != nil {
		return result, err
	}
	decision, cause, err := p.readDecision(commit)
	if err != nil {
		return result, err
	}
	externalEdit, err := ReadExternalEdit(p.Gateway, decision)
	if err != nil {
		return result, err
	}
	if author := cmp.Or(decision.Person, decision.PullAuthor, decision.Pusher); author != "" {
		externalEdit.Summary = "From " + author + ": " + externalEdit.Summary
	}
	if decision.Person != "" {
		// Skip the files that were not held, because the log may have revised or undone those changes since.
		externalEdit.IsRecorded = func(path string) bool {
			isListed := slices.ContainsFunc(decision.HeldFiles, func(file events.HeldFile) bool { return file.Path == path })
			return !isListed && (len(decision.HeldFiles) < maxHeldFiles || !events.IsConfig(path))
		}
	}
	newDecision := &events.ForeignDecision{Commits: decision.Commits, PullNumber: decision.PullNumber}
	if result.Tip, externalEdit.Scope = decision.Tip(), scope; !shouldReject {
		if result.ExternalResult, err = p.RecordExternalEdit(ctx, externalEdit); err != nil {
			return result, err
		}
		newDecision.Person, newDecision.HeldFiles = cmp.Or(decision.Person, p.Name), result.ListReportedFiles()
	}
	if p.Gateway.State().Council().Format < events.MinFormat(newDecision) {
		return result, nil
	}
	result.Event, err = p.appendEvent(ctx, func(*state.State) (gateway.Draft, error) {
		return gateway.Draft{Cause: cause, Payload: newDecision}, nil
	})
	return result, err
}

// readDecision returns the newest decision that lists commit, or a decision with only commit if there is none, and the event
// that a further decision follows from.
func (p *Person) readDecision(commit events.Hash) (_ *events.ForeignDecision, cause events.ID, _ error) {
	s := p.Gateway.State()
	row, _ := s.GetForeignCommit(commit)
	if !row.IsDecided {
		return &events.ForeignDecision{Commits: []events.Hash{commit}}, cmp.Or(row.Event.ID, s.Head().ID), nil
	}
	eventRow, _ := s.GetEvent(row.Event.ID)
	entry, _, err := p.Gateway.ReadEntry(eventRow.Commit)
	if err != nil {
		return nil, cause, err
	}
	return entry.Payload.(*events.ForeignDecision), entry.ID, nil
}

// ListReportedFiles returns the held files that a foreign.decided event lists.
func (r *ExternalResult) ListReportedFiles() []events.HeldFile {
	return slices.Clone(r.HeldFiles[:min(len(r.HeldFiles), maxHeldFiles)])
}

// ReadExternalEdit returns the edit that the commits of decision make to artifacts. Its summary is the last commit's subject.
func ReadExternalEdit(g *gateway.Gateway, decision *events.ForeignDecision) (*ExternalEdit, error) {
	firstCommit, err := objects.ReadCommit(g.Repo.Objects, decision.Commits[0])
	if err != nil {
		return nil, err
	}
	lastCommit, err := objects.ReadCommit(g.Repo.Objects, decision.Tip())
	if err != nil {
		return nil, err
	}
	subject, _, _ := strings.Cut(string(lastCommit.Message), "\n")
	return &ExternalEdit{Base: firstCommit.Parent(), Tip: decision.Tip(), Summary: strings.ToValidUTF8(subject, "")}, nil
}

// ApplyCommit records the artifact changes of one of the person's commits on a review's branch as the person's edit. If it holds
// any file, it returns the events of the other files, and an error that gives the reasons.
func (p *Person) ApplyCommit(ctx context.Context, hash events.Hash) ([]events.Event, error) {
	externalEdit, err := ReadExternalEdit(p.Gateway, &events.ForeignDecision{Commits: []events.Hash{hash}})
	if err != nil {
		return nil, err
	}
	result, err := p.RecordExternalEdit(ctx, externalEdit)
	if err != nil || len(result.HeldFiles) == 0 {
		return result.Events, err
	}
	reasons := (&events.ForeignDecision{HeldFiles: result.ListReportedFiles()}).FormatDescription()
	return result.Events, fault.New(fault.Refused, "%s", strings.TrimSuffix(reasons, "."))
}

// ApproveArtifacts approves the artifacts as of eventID, which allows a gate that requires review to close. reviewNumber is the
// review whose merge is the approval, or zero.
func (p *Person) ApproveArtifacts(ctx context.Context, eventID events.ID, reviewNumber int) (*events.Event, error) {
	return p.appendEvent(ctx, func(*state.State) (gateway.Draft, error) {
		return gateway.Draft{Cause: eventID, Payload: &events.Approval{Review: reviewNumber}}, nil
	})
}
