package terminal

import (
	"fmt"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
)

// maxRouteChanges limits the route changes that PrintRerouting prints, to fit one screen. JSON output is not limited.
const maxRouteChanges = 20

// PrintRerouting prints the route changes under a candidate policy, and the per-route totals of both policies.
func (p *Printer) PrintRerouting(result *query.Rerouting, itemNoun, candidateName string) {
	if result.ReplayedCount == 0 {
		p.PrintLine(Plain, "There is no %s to replay.", itemNoun)
		return
	}
	var rows [][]cell
	for _, change := range result.Changes[:min(len(result.Changes), maxRouteChanges)] {
		var stepChanges []string
		for _, step := range change.AddedSteps {
			stepChanges = append(stepChanges, "+"+string(step))
		}
		for _, step := range change.DroppedSteps {
			stepChanges = append(stepChanges, "-"+string(step))
		}
		stepsCell := cell{strings.Join(stepChanges, " "), Plain}
		if change.DroppedStepFailed {
			stepsCell = cell{stepsCell.text + " (which caught a fault)", Red}
		}
		rows = append(rows, []cell{{change.Name, Bold}, {routing.FormatScore(change.Risk), Plain}, {change.Route + " → " + change.CandidateRoute, Plain}, stepsCell})
	}
	p.PrintLine(Bold, "Under %s, %d of %s would take other steps.", candidateName, len(result.Changes), events.FormatCount(result.ReplayedCount, itemNoun))
	if len(rows) > 0 {
		p.PrintBlankLine()
		p.printTable([]string{itemNoun, "risk", "route", "steps"}, 4, rows)
	}
	if omittedCount := len(result.Changes) - len(rows); omittedCount > 0 {
		p.PrintLine(Faint, "and %d more, which --json lists", omittedCount)
	}
	p.PrintBlankLine()
	rows = append(buildPolicyRows("in force", &result.ActualTotals), buildPolicyRows("candidate", &result.CandidateTotals)...)
	p.printTable([]string{"policy", "route", itemNoun + "s", "model steps", "fix cycles", "cost"}, 2, rows)
	p.PrintLine(Faint, "A step that was not taken counts once, at its average cost in this project. Fix cycles are those that items had; a commit has none.")
}

func buildPolicyRows(name string, totals *query.PolicyTotals) (rows [][]cell) {
	formatTotals := func(policy, route string, style Style, r *query.RouteTotals) []cell {
		cost := "-"
		if r.Cost != (events.Cost{}) {
			cost = formatCost(r.Cost)
		}
		return newRow(style, policy, route, strconv.Itoa(r.Items), strconv.Itoa(r.ModelStepCount), strconv.Itoa(r.FixCycles), cost)
	}
	rows = append(rows, formatTotals(name, "all", Bold, &totals.RouteTotals))
	for i := range totals.Routes {
		rows = append(rows, formatTotals("", totals.Routes[i].Name, Plain, &totals.Routes[i]))
	}
	return rows
}

// PrintRisks prints each commit's score and route, with a line for each factor.
func (p *Printer) PrintRisks(commits []query.ScoredCommit) {
	if len(commits) == 0 {
		p.PrintLine(Faint, "The range holds no commits.")
	}
	for i, c := range commits {
		if i > 0 {
			p.PrintBlankLine()
		}
		p.writeLine(p.applyStyle(Yellow, c.Commit.Short()), p.applyStyle(Plain, events.TruncateLine(c.Subject, maxTextLength)))
		p.printDecision(&c.Decision)
	}
}

func (p *Printer) printDecision(d *routing.Decision) {
	p.PrintLine(Bold, "  risk %s, %s route: %s", routing.FormatScore(d.Score), d.RouteName, routing.FormatSteps(d.Route))
	for _, factor := range d.Factors {
		if factor.Floor > 0 {
			factor.Reason += fmt.Sprintf(" (so at least %.2f)", factor.Floor)
		}
		p.printParagraph(fmt.Sprintf("  %-12s %+.2f ", strings.ReplaceAll(factor.Name, "_", " "), factor.Points), Plain, factor.Reason)
	}
}
