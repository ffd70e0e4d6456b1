package terminal

import (
	"cmp"
	"strings"

	"spiral/events"
	"spiral/events/query"
)

// PrintNotes prints the standing notes, each with the council's response.
func (p *Printer) PrintNotes(notes []query.Note) {
	if len(notes) == 0 {
		p.PrintLine(Plain, `No note stands. To leave one: spiral note "TEXT"`)
		return
	}
	for i := range notes {
		note := &notes[i]
		p.writeLine(p.applyStyle(Yellow, "NOTE "+note.ID.Short()+" "), p.applyStyle(Faint, "from "+note.By+" · on "+cmp.Or(note.Target, "the whole project")+" · "+string(note.Status)))
		p.printParagraph(" ", Bold, note.Text)
		p.printParagraph("  status  ", Plain, note.Status.Describe())
		p.printParagraph("  quote   ", Plain, events.TruncateLine(note.Quote, maxTextLength))
		p.printParagraph("  ruling  ", Plain, events.TruncateLine(note.Ruling, maxTextLength))
		var orderedPaths []string
		for _, order := range note.Orders {
			orderedPaths = append(orderedPaths, order.Path)
		}
		p.printParagraph("  ordered ", Plain, strings.Join(orderedPaths, ", "))
		p.printParagraph("  revised ", Plain, strings.Join(note.RevisedPaths, ", "))
		p.PrintBlankLine()
	}
	p.PrintLine(Plain, "To withdraw one: spiral notes withdraw NOTE")
}

// printUnroutedNote reports that the Director ordered no revision for the note id.
func (p *Printer) printUnroutedNote(id events.ID, text string) {
	p.PrintLine(Yellow, "Note %s was routed to no artifact: %s", id.Short(), events.TruncateLine(text, maxTextLength/2))
	p.PrintLine(Plain, "Later work follows it. To change a file now, run `spiral note PATH TEXT`; to withdraw it, `spiral notes withdraw %s`.", id.Short())
}

// printQuotes prints each passage of a contradiction after label.
func (p *Printer) printQuotes(label string, quotes []events.File) {
	for _, quote := range quotes {
		p.printParagraph(label, Plain, strings.TrimPrefix(quote.Path+": “", ": ")+events.TruncateLine(quote.Text, maxTextLength)+"”")
	}
}
