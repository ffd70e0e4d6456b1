package terminal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/query"
)

// PrintStatus prints the gates, the convergence table and what blocks convergence.
func (p *Printer) PrintStatus(status *query.Status) {
	if status.Work != nil {
		p.printWorkStatus(status)
	} else {
		p.printConvergence(status)
	}
	p.PrintOutdated(status.Outdated)
	for i := range status.UnroutedNotes {
		p.printUnroutedNote(status.UnroutedNotes[i].ID, status.UnroutedNotes[i].Text)
	}
	p.PrintLine(Faint, "%s · %s · %s", events.FormatCount(status.Events, "event"), events.FormatCount(status.Ledger.Calls, "call"), FormatSpent(status.Ledger))
}

func (p *Printer) printConvergence(status *query.Status) {
	var gates []styledText
	for _, gate := range status.Gates {
		switch gate.Stage {
		case query.Closed:
			gates = append(gates, p.applyStyle(Green, "✓ "+gate.Name+" "))
		case query.Open:
			gates = append(gates, p.applyStyle(Bold, "▶ "+gate.Name+" "))
		case query.Unopened:
			gates = append(gates, p.applyStyle(Faint, "· "+gate.Name+" "))
		}
	}
	p.writeLine(gates...)
	p.PrintBlankLine()
	var rows [][]cell
	for _, department := range status.Departments {
		rows = append(rows, []cell{
			{department.Name, Plain}, {string(department.Status), styleByStatus[department.Status]},
			{fmt.Sprintf("%d/%d", department.Tasks-department.DueCount, department.Tasks), Plain}, newCountCell(department.Flags), newCountCell(department.Asks),
		})
	}
	p.printTable([]string{"department", "state", "evaluated", "flags", "asks"}, 2, rows)
	p.PrintBlankLine()
	switch {
	case status.Done:
		p.PrintLine(Green, "Done: every gate has closed.")
	case status.IsConverged:
		p.PrintLine(Plain, "Gate %s has converged.", status.Gate)
	default:
		p.PrintLine(Plain, "Not converged: %s.", status.Convergence)
	}
}

var styleByStatus = map[query.DepartmentStatus]Style{query.Asking: Yellow, query.Revising: Yellow, query.Due: Cyan, query.Later: Faint, query.Current: Green}

func newCountCell(n int) cell {
	if n == 0 {
		return cell{"-", Faint}
	}
	return cell{strconv.Itoa(n), Yellow}
}

// PrintCallSheet prints ASKs and guesses, each with the command that answers it.
func (p *Printer) PrintCallSheet(sheet []query.Item) {
	for i, item := range sheet {
		if i > 0 {
			p.PrintBlankLine()
		}
		details := "from " + strings.Join(item.From, ", ")
		if item.Tasks > 1 {
			details += fmt.Sprintf(" · one answer settles %d tasks", item.Tasks)
		}
		if item.Blocking {
			details += " · holds the work"
		}
		p.writeLine(p.applyStyle(Yellow, strings.ToUpper(string(item.Kind))+" "+item.ID.Short()+" "), p.applyStyle(Faint, details))
		p.printParagraph(" ", Bold, item.Question)
		if item.Kind == query.OfferItem {
			p.printParagraph("  for     ", Plain, item.Target)
			p.printParagraph("  preview ", Plain, item.Changes)
			if item.Asset != "" {
				p.printParagraph("  sample  ", Plain, "spiral media save "+item.Asset)
			}
			for _, citation := range item.Citations {
				p.printParagraph("  it read ", Plain, citation.Path)
			}
			p.PrintLine(Cyan, "  spiral offer try %s, or spiral offer dismiss %[1]s", item.ID.Short())
			continue
		}
		for _, treatment := range item.Treatments {
			p.printParagraph("  •", Plain, treatment.Direction+": "+treatment.Pitch)
		}
		p.printListedAssets(item.Assets)
		p.printParagraph("  changes ", Plain, item.Changes)
		p.printParagraph("  options ", Plain, strings.Join(item.Options, " | "))
		if item.About != events.Escalation && item.Recommended == item.Guess {
			p.printParagraph("  guess   ", Plain, item.Guess)
		}
		p.printParagraph("  so far  ", Plain, item.Done)
		p.printParagraph("  next    ", Plain, item.Next)
		if item.About == events.Consent {
			p.PrintLine(Cyan, "  spiral show %s", item.ID.Short())
		}
		p.PrintLine(Cyan, "  spiral answer %s %s", item.ID.Short(), quoteForShell(strings.TrimPrefix(item.Recommended, "$")))
	}
}

// maxListedAssets is the maximum number of asset names that the call sheet prints for one ASK.
const maxListedAssets = 20

func (p *Printer) printListedAssets(listedAssets []query.ListedAsset) {
	if len(listedAssets) == 0 {
		return
	}
	for _, listedAsset := range listedAssets[:min(len(listedAssets), maxListedAssets)] {
		if listedAsset.Change != "" {
			listedAsset.Name += " (" + string(listedAsset.Change) + ")"
		}
		p.printParagraph("  • ", Plain, listedAsset.Name)
	}
	if omittedCount := len(listedAssets) - maxListedAssets; omittedCount > 0 {
		p.printParagraph("  • ", Plain, fmt.Sprintf("and %d more", omittedCount))
	}
	prefix, _, _ := strings.Cut(listedAssets[0].Name, "/")
	if prefix += "/"; slices.ContainsFunc(listedAssets, func(listedAsset query.ListedAsset) bool { return !strings.HasPrefix(listedAsset.Name, prefix) }) {
		prefix = "NAME"
	}
	p.printParagraph("  view    ", Plain, "spiral media save "+prefix)
	p.printParagraph("  reject  ", Plain, "spiral media reject NAME REASON")
	p.printParagraph("  replace ", Plain, "spiral media add FILE NAME")
}

// quoteForShell quotes a model's text, or replaces it with a placeholder, so that pasting it into a shell runs nothing.
func quoteForShell(text string) string {
	if len(text) > 60 || strings.HasPrefix(text, "-") || strings.ContainsFunc(text, func(r rune) bool {
		return events.IsControlRune(r) || strings.ContainsRune("\"$`\\!%“”„", r)
	}) {
		text = "YOUR ANSWER"
	}
	return `"` + text + `"`
}

// PrintKeys prints the roster.
func (p *Printer) PrintKeys(keys []query.RosterKey) {
	var rows [][]cell
	for _, key := range keys {
		file := cell{key.File, Plain}
		if !key.HasPrivateKey {
			file = cell{key.File + " (not here)", Faint}
		}
		if key.Login != "" {
			key.Fingerprint += " · " + key.Login + " on the forge"
		}
		// Print the fingerprint on a second row, because a path and a fingerprint together exceed the terminal's width.
		rows = append(rows, []cell{{key.Name, Bold}, {key.Role, Plain}, file}, []cell{{}, {}, {key.Fingerprint, Faint}})
	}
	p.printTable([]string{"name", "standing", "private key and fingerprint"}, 3, rows)
}

// PrintDiagnosis prints one result of `spiral doctor`, followed by its remedy.
func (p *Printer) PrintDiagnosis(d *query.Diagnosis) {
	label := fmt.Sprintf("%-8s %-7s", d.Health, d.Check)
	p.printHangingIndent(label, map[query.Health]Style{query.Healthy: Green, query.Warning: Yellow, query.Problem: Red}[d.Health], Plain, d.Detail)
	p.printHangingIndent(fmt.Sprintf("%*s", len(label), ""), Plain, Bold, DescribeRemedy(d.Remedy))
}

// PrintAutonomy prints a row for each department and a column for each gate.
func (p *Printer) PrintAutonomy(levels []events.AutonomyChange) {
	heading := []string{"department"}
	var rows [][]cell
	for i, level := range levels {
		if !slices.Contains(heading[1:], level.Gate) {
			heading = append(heading, level.Gate)
		}
		if i == 0 || levels[i-1].Department != level.Department {
			rows = append(rows, []cell{{level.Department, Plain}})
		}
		style := Yellow
		if level.Level == events.Asking {
			style = Plain
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], cell{string(level.Level), style})
	}
	p.printTable(heading, len(heading), rows)
	p.PrintBlankLine()
	for _, level := range events.ListAutonomyLevels() {
		p.printParagraph(fmt.Sprintf("%-8s", level), Plain, level.Describe())
	}
}
