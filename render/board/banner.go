package board

import (
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/state"
	"spiral/gateway/actions"
	"spiral/render/terminal"
	"spiral/store"
)

// banner names the one condition that most directly prevents the work from continuing.
type banner struct {
	// ID is the element's id. Text may have code between backticks.
	ID, Heading, Text string
	Controls          []control
	IsProminent       bool
	// OffersStart is true if starting a runner on this machine can help.
	OffersStart bool
}

// buildBanner returns nil if nothing blocks the work.
func (v *pageContext) buildBanner(layout *pageLayout) (*banner, error) {
	links, isServed := v.links.(serverURLs)
	switch {
	case !isServed || layout.IsIdle():
		return nil, nil
	case layout.Alive:
		return v.buildRunProblemBanner(links), nil
	case layout.Jobs.Runner().Busy:
		return nil, nil
	case layout.RemoteRunner != "":
		b := &banner{ID: "no-runner", Heading: "No runner is alive here.", Text: "The council is being run by " + layout.RemoteRunner + "."}
		if b.Controls = []control{links.buildControl(syncButton, "")}; layout.CanRun {
			b.Controls = append(b.Controls, links.buildControl(takeOverButton, ""))
		}
		return b, nil
	}
	if b, err := v.buildUnfundedBanner(links); b != nil || err != nil {
		return b, err
	}
	b := &banner{ID: "no-runner", IsProminent: true, OffersStart: layout.CanRun}
	if layout.HasRunnerFailed {
		failure := layout.Jobs.Runner().Failure
		b.Heading, b.Text, b.Controls = "The runner stopped.", failure.Message+" "+failure.Next, links.buildControls(failure.remedy, false)
	} else {
		v.describeIdleBlocker(b, layout, links)
	}
	if budget := v.formatRemainingBudget(); budget != "" && b.OffersStart && !v.hasOpenCapAsk() {
		b.Text += " The council can spend up to " + budget + " more before it asks you."
	}
	return b, nil
}

func (v *pageContext) buildRunProblemBanner(links serverURLs) *banner {
	local := &v.snapshot.local
	if local.Run.Problem == "" {
		return nil
	}
	problem, canRetry := describeProblem(local.Run.Problem, local.Run.Remedy), local.Jobs.Runner().Busy
	b := &banner{ID: "run-problem", Heading: "The council is held up.", Text: problem.Message + " " + problem.Next, IsProminent: true}
	b.Controls = links.buildControls(problem.remedy, canRetry)
	if len(b.Controls) < len(links.buildControls(problem.remedy, true)) {
		b.Text += " To try again, restart the runner in its terminal."
	}
	if askCount := v.status.Convergence.Asks; askCount > 0 {
		b.Controls = append(b.Controls, links.buildControl(button{label: "Answer " + events.FormatCount(askCount, "question"), surface: callSheetSurface}, ""))
	}
	return b
}

// buildUnfundedBanner returns nil unless the timeline is a fork whose allowance main no longer funds.
func (v *pageContext) buildUnfundedBanner(links serverURLs) (*banner, error) {
	if v.State.GetFork().Allowance == (state.Usage{}) {
		return nil, nil
	}
	main, err := v.session.openOtherTimeline(store.Main)
	if err != nil {
		return nil, err
	}
	remedy := fault.FindRemedy(actions.RequireFunding(main.State(), v.State))
	if remedy.IsZero() {
		return nil, nil
	}
	return &banner{
		ID: "unfunded", Heading: "This fork has no allowance.", Text: "It was closed or brought into main, so its council cannot run.",
		Controls: append(links.buildControls(remedy, false), links.buildControl(newTimelineButton("Go to main", overviewSurface), store.Main)),
	}, nil
}

// describeIdleBlocker sets the heading, text and controls of b for a timeline that has no runner.
func (v *pageContext) describeIdleBlocker(b *banner, layout *pageLayout, links serverURLs) {
	convergence := v.status.Convergence
	runnerText := "Nothing moves until one starts" + chooseString(layout.CanRun, ".", ", on the machine that has the departments’ keys.")
	b.Text = "No runner is alive either" + chooseString(layout.CanRun, ".", ", and this machine lacks the departments’ keys.")
	switch {
	case convergence.Asks > 0:
		b.Heading = chooseString(v.hasOpenCapAsk(), "A spending cap holds the work.", "The work waits for your answer to "+events.FormatCount(convergence.Asks, "question")+".")
		if v.address.Surface != callSheetSurface {
			b.Controls = []control{links.buildControl(callSheetButton, "")}
		}
	case convergence.NeedsApproval && convergence.IsReadyForReview():
		b.Heading = "The work waits for its review to be approved."
		if layout.Shared {
			b.Controls = []control{links.buildControl(syncButton, "")}
		}
	case convergence.SubmittedItemCount > 0 && convergence.DueTaskCount == 0:
		b.Heading = "The work waits for " + events.FormatCount(convergence.SubmittedItemCount, "item") + " to be merged."
	case len(convergence.MissingPaths) > 0 && convergence.DueTaskCount+convergence.Flags == 0 && v.State.GetGate(v.status.Gate).IsOpened():
		remedy := v.FindRequirementRemedy()
		b.Heading, b.Controls = "A required file is missing.", links.buildControls(remedy, false)
		b.Text = "The gate needs " + formatMissingPaths(convergence.MissingPaths) + ". " + describeRemedy(remedy)
	default:
		b.Heading, b.Text = "No runner is alive.", runnerText
	}
}

func formatMissingPaths(paths []string) string { return strings.Join(paths[:min(len(paths), 3)], ", ") }

func (v *pageContext) hasOpenCapAsk() bool {
	for ask := range v.State.ListOpenAsks() {
		if ask.Body.Kind == events.OverBudget {
			return true
		}
	}
	return false
}

// formatRemainingBudget returns the amount that a run may still spend, or "" if its models cost nothing.
func (v *pageContext) formatRemainingBudget() string {
	if !v.session.project().HasPaidModels(v.State.Council()) {
		return ""
	}
	budget := v.State.GetAllowance(events.ProjectScope)
	return terminal.FormatMoney(events.USD(max(budget.Cap-budget.UsedAmount, 0)))
}
