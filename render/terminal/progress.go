package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/query"
)

const (
	redrawInterval = 80 * time.Millisecond
	// maxListedTargets limits the targets that a summary lists for one department.
	maxListedTargets = 2
)

// Progress reports a run: one line for each dispute or decision and, on a terminal, a status line that is redrawn in place.
type Progress struct {
	// IsNote reports whether a FLAG is a person's note, whose resolution is then printed. It may be nil.
	IsNote func(events.ID) bool
	// FindUnroutedNote returns the text of a note on the whole project whose ruling has no order. It may be nil.
	FindUnroutedNote func(flag events.ID) (text string, isUnrouted bool)
	// IsWithdrawal reports whether the withdrawal of a note created a FLAG. It may be nil.
	IsWithdrawal func(flag events.ID) bool
	*Printer
	HasStatusLine bool
	// Spent returns the formatted total cost, for the status line.
	Spent func() string
	// Question returns the text of an ASK, which is printed before the guessed answer.
	Question func(ask events.ID) string

	lastDrawTime    time.Time
	isLineVisible   bool
	wakeCount       int
	writers         []string
	targetsByWriter map[string][]string
}

// PrintEvents prints the significant events in newEvents, and records wakes and writes for the summary.
func (p *Progress) PrintEvents(newEvents []events.Event) {
	for i := range newEvents {
		switch event := &newEvents[i]; event.Type() {
		case events.WakeRecorded:
			p.wakeCount += len(event.ListWakes())
		case events.ArtifactCommitted, events.AssetRendered:
			p.recordWrite(event)
		case events.FlagResolved:
			if resolution, ok := event.Payload.(*events.Resolution); ok && p.IsNote != nil && p.IsNote(resolution.Flag) {
				p.ClearStatusLine()
				p.writeLine(p.applyStyle(Bold, "  "+event.Actor.Name+":"), p.applyStyle(Plain, "reply to your note on "+events.TruncateLine(event.Target, maxTextLength)))
				p.printParagraph("   ", Faint, events.TruncateLine(resolution.Reason, maxTextLength/2))
			}
		case events.AssetReviewed:
			if event.Payload.(*events.AssetVerdict).Selected.IsZero() {
				p.printDecision(event)
			}
		case events.ItemEscalated:
		case events.GateClosed:
			p.PrintSummary()
			p.PrintLine(Green, "✓ %s closed", event.Gate)
		case events.GateOpened:
			p.ClearStatusLine()
			p.PrintLine(Bold, "▶ %s", event.Gate)
		default:
			p.printDecision(event)
		}
	}
}

func (p *Progress) printDecision(event *events.Event) {
	if evidence, ok := event.Payload.(*events.Evidence); ok && evidence.Kind == events.CodeCitation {
		return
	}
	headline := event.FormatHeadline()
	if event.Type() == events.RulingIssued && p.IsWithdrawal != nil && p.IsWithdrawal(event.Cause) {
		headline = query.WithdrawalRulingHeadline
	}
	p.ClearStatusLine()
	p.writeLine(p.applyStyle(Bold, "  "+event.Actor.Name+":"), p.applyStyle(eventStyle(event.Type()), events.TruncateLine(headline, maxTextLength)))
	p.printParagraph("   ", Faint, events.TruncateLine(p.eventText(event), maxTextLength/2))
	if flag, isFlag := event.Payload.(*events.Flag); isFlag {
		p.printQuotes("   ", flag.ListConflictingQuotes(event.Target, event.Against.Path))
	}
	if event.Type() == events.RulingIssued && p.FindUnroutedNote != nil {
		if text, isUnrouted := p.FindUnroutedNote(event.Cause); isUnrouted {
			p.printUnroutedNote(event.Cause, text)
		}
	}
}

func (p *Progress) eventText(event *events.Event) string {
	if event.Type() == events.GuessTaken {
		return p.Question(event.Cause) + " → " + event.Payload.FormatDescription()
	}
	return event.Payload.FormatDescription()
}

func (p *Progress) recordWrite(event *events.Event) {
	name, target := event.Actor.Name+": wrote", event.Target
	if revision, ok := event.Payload.(*events.Revision); ok && revision.IsDeletion {
		target += " (deleted)"
	}
	if manifest, ok := event.Payload.(*events.Manifest); ok {
		name, target = event.Actor.Name+": rendered", manifest.Name
	}
	if p.targetsByWriter == nil {
		p.targetsByWriter = map[string][]string{}
	}
	if p.targetsByWriter[name] == nil {
		p.writers = append(p.writers, name)
	}
	if !slices.Contains(p.targetsByWriter[name], target) {
		p.targetsByWriter[name] = append(p.targetsByWriter[name], target)
	}
}

// PrintSummary prints what each department has written since the last summary.
func (p *Progress) PrintSummary() {
	p.ClearStatusLine()
	for _, name := range p.writers {
		targets := slices.Sorted(slices.Values(p.targetsByWriter[name]))
		department, verb, _ := strings.Cut(name, " ")
		text := verb + " " + strings.Join(targets[:min(len(targets), maxListedTargets)], ", ")
		if len(targets) > maxListedTargets {
			text += fmt.Sprintf(" and %d more", len(targets)-maxListedTargets)
		}
		p.printHangingIndent("  "+department, Bold, Plain, text)
	}
	p.writers, p.targetsByWriter = nil, nil
}

// UpdateStatusLine redraws the status line, at most once every redrawInterval.
func (p *Progress) UpdateStatusLine(runningTasks []events.TaskID, dueCount int) {
	if !p.HasStatusLine || len(runningTasks) == 0 || p.isLineVisible && time.Since(p.lastDrawTime) < redrawInterval {
		return
	}
	text := fmt.Sprintf("%s · %s · %d due · %s", events.FormatCount(p.wakeCount, "wake"), p.Spent(), dueCount, runningTasks[0])
	if len(runningTasks) > 1 {
		text += fmt.Sprintf(" and %d more", len(runningTasks)-1)
	}
	p.drawStatusLine(text)
}

// heartbeatSeconds is the interval between the lines that report a running verification where there is no status line.
const heartbeatSeconds = 30

// PrintVerification reports that commands have been running on subject for elapsed, which is zero at the start and then rises by
// one second with each call.
func (p *Progress) PrintVerification(subject string, commands []string, elapsed time.Duration) {
	switch subject = events.TruncateLine(subject, maxTextLength); {
	case elapsed == 0:
		p.ClearStatusLine()
		p.PrintLine(Faint, "  testing %s: %s", subject, events.TruncateLine(strings.Join(commands, "; "), maxTextLength))
	case p.HasStatusLine:
		p.drawStatusLine(fmt.Sprintf("%s · testing %s", elapsed, subject))
	case elapsed%(heartbeatSeconds*time.Second) == 0:
		p.PrintLine(Faint, "  still testing %s, after %s", subject, elapsed)
	}
}

func (p *Progress) drawStatusLine(text string) {
	// Disable line wrapping during the write, so that wide characters cannot produce a second line.
	_, _ = io.WriteString(p.Out, "\r\x1b[K\x1b[?7l  "+string(p.applyStyle(Faint, events.TruncateLine(text, maxTextLength)))+"\x1b[?7h")
	p.lastDrawTime, p.isLineVisible = time.Now(), true
}

// ClearStatusLine erases the status line.
func (p *Progress) ClearStatusLine() {
	if p.isLineVisible {
		_, _ = io.WriteString(p.Out, "\r\x1b[K")
		p.isLineVisible = false
	}
}
