package cli

import (
	"strings"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/terminal"
)

// terminalReporter prints a project's warnings and notices to the invocation's streams.
type terminalReporter struct{ *app }

func (r terminalReporter) Warn(err error)      { r.printWarning(err) }
func (r terminalReporter) IsInteractive() bool { return r.isInteractive() }

func (r terminalReporter) Notify(notice project.Notice) {
	if update, ok := notice.(project.RunProgress); ok {
		r.printProgress(update)
		return
	}
	if update, ok := notice.(project.CommandProgress); ok {
		r.printCommand(update)
		return
	}
	if update, ok := notice.(project.VerificationProgress); ok {
		r.printVerification(update)
		return
	}
	r.withOutputLock(func() {
		if err := r.printNotice(notice); err != nil {
			r.printProblem(err.Error(), "")
		}
	})
}

func (a *app) printNotice(notice project.Notice) error {
	switch notice := notice.(type) {
	case project.CommitsRecorded:
		return a.printRecorded(notice.Project, "Recorded your git commit", notice.Events)
	case project.ReviewEventRecorded:
		event, origin := notice.Event, "From the review"
		if strings.HasPrefix(event.Target, events.ItemsDir) {
			origin = "From the code's repository"
		}
		a.printLine("%s, %s: %s (%s)", origin, event.Actor.Name, events.TruncateLine(event.FormatHeadline(), 200), event.ID.Short())
		return a.printEventsJSON(a.project, event)
	case project.ForeignCommitsAbsorbed:
		return a.printAbsorbed(notice)
	case project.ForgeEditDecided:
		return a.printForgeEdit(notice)
	case project.ReviewActionSkipped:
		a.printSkippedAction(notice)
	case project.ReviewSubmitted:
		a.printSubmitted(notice)
	case project.WorkStopped:
		if a.progress.PrintSummary(); a.panes != nil {
			a.panes.ShowTasks(nil)
		}
	case *project.RunResult:
		a.printRunResult(notice)
	case project.WatchIdle:
		a.printLine("Watching for commits. Ctrl-C stops.")
	case project.CostEstimate:
		a.printFirstCost(&notice)
	case project.RendersEstimated:
		a.printLine("Estimate: %s. The cap has %s left.", terminal.FormatRendersAndCost(notice.Estimate), terminal.FormatMoney(notice.RemainingBudget))
	case project.BatchAwaited:
		a.printLine("Waiting for batch %s of %s, which can take up to a day. If you interrupt the run, `spiral run` resumes it and does not pay again.", notice.BatchID, notice.Model)
	case project.StandardTierUsed:
		a.printLine("%s has no flex tier or batch API, so it runs at its standard price.", notice.Model)
	case project.GrantsAdded:
		a.printGrants(notice)
	}
	return nil
}

func (r terminalReporter) Confirm(request project.Notice) bool {
	switch request := request.(type) {
	case project.PublishRequested:
		return r.confirmPublish(request)
	case *project.ReinitReport:
		return r.confirmReinit(request)
	case project.GrantsRequested:
		return r.confirmGrants(request)
	}
	return false
}
