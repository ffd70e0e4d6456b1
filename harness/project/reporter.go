package project

import (
	"errors"
	"syscall"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/table"
	"spiral/gateway/codebase"
	"spiral/gateway/review"
	"spiral/store/consent"
	"spiral/store/disk"
	"spiral/store/keys"
)

// Reporter is the user interface of a Project. Its methods may be called from several goroutines at once.
type Reporter interface {
	// Warn reports an error that does not end the operation.
	Warn(err error)
	// Notify reports progress. A Reporter ignores the types of Notice that it does not display.
	Notify(notice Notice)
	// IsInteractive reports whether a user can answer a prompt, including one from git.
	IsInteractive() bool
	// Confirm asks the user to approve the operation in request. It returns false if no user can answer.
	Confirm(request Notice) bool
}

// Notice is a typed progress report, which each Reporter formats for its own users.
type Notice interface{ isNotice() }

// CommitsRecorded reports the events that were made from the person's plain git commits.
type CommitsRecorded struct {
	Project *Project
	Events  []events.Event
}

// ReviewEventRecorded reports an event that was made from a comment, an approval or a merge on the forge.
type ReviewEventRecorded struct{ Event events.Event }

// ReviewActionSkipped reports a comment, a commit or a merge on the forge that was not recorded.
type ReviewActionSkipped struct{ review.SkippedAction }

// ReviewSubmitted reports that a run opened or updated the review.
type ReviewSubmitted struct{ review.SubmitResult }

// RunProgress reports one step of a run.
type RunProgress struct {
	// Events are the newly appended events, except reservations and settlements.
	Events       []events.Event
	RunningTasks []events.TaskID
	DueCount     int
}

// VerificationProgress reports that the build and tests of a work item are running.
type VerificationProgress struct{ codebase.Progress }

func (VerificationProgress) isNotice() {}

// WorkStopped reports that no task is running any more, because the run is ending or its watch is idle.
type WorkStopped struct{}

// WatchIdle reports that a watch is waiting for commits. It is sent after the RunResult that gives the reason.
type WatchIdle struct{}

// RendersEstimated reports the estimated cost of the paid renders that a run is about to start.
type RendersEstimated struct {
	Estimate events.Subtotal
	// RemainingBudget is the unspent part of the project's cap.
	RemainingBudget events.USD
}

// GrantsRequested asks the user to confirm the consents that a project requires.
type GrantsRequested struct{ Grants []consent.Grant }

// GrantsAdded reports the consents that were stored in File.
type GrantsAdded struct {
	Grants []consent.Grant
	File   string
	// OmitsUnconfined is set if a missing consent to run without a sandbox was not offered.
	OmitsUnconfined bool
}

func (CommitsRecorded) isNotice()     {}
func (ReviewEventRecorded) isNotice() {}
func (ReviewActionSkipped) isNotice() {}
func (ReviewSubmitted) isNotice()     {}
func (CostEstimate) isNotice()        {}
func (RunProgress) isNotice()         {}
func (WorkStopped) isNotice()         {}
func (*RunResult) isNotice()          {}
func (WatchIdle) isNotice()           {}
func (RendersEstimated) isNotice()    {}
func (GrantsRequested) isNotice()     {}
func (GrantsAdded) isNotice()         {}

// WarningFunc is a Reporter that receives only warnings. It discards notices and declines every confirmation.
type WarningFunc func(err error)

func (f WarningFunc) Warn(err error)    { f(err) }
func (WarningFunc) Notify(Notice)       {}
func (WarningFunc) IsInteractive() bool { return false }
func (WarningFunc) Confirm(Notice) bool { return false }

func (e *Environment) selectReporter() Reporter {
	if e.Reporter == nil {
		return WarningFunc(func(error) {})
	}
	return e.Reporter
}

// warn reports err as a warning, unless it is nil.
func (e *Environment) warn(err error) {
	if err != nil {
		e.selectReporter().Warn(err)
	}
}

func (e *Environment) notify(notice Notice) { e.selectReporter().Notify(notice) }

// Warn reports err as a warning, for an extension that acts on the project.
func (p *Project) Warn(err error) { p.env.warn(err) }

// FindRemedy is like fault.FindRemedy, but defaults to a hint for disk failures. These include an index that is still corrupt
// after WithProject rebuilt it, which implies a failed write.
func FindRemedy(err error) fault.Remedy {
	remedy := fault.FindRemedy(err)
	if remedy.IsZero() && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EIO) || errors.Is(err, table.ErrCorrupt)) {
		remedy.Hint = disk.WriteFailureHint
	}
	return remedy
}

// RedactCredentials redacts every credential pattern in an error message, which may quote user input.
func RedactCredentials(message string) string { return new(keys.Secrets).Redact(message) }
