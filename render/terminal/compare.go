package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"spiral/events"
	"spiral/events/query"
)

// maxDifferences limits the listed differences of one kind, unless showAll is set.
const maxDifferences = 8

// PrintComparison prints the event at which two timelines diverge, their totals side by side, and their differences.
func (p *Printer) PrintComparison(c *query.Comparison, showAll bool) {
	if c.ForkPoint != nil {
		p.PrintLine(Bold, "They part after:")
		p.PrintEvent(c.ForkPoint)
		p.PrintBlankLine()
	}
	var rows [][]cell
	addRow := func(name string, format func(*query.Side) string) {
		rows = append(rows, []cell{{name, Faint}, {format(&c.A), Plain}, {format(&c.B), Plain}})
	}
	addRow("gate", func(side *query.Side) string {
		if side.Done {
			return "done"
		}
		return side.Gate
	})
	addRow("events", func(side *query.Side) string { return formatInt(side.Events) })
	addRow("artifacts written", func(side *query.Side) string { return strconv.Itoa(side.Artifacts) })
	addRow("FLAGs", func(side *query.Side) string { return strconv.Itoa(side.Flags) })
	addRow("calls", func(side *query.Side) string { return formatInt(side.Spent.Calls) })
	addRow("tokens in", func(side *query.Side) string { return formatInt(side.Spent.Cost.In) })
	addRow("tokens out", func(side *query.Side) string { return formatInt(side.Spent.Cost.Out) })
	addRow("cost", func(side *query.Side) string { return FormatSpent(side.Spent) })
	p.printTable([]string{"", c.A.Name, c.B.Name}, 1, rows)
	p.PrintBlankLine()
	if len(c.Differences) == 0 {
		p.PrintLine(Green, "No decision or artifact differs.")
	}
	for _, kind := range []query.DifferenceKind{query.AnswerDiffers, query.RulingDiffers, query.ConfigDiffers, query.ArtifactDiffers, query.AssetDiffers} {
		p.printDifferences(c, kind, showAll)
	}
}

func (p *Printer) printDifferences(c *query.Comparison, kind query.DifferenceKind, showAll bool) {
	differences := slices.DeleteFunc(slices.Clone(c.Differences), func(d query.Difference) bool { return d.Kind != kind })
	if len(differences) == 0 {
		return
	}
	p.PrintLine(Bold, "Differing in %s", events.FormatCount(len(differences), string(kind)))
	for i, difference := range differences {
		if i == maxDifferences && !showAll {
			p.PrintLine(Faint, "  and %d more; --all lists them", len(differences)-i)
			break
		}
		subject := events.TruncateLine(difference.Subject, maxTextLength/2)
		switch {
		case kind == query.AnswerDiffers || kind == query.RulingDiffers:
			p.printParagraph(" ", Plain, subject)
			p.printParagraph("    "+c.A.Name+":", Cyan, events.TruncateLine(cmp.Or(difference.A, "(never came up)"), maxTextLength/2))
			p.printParagraph("    "+c.B.Name+":", Cyan, events.TruncateLine(cmp.Or(difference.B, "(never came up)"), maxTextLength/2))
		case difference.A == "":
			p.PrintLine(Plain, "  %s (only %s)", subject, c.B.Name)
		case difference.B == "":
			p.PrintLine(Plain, "  %s (only %s)", subject, c.A.Name)
		default:
			p.PrintLine(Plain, "  %s", subject)
		}
	}
	p.PrintBlankLine()
}

// PrintReplay prints each wake whose replay differs from the recording, and the totals.
func (p *Printer) PrintReplay(report *query.Replay, showDiffs bool) {
	var addedFlagCount, removedFlagCount, proposalCount int
	for _, wake := range report.Differences {
		addedFlagCount, removedFlagCount, proposalCount = addedFlagCount+len(wake.AddedFlags), removedFlagCount+len(wake.RemovedFlags), proposalCount+len(wake.Proposals)
		p.writeLine(p.applyStyle(Faint, wake.Wake.Short()+" "), p.applyStyle(Bold, string(wake.Task)))
		for _, flag := range wake.AddedFlags {
			p.printHangingIndent("  + FLAG", Green, Plain, fmt.Sprintf("%s (%s): %s", flag.Target, flag.Severity, events.TruncateLine(flag.Reason, maxTextLength)))
		}
		for _, flag := range wake.RemovedFlags {
			p.printHangingIndent("  - FLAG", Red, Plain, fmt.Sprintf("%s (%s): %s", flag.Target, flag.Severity, events.TruncateLine(flag.Reason, maxTextLength)))
		}
		for _, proposal := range wake.Proposals {
			if p.PrintLine(Plain, "  ~ %s", proposal.Path); showDiffs {
				p.printDiff(proposal.Diff)
			}
		}
		p.printHangingIndent("  failed:", Red, Plain, events.TruncateLine(wake.Problem, maxTextLength))
	}
	if len(report.Differences) > 0 {
		p.PrintBlankLine()
		p.PrintLine(Bold, "Replayed %s: %s gained, %d lost, %s changed.", events.FormatCount(report.Wakes, "wake"), events.FormatCount(addedFlagCount, "FLAG"), removedFlagCount, events.FormatCount(proposalCount, "proposal"))
	} else {
		p.PrintLine(Green, "Replayed %s: no difference.", events.FormatCount(report.Wakes, "wake"))
	}
	p.PrintLine(Plain, "That took %s and %s. The recorded wakes cost %s.", events.FormatCount(report.Calls, "model call"), FormatMoney(report.Cost.USD), FormatMoney(report.RecordedCost.USD))
	if report.SkippedCount > 0 {
		p.PrintLine(Faint, "Left out %s of tasks that the project no longer has.", events.FormatCount(report.SkippedCount, "wake"))
	}
}
