package terminal

import (
	"fmt"

	"spiral/events/query"
)

// PrintExplanation prints the summary, the grounds and the chain of causes.
func (p *Printer) PrintExplanation(explanation *query.Explanation) {
	for _, line := range wrapLine(explanation.Summary, p.Width) {
		p.writeLine(p.applyStyle(Bold, line))
	}
	if len(explanation.Grounds) > 0 {
		p.PrintBlankLine()
		p.PrintLine(Faint, "It rests on, the most relevant first:")
	}
	for _, ground := range explanation.Grounds {
		statement := ground.Statement
		if ground.Fork != "" {
			statement += " (on " + ground.Fork + ")"
		}
		label := fmt.Sprintf("%s  %-10s", ground.Event.Short(), ground.Kind)
		p.printParagraph(label, Plain, statement)
		p.printParagraph(fmt.Sprintf("%*s", len(label), "through"), Faint, ground.FormatRoute())
	}
	if explanation.IsTruncated {
		p.PrintLine(Yellow, "Only the nearest inputs were searched. Add --all to search every one.")
	}
	for i := range explanation.Chain {
		switch event := &explanation.Chain[i]; {
		case i == 0:
			p.PrintBlankLine()
			p.PrintLine(Faint, "How it came about:")
		case explanation.Chain[i-1].CausedBy != nil && *explanation.Chain[i-1].CausedBy == event.ID:
			p.PrintLine(Faint, "   ↓ because")
		default:
			p.PrintLine(Faint, "   + and")
		}
		p.PrintEvent(&explanation.Chain[i])
	}
}
