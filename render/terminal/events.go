package terminal

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/query"
)

const (
	maxTextLength = 500
	// detailIndent aligns the lines below an event's id.
	detailIndent = "         "
)

func eventStyle(t events.Type) Style {
	switch t {
	case events.FlagRaised, events.AskOpened, events.GuessTaken, events.OfferMade, events.ItemEscalated:
		return Yellow
	case events.ToolDenied:
		return Red
	case events.RulingIssued:
		return Cyan
	case events.GateOpened, events.GateClosed, events.ItemLanded, events.ItemSubmitted:
		return Green
	}
	if t.IsBookkeeping() {
		return Faint
	}
	return Plain
}

// PrintEvent prints an event's headline, with its reason on the following lines.
func (p *Printer) PrintEvent(event *query.Event) {
	indent := strings.Repeat("  ", max(event.Depth-1, 0))
	actor, suffix := event.Actor.Name, event.Time.Local().Format(time.DateTime)
	if event.Actor.IsPerson {
		actor += " (a person)"
	}
	if event.Actor.Via != "" {
		suffix = "relayed from the forge · " + suffix
	}
	if event.Version > 0 {
		suffix = fmt.Sprintf("v%d · %s", event.Version, suffix)
	}
	p.writeLine(p.applyStyle(Faint, indent+event.ID.Short()+" "), p.applyStyle(Bold, actor+":"), p.applyStyle(eventStyle(event.Type), events.TruncateLine(event.Headline, maxTextLength)), p.applyStyle(Faint, "· "+suffix))
	text := event.Payload.FormatDescription()
	if event.Question != "" {
		text = event.Question + " → " + text
	}
	if event.WithdrawnNote != "" {
		p.printParagraph(indent+detailIndent, Plain, "“"+events.TruncateLine(event.WithdrawnNote, maxTextLength)+"”")
	}
	p.printParagraph(indent+detailIndent, Plain, events.TruncateLine(text, maxTextLength))
	p.printQuotes(indent+detailIndent, event.ListQuotes())
}

// PrintEventDetail prints an event's fields and changes, and each request with its response. Of a batched call, it prints only
// the part of the event's task unless showWholeCall is set.
func (p *Printer) PrintEventDetail(detail *query.Detail, showWholeCall bool) {
	p.writeLine(p.applyStyle(Bold, detail.Actor.Name+":"), p.applyStyle(eventStyle(detail.Type), events.TruncateLine(detail.Headline, maxTextLength)))
	p.PrintBlankLine()
	p.printEventFields(&detail.Event)
	if review := detail.Review; review != nil {
		p.printParagraph("review  ", Plain, strings.TrimSpace(fmt.Sprintf("%s. %s", review.Describe(), strings.Join(review.Reasons, " "))))
	}
	if verdict, isVerdict := detail.Payload.(*events.AssetVerdict); isVerdict {
		p.printParagraph("checks  ", Plain, joinNames(verdict.Checks))
		for _, reference := range verdict.Compared {
			p.printParagraph("compared", Plain, fmt.Sprintf("%s (%.8s)", events.TruncateLine(reference.Label, maxTextLength), reference.SHA256))
		}
	}
	for _, order := range detail.Orders {
		p.printParagraph("order   ", Plain, fmt.Sprintf("%s: %s (%s)", order.Path, order.Change, order.Event.Short()))
	}
	if wakes := detail.ListWakes(); len(wakes) > 1 {
		for _, wake := range wakes {
			p.printParagraph("wake    ", Plain, fmt.Sprintf("%s: %s, round %d, cause %s", wake.Task, wake.Outcome, wake.Round, wake.Cause.Short()))
		}
	}
	for _, change := range detail.Changes {
		p.PrintBlankLine()
		p.printDiff(change.Diff)
	}
	p.printCommandDetail(detail)
	if detail.IsFromCode {
		p.PrintBlankLine()
		p.PrintLine(Plain, "Code produced this event. No model was called, so it has no bundle.")
	}
	for i := range detail.Calls {
		p.PrintBlankLine()
		p.printCall(&detail.Calls[i], detail.ID, showWholeCall)
	}
}

func (p *Printer) printCall(call *query.Call, event events.ID, showWholeCall bool) {
	p.PrintLine(Bold, "Bundle of the %s, for %s (%s)", call.Request.Role, call.Request.Model, call.Reservation.Short())
	prompt, answer := call.Bundle, call.Answer
	if len(call.Tasks) > 0 {
		p.printParagraph("shared by", Plain, fmt.Sprintf("%s: %s", events.FormatCount(len(call.Tasks), "task"), joinNames(call.Tasks)))
	}
	if call.View != nil && !showWholeCall {
		prompt, answer = call.View.Bundle, call.View.Answer
		p.PrintLine(Faint, "This is the part of task %d, %s. For the exact prompt and the whole answer: spiral show %s --whole-call", call.View.Number, call.View.Task, event.Short())
	}
	p.PrintLine(Plain, "%s", prompt)
	if answer != "" {
		p.PrintLine(Bold, "Answer")
		p.PrintLine(Plain, "%s", answer)
	}
	if call.Problem != "" {
		p.PrintLine(Red, "Not used: %s", call.Problem)
	}
}

func (p *Printer) printEventFields(event *query.Event) {
	printField := func(name, value string) { p.printParagraph(fmt.Sprintf("%-8s", name), Plain, value) }
	printField("event", event.ID.String())
	printField("type", string(event.Type))
	printField("commit", event.Commit.String())
	printField("time", event.Time.Local().Format(time.DateTime))
	if event.CausedBy != nil {
		printField("cause", event.CausedBy.String())
	}
	printField("actor", strings.Join(strings.Fields(fmt.Sprintln(event.Actor.Name, event.Actor.Role, event.Actor.Model, event.Actor.Skill)), " · "))
	if event.Gate != "" {
		printField("gate", fmt.Sprintf("%s, round %d", event.Gate, event.Round))
	}
	printField("target", event.Target)
	if event.Against.Path != "" {
		printField("against", event.Against.Path+"@"+event.Against.Blob.Short())
	}
	if event.ReservedCost != nil {
		printField("reserved", event.ReservedCost.String())
	} else if event.Type == events.BudgetSpent {
		printField("cost", event.Cost.String())
	}
	printField("question", event.Question)
	printField("note", event.WithdrawnNote)
	printField("says", event.Payload.FormatDescription())
	p.printQuotes("quote   ", event.ListQuotes())
	payload, _ := json.Marshal(event.Payload) // Marshal cannot fail, because the payload was decoded from JSON.
	p.printParagraph("payload ", Faint, events.TruncateLine(string(payload), 4*maxTextLength))
}

var styleByDiffPrefix = map[byte]Style{'+': Green, '-': Red, '@': Cyan}

func (p *Printer) printDiff(text string) {
	for line := range strings.Lines(text) {
		style := styleByDiffPrefix[line[0]]
		if strings.HasPrefix(line, "+++") || strings.HasPrefix(line, "---") {
			style = Bold
		}
		p.writeLine(p.applyStyle(style, strings.TrimRight(line, "\r\n")))
	}
}
