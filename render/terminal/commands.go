package terminal

import (
	"fmt"

	"spiral/events"
	"spiral/events/query"
)

// maxPrintedCommands is the number of an item's latest commands that PrintItem lists.
const maxPrintedCommands = 20

func (p *Printer) printCommands(item *query.ItemDetail) {
	if len(item.Commands) == 0 {
		return
	}
	p.PrintBlankLine()
	commands := item.Commands[max(len(item.Commands)-maxPrintedCommands, 0):]
	if len(commands) < len(item.Commands) {
		p.PrintLine(Faint, "`spiral log items/%s` has the earlier commands.", item.Name)
	}
	for _, command := range commands {
		p.writeLine(p.applyStyle(Faint, command.ID.Short()+" "), p.applyStyle(Plain, fmt.Sprintf("%s $ %s", command.Step, events.TruncateLine(command.Command, maxTextLength/4))))
		p.printParagraph(detailIndent, Faint, command.FormatDescription())
	}
}

// printCommandDetail prints the whole command of detail, its output and its patch. It prints nothing for any other event.
func (p *Printer) printCommandDetail(detail *query.Detail) {
	run, isCommand := detail.Payload.(*events.CommandRun)
	if !isCommand {
		return
	}
	p.PrintBlankLine()
	p.PrintLine(Bold, "$ %s", run.Command)
	p.PrintLine(Plain, "%s", detail.Output)
	if detail.Patch != "" {
		p.printDiff(detail.Patch)
	}
}

// PrintCommand reports that a model's command for item has started or, if hasEnded is set, that it failed or changed files.
func (p *Progress) PrintCommand(item string, run *events.CommandRun, hasEnded bool) {
	if !hasEnded {
		p.ClearStatusLine()
		p.PrintLine(Faint, "  %s %s $ %s", run.Step, item, events.TruncateLine(run.Command, maxTextLength/4))
	} else if run.ExitCode != 0 || len(run.ChangedPaths) > 0 {
		p.ClearStatusLine()
		p.PrintLine(Faint, "  %s %s: %s", run.Step, item, run.FormatDescription())
	}
}
