package board

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/work"
)

const (
	maxPatchLines = 3000
	maxItemEvents = 40
)

// maxItemCommands is the number of an item's latest commands that its page shows.
const maxItemCommands = 40

// commandRow is a model's command with its output.
type commandRow struct {
	*query.ItemCommand
	Output string
}

// itemView is the detail page of a work item: the request, the change, and the evidence for its verdicts.
type itemView struct {
	*query.ItemDetail
	CommandRows []commandRow
	Row         itemRow
	Stages      []stage
	Files       []patchedFile
	Truncated   bool
	// Cited maps each event that a verdict may cite to its display name.
	Cited   map[events.ID]string
	History []query.Event
}

func (i *itemView) templateAndTitle() (string, string) { return "item", i.Title }

// stage is a step of an item's route. Status is its CSS class.
type stage struct {
	Step   routing.Step
	Status string
}

type patchedFile struct {
	Path  string
	Lines []diffLine
}

func (v *pageContext) buildItemView(name string) (pageView, error) {
	detail, err := v.ReadItemDetail(name)
	if err != nil {
		return nil, err
	}
	page := &itemView{ItemDetail: detail, Row: itemRow{detail.WorkItem}, Cited: detail.MapEvidenceNames()}
	v.nameRebasedCitations(page)
	page.Stages = page.Row.listStages()
	page.Files, page.Truncated = parsePatch(detail.Patch)
	for _, command := range detail.Commands[max(len(detail.Commands)-maxItemCommands, 0):] {
		output, err := v.ReadCommandOutput(&command)
		if err != nil {
			return nil, err
		}
		page.CommandRows = append(page.CommandRows, commandRow{&command, output})
	}
	for event, err := range v.ListPathHistory(page.Row.Path()) {
		if err != nil || len(page.History) == maxItemEvents {
			return page, err
		}
		if !event.Type.IsBookkeeping() {
			page.History = append(page.History, event)
		}
	}
	return page, nil
}

// nameRebasedCitations sets the display names of cited events that precede a rebase.
func (v *pageContext) nameRebasedCitations(page *itemView) {
	for id := range page.Cited {
		if id == page.Change || slices.ContainsFunc(page.Evidence, func(e query.ItemEvidence) bool { return e.ID == id }) {
			continue
		}
		event, _ := v.ReadEventByID(id) // If the event cannot be read, its id remains its display name.
		switch payload := event.Payload.(type) {
		case *events.Evidence:
			page.Cited[id] = string(payload.Kind) + ", before a rebase"
		case *events.CodeChange:
			page.Cited[id] = "the change, before a rebase"
		}
	}
}

// listStages returns the route plus the verify step, which is mandatory and not listed in routes.
func (r itemRow) listStages() (stages []stage) {
	steps := slices.Clone(r.Route)
	if i := slices.Index(steps, routing.Implement); i >= 0 {
		steps = slices.Insert(steps, i+1, routing.Verify)
	}
	// Move the test step directly after the verify step, because it runs before the reviews regardless of route order.
	if i, j := slices.Index(steps, routing.Verify), slices.Index(steps, routing.Test); i >= 0 && j > i {
		steps = slices.Insert(slices.Delete(steps, j, j+1), i+1, routing.Test)
	}
	for _, step := range steps {
		stages = append(stages, stage{step, r.stepStatus(step)})
	}
	return stages
}

func (r itemRow) stepStatus(step routing.Step) string {
	for _, check := range slices.Backward(r.Checks()) {
		if check.Name == string(step) {
			return chooseString(check.Passed, "passed", "failed")
		}
	}
	switch {
	case slices.Contains(r.Next, step) || step == routing.Test && slices.Contains(r.Next, routing.Prove):
		return "next"
	case step == routing.Merge && r.State == work.Submitted:
		return "yours"
	case step == routing.Merge && r.State == work.Landed, step == routing.Implement && r.Version > 0,
		step == routing.Design && slices.ContainsFunc(r.Evidence, func(e query.ItemEvidence) bool { return e.Kind == events.DesignNote }):
		return "done"
	}
	return chooseString(r.State.IsTerminal() || r.State == work.Submitted, "skipped", "later")
}

// parsePatch splits a git patch by file, and drops the index, --- and +++ headers.
func parsePatch(patch string) (files []patchedFile, isTruncated bool) {
	kindByPrefix := map[byte]string{'+': "added", '-': "removed", '@': "gap"}
	inHunk, lineCount := false, 0
	for line := range strings.Lines(patch) {
		if lineCount++; lineCount > maxPatchLines {
			return files, true
		}
		line = strings.TrimRight(line, "\r\n")
		if names, isHeader := strings.CutPrefix(line, "diff --git "); isHeader {
			// The header is "a/OLD b/NEW". Display a single path unless the file was renamed.
			midpoint := len(names) / 2
			if oldPath, found := strings.CutPrefix(names[:midpoint], "a/"); found && names[midpoint:] == " b/"+oldPath {
				names = oldPath
			}
			files, inHunk = append(files, patchedFile{Path: names}), false
			continue
		}
		inHunk = inHunk || strings.HasPrefix(line, "@@")
		if len(files) == 0 || line == "" || !inHunk && (strings.HasPrefix(line, "index ") || kindByPrefix[line[0]] != "") {
			continue
		}
		file := &files[len(files)-1]
		file.Lines = append(file.Lines, diffLine{Kind: chooseString(inHunk, kindByPrefix[line[0]], "gap"), Before: line})
	}
	return files, false
}
