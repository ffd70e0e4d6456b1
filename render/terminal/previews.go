package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/config/merge"
	"spiral/events/plan"
	"spiral/events/query"
)

// PrintUpgrade prints the files that an upgrade changes, the tasks that it makes due, and their cost.
func (p *Printer) PrintUpgrade(preview *query.UpgradePreview, showDiffs bool) {
	if preview.FromFormat != preview.ToFormat {
		p.PrintLine(Bold, "Log format %d becomes format %d.", preview.FromFormat, preview.ToFormat)
	}
	for _, file := range preview.Files {
		if p.printParagraph(fmt.Sprintf("%-11s", file.Change), Plain, file.Path); showDiffs {
			p.printDiff(file.Diff)
		}
	}
	if len(preview.Files) == 0 {
		p.PrintLine(Plain, "The project's files already have the template's changes. Only its snapshot changes.")
	}
	for _, conflict := range preview.Conflicts {
		p.printParagraph("conflict   ", Yellow, fmt.Sprintf("%s, %s: takes the %s's version", conflict.Path, conflict.Location, conflict.PreferredSide))
	}
	p.PrintBlankLine()
	p.printParagraph("adds       ", Plain, strings.Join(preview.AddedDepartments, ", "))
	p.printParagraph("removes    ", Yellow, strings.Join(preview.RemovedDepartments, ", "))
	p.printParagraph("makes due  ", Plain, cmp.Or(summarizeTasks(preview.Stale.Wake), "nothing"))
	p.printParagraph("may follow ", Plain, summarizeTasks(preview.Stale.Downstream))
	costText := "nothing"
	if preview.Cost.Calls > 0 || preview.Cost.High.In > 0 {
		costText = events.FormatCount(preview.Cost.Calls, "call") + " or more, " + formatCostRange(preview.Cost)
	}
	p.printParagraph("costs      ", Plain, costText)
	p.PrintBlankLine()
}

// summarizeTasks formats the number of ids and lists each task name once, with its subject count if above one.
func summarizeTasks(ids []events.TaskID) string {
	if len(ids) == 0 {
		return ""
	}
	countByTask := map[string]int{}
	for _, id := range ids {
		department, name, _ := id.Split()
		countByTask[department+"/"+name]++
	}
	names := slices.Sorted(maps.Keys(countByTask))
	for i, name := range names {
		if countByTask[name] > 1 {
			names[i] = fmt.Sprintf("%s (%d)", name, countByTask[name])
		}
	}
	return events.FormatCount(len(ids), "task") + ": " + strings.Join(names, ", ")
}

// PrintConflicts prints the location and both versions of each conflict.
func (p *Printer) PrintConflicts(conflicts []merge.Conflict) {
	for _, conflict := range conflicts {
		p.PrintLine(Bold, "%s, %s", conflict.Path, conflict.Location)
		p.printParagraph("  project ", Plain, cmp.Or(strings.TrimSpace(events.TruncateLine(conflict.Project, maxTextLength)), "(deleted)"))
		p.printParagraph("  template", Plain, cmp.Or(strings.TrimSpace(events.TruncateLine(conflict.Template, maxTextLength)), "(deleted)"))
	}
	p.PrintBlankLine()
}

const maxJoinedNames = 5

func joinNames[T ~string](list []T) string {
	names := make([]string, len(list))
	for i, name := range list {
		names[i] = string(name)
	}
	return strings.Join(names, ", ")
}

func joinTruncated[T ~string](list []T) string {
	if len(list) <= maxJoinedNames {
		return joinNames(list)
	}
	return fmt.Sprintf("%s, and %d more", joinNames(list[:maxJoinedNames]), len(list)-maxJoinedNames)
}

// PrintUndo prints the files that an undo would change, the tasks that it would make stale, and their estimated cost.
func (p *Printer) PrintUndo(preview *query.UndoPreview) {
	p.PrintEvent(&preview.Event)
	p.PrintBlankLine()
	var restoredPaths, removedPaths []string
	for _, change := range preview.Changes {
		if change.New.IsZero() {
			removedPaths = append(removedPaths, change.Path)
		} else {
			restoredPaths = append(restoredPaths, change.Path)
		}
	}
	p.printParagraph("restores   ", Plain, joinTruncated(restoredPaths))
	p.printParagraph("removes    ", Yellow, joinTruncated(removedPaths))
	p.printStaleCost(preview.Stale, preview.Cost)
}

func (p *Printer) printStaleCost(stale plan.StaleTasks, cost query.CostEstimate) {
	staleText, costText := "nothing", "nothing"
	if len(stale.Wake) > 0 {
		staleText = events.FormatCount(len(stale.Wake), "task") + ": " + joinTruncated(stale.Wake)
	}
	if cost.Calls > 0 {
		costText = events.FormatCount(cost.Calls, "call") + " or more, " + formatCostRange(cost)
	}
	if cost.ExcludesRenders {
		costText += "; paid renders that it makes stale cost extra"
	}
	p.printParagraph("makes stale", Plain, staleText)
	p.printParagraph("may follow ", Plain, joinTruncated(stale.Downstream))
	p.printParagraph("costs      ", Plain, costText)
	p.PrintBlankLine()
}

// PrintOutdated prints how much work each department did with an earlier version of its skill.
func (p *Printer) PrintOutdated(departments []query.OutdatedDepartment) {
	for _, department := range departments {
		p.PrintLine(Yellow, "%s. `spiral redo %s` shows the cost of redoing that.", department.Describe(), department.Name)
	}
}

// PrintRedo prints the work that a redo selects, and its cost.
func (p *Printer) PrintRedo(preview *query.RedoPreview) {
	if preview.IsZero() {
		p.PrintLine(Plain, "There is nothing to redo.")
	} else {
		p.printParagraph("redoes     ", Plain, preview.String()+", made with an earlier skill")
	}
	if preview.ProtectedCount > 0 {
		p.printParagraph("keeps      ", Plain, events.FormatCount(preview.ProtectedCount, "file")+" that a person edited or froze")
	}
	if !preview.IsZero() {
		p.printStaleCost(preview.Stale, preview.Cost)
	}
}
