package terminal

import (
	"fmt"
	"strconv"

	"spiral/events"
	"spiral/events/query"
)

const maxExampleLength = 160

// PrintReport prints the defects found at least minCount times, and each critic's disagreement rate with each generator.
func (p *Printer) PrintReport(report *query.Report, minCount int) {
	p.PrintLine(Bold, "Defects")
	omittedCount := 0
	for _, defect := range report.Defects {
		if defect.Count < minCount {
			omittedCount++
			continue
		}
		p.writeLine(p.applyStyle(Yellow, fmt.Sprintf("%4d×", defect.Count)), p.applyStyle(Bold, defect.Skill), p.applyStyle(Faint, fmt.Sprintf("· found by the %s · first in %s", defect.FoundBy, defect.Events[0].Short())))
		p.printParagraph("     ", Plain, events.TruncateLine(defect.Example, maxExampleLength))
	}
	if omittedCount > 0 {
		p.PrintLine(Faint, "%s did not recur: --all lists them.", events.FormatCount(omittedCount, "defect"))
	} else if len(report.Defects) == 0 {
		p.PrintLine(Plain, "None has been found.")
	}
	var rows [][]cell
	for _, pair := range report.Critics {
		rows = append(rows, []cell{
			{pair.Department, Plain}, {pair.Generator, Plain}, {pair.Critic, Plain}, {strconv.Itoa(pair.ReviewCount), Plain},
			newCountCell(pair.DisagreementCount), {fmt.Sprintf("%.0f%%", 100*float64(pair.DisagreementCount)/float64(pair.ReviewCount)), Plain},
		})
	}
	if len(rows) > 0 {
		p.PrintBlankLine()
		p.printTable([]string{"department", "generator", "critic", "reviewed", "disagreed", "rate"}, 3, rows)
	}
}
