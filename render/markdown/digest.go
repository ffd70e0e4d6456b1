package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/render/terminal"
	"spiral/store/forge"
)

const (
	maxWriters     = 16
	maxNotes       = 10
	shortTextLimit = 110
	longTextLimit  = 240
)

// FormatDailies formats a gate's digest for a terminal.
func FormatDailies(dailies *query.Dailies) string {
	var p pageBuilder
	stage := "so far"
	if !dailies.Closed.IsZero() {
		stage = "closed" + p.formatEventRef(dailies.Closed)
	}
	p.writeLine("## Dailies: %s, %s\n\n%s and %s; the project had spent %s.", EscapeText(dailies.Gate, shortTextLimit), stage,
		events.FormatCount(dailies.Spent.Calls, "call"), EscapeText(terminal.FormatSpent(dailies.Spent), shortTextLimit), EscapeText(terminal.FormatSpent(dailies.Total), shortTextLimit))
	if !dailies.Closed.IsZero() {
		p.writeLine("The work is as of the gate's close. The outcomes of questions and OFFERs are current.")
	}
	p.writeItems("Waiting for you", dailies.Sheet, query.AskItem, dailiesStyle)
	p.writeWork(dailies.Work)
	p.writeDisputes(dailies.Disputes, dailiesStyle)
	p.writeItems("Guessed for you", dailies.Sheet, query.GuessItem, dailiesStyle)
	p.writeItems("Offered", dailies.Sheet, query.OfferItem, dailiesStyle)
	p.writeAlternatives(dailies.Alternatives)
	return p.String()
}

// digestStyle holds the list limits and command names for one output destination.
type digestStyle struct {
	maxDisputes, maxItems int
	// The names of commands. Each accepts an event id as its first argument.
	answerCommand, tryCommand, dismissCommand, withdrawCommand string
	// moreHint tells the reader where to find the omitted disputes, and approveHint how to approve a review.
	moreHint, approveHint string
}

// The list limits of these styles restrict a large review, or one gate's dailies, to about two minutes of reading.
var (
	forgeStyle = digestStyle{
		5, 5, "/answer", "/try", "/dismiss", "/withdraw", "see the notes beside the lines, or `spiral log`",
		"Merge this pull request to approve. To have something changed first, comment on its line.",
	}
	terminalReviewStyle = digestStyle{5, 5, "spiral answer", "spiral offer try", "spiral offer dismiss", "spiral notes withdraw", "`spiral log`", "Run `spiral review approve`."}
	dailiesStyle        = digestStyle{3, 3, "spiral answer", "spiral offer try", "spiral offer dismiss", "", "`spiral dailies --json`", ""}
)

func (p *pageBuilder) writeDisputes(disputes []query.Dispute, style digestStyle) {
	if len(disputes) == 0 {
		return
	}
	p.writeHeading("Argued and ruled")
	writeTruncatedList(p, disputes, style.maxDisputes, style.moreHint, func(d *query.Dispute) {
		p.writeLine("- %s: %s%s", p.formatTarget(d.Target), formatDispute(d, shortTextLimit), p.formatEventRef(cmp.Or(d.Ruled, d.ID)))
		for _, line := range listDisputeDetails(d, shortTextLimit, style.maxItems) {
			p.writeLine("  - %s", line)
		}
	})
}

func (p *pageBuilder) writeAlternatives(alternatives []query.Alternative) {
	if len(alternatives) > 0 {
		p.writeHeading("Roads not taken")
	}
	for _, alternative := range alternatives {
		p.writeLine("- Passed over: %s %s%s", formatSentence(alternative.Alternative.Option, shortTextLimit), formatSentence(alternative.Reason, shortTextLimit), p.formatEventRef(alternative.Event))
	}
}

// writeWork lists each writer with one example.
func (p *pageBuilder) writeWork(workList []query.Work) {
	if len(workList) == 0 {
		return
	}
	p.writeHeading("What changed, and why")
	writeTruncatedList(p, workList, maxWriters, "`spiral log`", func(work *query.Work) {
		p.writeLine("- **%s**, %s", EscapeText(work.By, shortTextLimit), events.FormatCount(work.Files, "file"))
		for _, example := range work.Examples[:min(len(work.Examples), 1)] {
			p.writeLine("  - %s: %s%s%s", FormatCode(example.Path), formatSentence(example.Event.Payload.FormatDescription(), shortTextLimit), formatCause(&example), p.formatEventRef(example.Event.ID))
		}
	})
}

// formatCause returns the sentence that names the origin of example, or "" if the change is its own origin.
func formatCause(example *query.Example) string {
	if example.Origin.ID == example.Event.ID {
		return ""
	}
	return " Because " + describeCause(&example.Origin)
}

func describeCause(event *query.Event) string {
	actor := EscapeText(event.Actor.Name, shortTextLimit)
	switch event.Type {
	case events.GuessTaken:
		return "the council guessed “" + EscapeText(event.Payload.FormatDescription(), shortTextLimit/2) + "”."
	case events.AskAnswered:
		return actor + " answered “" + EscapeText(event.Payload.FormatDescription(), shortTextLimit/2) + "”."
	case events.FlagRaised:
		return actor + " said “" + EscapeText(event.Payload.FormatDescription(), shortTextLimit/2) + "”."
	case events.ArtifactCommitted:
		return actor + " wrote " + FormatCode(event.Target) + "."
	default:
		return actor + " chose to " + EscapeText(event.Headline, shortTextLimit/2) + "."
	}
}

func formatSentence(text string, limit int) string {
	if text = EscapeText(text, limit); text == "" || strings.ContainsAny(text[len(text)-1:], ".?") || strings.HasSuffix(text, "…") || strings.HasSuffix(text, "?”") || strings.HasSuffix(text, wordJoiner) {
		return text
	}
	return text + "."
}

func formatDispute(d *query.Dispute, limit int) string {
	verb := "flagged"
	if d.IsWithdrawal {
		verb = "withdrew the note"
	} else if d.Target == "" {
		verb = "left the note"
	}
	text := fmt.Sprintf("**%s** %s: %s", EscapeText(d.By, shortTextLimit), verb, formatSentence(d.Flag.Reason, limit))
	switch {
	case d.Decision == events.Overrule:
		text += " **Overruled:** " + formatSentence(d.Ruling, limit)
	case d.Decision == events.Uphold && d.Target != "":
		text += " **Upheld:** " + formatSentence(d.Ruling, limit)
	case d.Decision == events.Uphold && len(d.Orders) == 0:
		text += " **Routed to no artifact:** " + formatSentence(d.Ruling, limit)
	case d.Decision == events.Uphold:
		text += " **Routed:** " + formatSentence(d.Ruling, limit)
	}
	if d.Target == "" && d.Resolution != "" {
		text += " " + formatSentence(d.Resolution, limit)
	}
	if d.Open {
		text += " *Still open.*"
	}
	return text
}

// listDisputeDetails formats the quotes of d and at most maxOrders of its orders, one on each line.
func listDisputeDetails(d *query.Dispute, limit, maxOrders int) (lines []string) {
	for _, quote := range d.ListQuotes() {
		lines = append(lines, fmt.Sprintf("%s says “%s”", FormatCode(cmp.Or(quote.Path, d.Target)), EscapeText(quote.Text, limit)))
	}
	for _, order := range d.Orders[:min(len(d.Orders), maxOrders)] {
		lines = append(lines, fmt.Sprintf("Order for %s: %s", FormatCode(order.Path), formatSentence(order.Change, limit)))
	}
	if len(d.Orders) > maxOrders {
		lines = append(lines, fmt.Sprintf("and %d more: %s", len(d.Orders)-maxOrders, FormatCode("spiral show "+d.Ruled.Short())))
	}
	return lines
}

// writeNotes lists the notes on the whole project before those on files, each group newest first.
func (p *pageBuilder) writeNotes(notes []query.Note, style digestStyle) {
	if len(notes) == 0 {
		return
	}
	var projectNotes, fileNotes []query.Note
	for _, note := range slices.Backward(notes) {
		if note.Target == "" {
			projectNotes = append(projectNotes, note)
		} else {
			fileNotes = append(fileNotes, note)
		}
	}
	p.writeHeading("Standing notes")
	writeTruncatedList(p, append(projectNotes, fileNotes...), maxNotes, "`spiral notes`", func(note *query.Note) {
		outcome := events.FormatCount(len(note.RevisedPaths), "file") + " revised"
		if note.Status == query.NoteUnrouted {
			outcome = "routed to no artifact"
		} else if note.Status != query.NoteApplied || len(note.RevisedPaths) == 0 {
			outcome = string(note.Status)
		}
		p.writeLine("- %s, from **%s** (%s): %s Withdraw it with %s.%s", p.formatTarget(note.Target), EscapeText(note.By, shortTextLimit), outcome,
			formatSentence(note.Text, longTextLimit), FormatCode(style.withdrawCommand+" "+note.ID.Short()), p.formatEventRef(note.Event))
	})
}

func selectItems(sheet []query.Item, kind query.ItemKind) []query.Item {
	return slices.DeleteFunc(slices.Clone(sheet), func(item query.Item) bool { return item.Kind != kind })
}

func (p *pageBuilder) writeItems(title string, sheet []query.Item, kind query.ItemKind, style digestStyle) {
	if sheet = selectItems(sheet, kind); len(sheet) == 0 {
		return
	}
	p.writeHeading(title)
	writeTruncatedList(p, sheet, style.maxItems, "`spiral calls`", func(item *query.Item) {
		if item.Outcome != "" {
			p.writeLine("- %s **%s**%s", formatSentence(item.Question, longTextLimit), formatSentence(item.Outcome, shortTextLimit), p.formatEventRef(item.ID))
			return
		}
		answer, link := FormatCode(style.answerCommand+" "+item.ID.Short()+" TEXT"), ""
		if !p.links.IsZero() {
			link = p.formatEventRef(item.ID)
		}
		switch kind {
		case query.AskItem:
			p.writeLine("- **%s** %s\n  Options: %s. The council's guess: %s. Answer with %s.%s",
				EscapeText(item.Question, longTextLimit), formatSentence(item.Changes, longTextLimit), EscapeText(strings.Join(item.Options, " / "), longTextLimit), EscapeText(item.Guess, shortTextLimit), answer, link)
			if item.About == events.Consent && item.Done != "" {
				p.writeLine("  - Proposed: %s", formatSentence(item.Done, longTextLimit))
			}
			for _, listedAsset := range item.Assets[:min(len(item.Assets), style.maxItems)] {
				p.writeLine("  - %s", FormatCode(listedAsset.Name))
			}
			for _, treatment := range item.Treatments {
				p.writeLine("  - **%s**: %s", EscapeText(treatment.Direction, shortTextLimit), formatSentence(treatment.Pitch, 2*longTextLimit))
			}
		case query.GuessItem:
			if !p.links.IsZero() && len(item.Options) > 1 {
				answer += ", where the options are " + EscapeText(strings.Join(item.Options, " / "), shortTextLimit)
			}
			p.writeLine("- Asked: %s Guessed: **%s**. Overturn it with %s.%s", formatSentence(item.Question, shortTextLimit), EscapeText(item.Guess, shortTextLimit), answer, link)
		case query.OfferItem:
			p.writeLine("- **%s** for %s: %s Preview: %s Say %s or %s.%s", EscapeText(item.From[0], shortTextLimit), p.formatTarget(item.Target),
				formatSentence(item.Question, longTextLimit), formatSentence(item.Changes, longTextLimit), FormatCode(style.tryCommand+" "+item.ID.Short()), FormatCode(style.dismissCommand+" "+item.ID.Short()), link)
		}
	})
}

// ReviewFormatter formats the texts of a review for a forge.
type ReviewFormatter struct{}

// FormatGuide returns the instructions for reviewers.
func (ReviewFormatter) FormatGuide() string {
	return "\n---\nAsk for a change on a line, in the conversation or with Request changes, and the council revises the work. " +
		"Praise and discussion change nothing, and Spiral asks if a comment is unclear. `/note TEXT` is always a request. Commit a suggestion, and it becomes your edit. " +
		"Merge in any style to approve. Only accounts on the project's roster are heard.\n"
}

// FormatNote returns the line comment for a dispute.
func (ReviewFormatter) FormatNote(d *query.Dispute, links forge.Links) string {
	text := formatDispute(d, 4*longTextLimit)
	if details := listDisputeDetails(d, longTextLimit, forgeStyle.maxItems); len(details) > 0 {
		text += "\n\n- " + strings.Join(details, "\n- ")
	}
	if d.Resolution != "" {
		text += "\n\n**Revised:** " + formatSentence(d.Resolution, 4*longTextLimit)
	}
	return text + "\n\n" + formatLink(FormatCode("spiral log --why "+d.ID.Short()), links.ToEvent(cmp.Or(d.Ruled, d.ID)))
}

// FormatReply returns a reply to a person: prefix in bold, followed by quotedText.
func (ReviewFormatter) FormatReply(prefix, quotedText string) string {
	return strings.TrimSpace("**" + EscapeText(prefix, longTextLimit) + "** " + EscapeText(quotedText, 4*longTextLimit))
}

// DescribeError formats an error and its remedy for a reply.
func (ReviewFormatter) DescribeError(err error) string { return terminal.DescribeError(err) }
