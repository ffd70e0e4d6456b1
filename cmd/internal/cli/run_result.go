package cli

import (
	"cmp"

	"spiral/events"
	"spiral/harness/project"
	"spiral/render/terminal"
)

// printRunResult prints the call sheet and the reason that the run stopped.
func (a *app) printRunResult(result *project.RunResult) {
	if len(result.Asks) > 0 {
		a.out.PrintBlankLine()
		a.out.PrintCallSheet(result.Asks)
		a.out.PrintBlankLine()
	}
	status := &result.Status
	costSummary := terminal.FormatCallsAndCost(status.Ledger)
	switch result.Outcome {
	case project.Done:
		a.printLine("Done: every gate has closed, after %s.", costSummary)
		if status.Guesses > 0 {
			a.printLine("`spiral calls` lists what was guessed for you.")
		}
		if status.Offers > 0 {
			a.printLine("`spiral calls` has %s that you did not ask for.", events.FormatCount(status.Offers, "idea"))
		}
		a.suggestCut(result.Timeline)
		a.printLine("Next: spiral log --why PATH, for any file, or spiral dailies")
	case project.ItemsDone:
		if result.LandableCount > 0 {
			a.printLine("%s could land, and a fork lands nothing.", events.FormatCount(result.LandableCount, "item"))
		}
		a.printLine("Done: %s landed, after %s.", events.FormatCount(result.LandedCount, "item"), costSummary)
		a.printLine(`Next: spiral work add "TITLE", or spiral log --why FILE:LINE`)
	case project.SubjectsDone:
		a.printLine("The trial of %s is done, after %s. None of it is paid for again.", result.Scope.Only, costSummary)
		a.printLine("Next: read the files; `spiral run --dry-run` estimates the rest, and `spiral run` does it")
	case project.GateClosed:
		a.printLine("Gate %s has closed. Next: spiral run", result.Scope.Until)
	case project.Detached:
		a.printLine("The workers watch %s, and continue whenever the remote has a new commit.", result.WatchID)
		a.printLine("Next: spiral sync, to see their work. `spiral run --engine temporal` follows them to the end of the watch.")
	case project.AwaitingAnswer:
		a.printLine("Waiting for you. Answer, then `spiral run`.")
		if result.MayGuess {
			a.printLine("Or let the council guess, with `spiral run --take-guesses`.")
		}
	case project.AwaitingApproval:
		a.printLine("Gate %s waits for approval. Merge its review, or read `spiral review` and run `spiral review approve`. Then `spiral run`.", status.Gate)
	case project.AwaitingMerge:
		for i := range result.SubmittedItems {
			item := &result.SubmittedItems[i]
			a.printLine("%s waits for you: %s", item.Name, cmp.Or(item.PullRequestURL, "the branch "+item.Branch))
		}
		a.printLine("Merge or comment, then `spiral run`. So far: %s.", costSummary)
	}
}

// printEstimate prints the result of `run --dry-run`.
func (a *app) printEstimate(p *project.Project, isEconomy bool) error {
	estimate, err := p.Estimate(isEconomy)
	switch {
	case err != nil:
		return err
	case estimate.HasCalls():
		a.out.PrintForecast(&estimate.Forecast)
	case estimate.MayRenderLater:
		a.printLine("No work is left for a language model that charges.")
	default:
		a.printLine("Finishing costs nothing: no work is left for a model that charges.")
	}
	a.printJSON(estimate.Forecast)
	a.printRenderPricingNotice(&estimate)
	a.printLine("Nothing was called or recorded. Next: spiral run")
	return nil
}

// printFirstCost prints the estimate before a project's first paid call.
func (a *app) printFirstCost(estimate *project.CostEstimate) {
	if estimate.HasCalls() {
		a.out.PrintForecastSummary(&estimate.Forecast)
		a.out.PrintBlankLine()
	}
	a.printRenderPricingNotice(estimate)
}

func (a *app) printRenderPricingNotice(estimate *project.CostEstimate) {
	if len(estimate.Media.Kinds) == 0 && estimate.MayRenderLater {
		a.printLine("Paid renders are priced once the artifacts that require them are written, and before any is bought.")
	}
}
