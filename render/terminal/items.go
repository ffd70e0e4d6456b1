package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/work"
)

// maxOutputLines is the number of trailing lines that are printed from a failed check's output.
const maxOutputLines = 30

func stateStyle(state work.State) Style {
	styleByState := map[work.State]Style{work.Escalated: Yellow, work.Submitted: Yellow, work.Landed: Green, work.Queued: Faint, work.Cancelled: Faint}
	return cmp.Or(styleByState[state], Cyan)
}

func formatCheckMark(passed bool) string {
	if passed {
		return "✓"
	}
	return "✗"
}

// Check is a step that has passed or failed.
type Check struct {
	Name   string
	Passed bool
}

// ListChecks returns the results of the repository's checks for item, followed by its verdicts.
func ListChecks(item *query.WorkItem) (checks []Check) {
	for _, evidence := range item.Evidence {
		if kind := evidence.Kind; kind == events.Checks || kind == events.RegressionProof || kind == events.BaseChecks {
			checks = append(checks, Check{string(kind), evidence.Passed})
		}
	}
	for _, verdict := range item.Verdicts {
		checks = append(checks, Check{string(verdict.Step), verdict.Verdict.Verdict == events.Pass})
	}
	return checks
}

// PrintItems prints a row for each work item.
func (p *Printer) PrintItems(items []query.WorkItem) {
	var rows [][]cell
	for i := range items {
		item, risk := &items[i], "-"
		if item.RouteName != "" {
			if risk = routing.FormatScore(item.Score); item.Version == 0 {
				risk = "~" + risk
			}
		}
		var marks []string
		for _, check := range ListChecks(item) {
			marks = append(marks, formatCheckMark(check.Passed)+check.Name)
		}
		rows = append(rows, []cell{
			{item.Name, Bold}, {string(item.State), stateStyle(item.State)}, {cmp.Or(item.RouteName, "-"), Plain}, {risk, Plain},
			newCountCell(item.FixCycles), {cmp.Or(strings.Join(marks, " "), "-"), Plain},
		})
	}
	p.printTable([]string{"item", "state", "route", "risk", "fixes", "evidence"}, 6, rows)
}

func (p *Printer) printWorkStatus(status *query.Status) {
	var counts []styledText
	openCount := 0
	for _, count := range status.Work.States {
		if counts = append(counts, p.applyStyle(stateStyle(count.State), fmt.Sprintf("%d %s ", count.Items, count.State))); !count.State.IsTerminal() {
			openCount += count.Items
		}
	}
	if len(counts) == 0 {
		p.PrintLine(Plain, `No items yet. Add one with: spiral work add "TITLE"`)
		return
	}
	if p.writeLine(counts...); openCount > 0 {
		p.PrintBlankLine()
		p.PrintItems(status.Work.Open)
	}
	if omittedCount := openCount - len(status.Work.Open); omittedCount > 0 {
		p.PrintLine(Faint, "and %d more, which `spiral work list` has", omittedCount)
	}
}

// PrintItem prints all details of a work item.
func (p *Printer) PrintItem(item *query.ItemDetail) {
	p.writeLine(p.applyStyle(Bold, events.TruncateLine(item.Title, maxTextLength)), p.applyStyle(stateStyle(item.State), "· "+string(item.State)))
	printField := func(name, value string) { p.printParagraph(fmt.Sprintf("%-9s", name), Plain, value) }
	printField("item", item.Name)
	printField("from", item.Source)
	printField("body", item.Body)
	for _, criterion := range item.Criteria {
		printField("criterion", criterion)
	}
	for _, reply := range item.Replies {
		printField("question", cmp.Or(reply.Question, "Do you approve the design?"))
		printField("answer", reply.Text)
	}
	for _, comment := range item.Comments {
		printField("comment", comment.Text)
	}
	printField("next", routing.FormatSteps(item.Next))
	printField("because", item.Reason)
	if item.Version > 0 {
		printField("change", fmt.Sprintf("version %d, commit %s on %s, after %s. %s", item.Version, item.Head.Short(), item.Base.Short(), events.FormatCount(item.FixCycles, "fix cycle"), item.Summary))
	}
	printField("branch", item.Branch)
	printField("pull", item.PullRequestURL)
	if !item.Landed.IsZero() {
		printField("landed", item.Landed.String())
	}
	printField("cost", formatCost(item.Cost))
	if item.RouteName != "" {
		p.PrintBlankLine()
		p.printDecision(&item.Decision)
	}
	if item.Shadow != nil {
		p.PrintLine(Faint, "  the shadow policy has risk %s, and its %s route: %s", routing.FormatScore(item.Shadow.Score), item.Shadow.RouteName, routing.FormatSteps(item.Shadow.Route))
	}
	p.printCommands(item)
	p.printEvidence(item)
	if item.Patch != "" {
		p.PrintBlankLine()
		p.printDiff(item.Patch)
	}
}

func formatCost(cost events.Cost) string {
	if tokens := cost.In + cost.Out; cost.USD == 0 && tokens > 0 {
		return events.FormatCount(tokens, "unpriced token")
	}
	return FormatMoney(cost.USD)
}

func (p *Printer) printCheckResult(id events.ID, passed bool, name, summary string) {
	style := Red
	if passed {
		style = Green
	}
	p.writeLine(p.applyStyle(Faint, id.Short()+" "), p.applyStyle(style, formatCheckMark(passed)+" "+name))
	p.printParagraph(detailIndent, Plain, summary)
}

func (p *Printer) printEvidence(item *query.ItemDetail) {
	evidenceNameByID := item.MapEvidenceNames()
	if len(item.Evidence) > 0 {
		p.PrintBlankLine()
	}
	for _, evidence := range item.Evidence {
		if evidence.Kind == events.CodeCitation {
			continue
		}
		p.printCheckResult(evidence.ID, evidence.Passed, evidence.Name, evidence.Summary)
		switch lines := slices.Collect(strings.Lines(evidence.Text)); {
		case !evidence.Step.IsDeterministic():
			p.printParagraph(detailIndent, Faint, evidence.Text)
		case !evidence.Passed:
			p.printParagraph(detailIndent, Faint, strings.Join(lines[max(len(lines)-maxOutputLines, 0):], ""))
		}
	}
	for _, verdict := range item.Verdicts {
		p.printCheckResult(verdict.ID, verdict.Verdict.Verdict == events.Pass, fmt.Sprintf("%s, with confidence %.2f", verdict.Step, *verdict.Confidence), verdict.Summary)
		for _, finding := range verdict.Findings {
			p.printParagraph(detailIndent+" finding", Plain, finding.Path+": "+finding.Problem)
		}
		for _, id := range verdict.Evidence {
			p.printParagraph(detailIndent+" cites  ", Plain, evidenceNameByID[id])
		}
		for _, unknown := range verdict.Unknowns {
			p.printParagraph(detailIndent+" unknown", Plain, unknown)
		}
	}
}
