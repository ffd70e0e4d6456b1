package rules

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/checks"
	"spiral/templates/film/sheet"
)

// sceneTakes is one scene of the cut.
type sceneTakes struct {
	scene string
	artifact.TakeLog
}

// writeCut writes an assembly with every take in full, and trims it if a ruling or a note requires.
func writeCut(w wake) taskResult {
	var scenes []sceneTakes
	for _, log := range artifact.ParseInFilmOrder(w.ListFiles(bundle.Input), artifact.TakeLogPath) {
		if takeLog := artifact.ReadTakeLog(log.Sheet); len(takeLog.Takes) > 0 {
			scenes = append(scenes, sceneTakes{log.Scene, takeLog})
		}
	}
	if len(scenes) == 0 {
		return taskResult{summary: "There are no takes to cut."}
	}
	copyInPoints(sheet.Parse(w.currentText(artifact.CutPath)), scenes)
	allowedLength, assemblyLength := artifact.ReadTermsLimit(w.inputText(artifact.TermsPath)), sumLengths(scenes)
	stage := "assembly, with every take in full"
	if goalLength := w.targetLength(allowedLength); goalLength > 0 && goalLength < assemblyLength {
		trimTakes(scenes, assemblyLength-goalLength)
		stage = fmt.Sprintf("trimmed from an assembly of %s; every line is kept", assemblyLength.FormatClock())
		if sumLengths(scenes) > goalLength {
			stage += ". No take can be shorter, so only losing scenes or lines can reach " + goalLength.FormatClock()
		}
	}
	out := sheet.Sheet{Title: "Cut", Table: buildTimelineTable(scenes)}
	out.Add("Running time", sumLengths(scenes).FormatClock())
	if allowedLength > 0 {
		out.Add("Allowed", allowedLength.FormatClock())
	}
	out.Add("Stage", stage)
	return taskResult{summary: fmt.Sprintf("The cut runs %s: %s.", sumLengths(scenes).FormatClock(), stage), drafts: []draft{{artifact.CutPath, out}}}
}

// copyInPoints copies the in point of each take of currentCut to the same take in scenes.
func copyInPoints(currentCut sheet.Sheet, scenes []sceneTakes) {
	inPointByPath := map[string]string{}
	for _, row := range currentCut.Rows {
		for _, take := range artifact.ReadCutTakes(currentCut, row) {
			inPointByPath[artifact.ShotPath(currentCut.GetCell(row, "Scene"), take.Number)] = take.InPoint
		}
	}
	for _, r := range scenes {
		for i, take := range r.Takes {
			r.Takes[i].InPoint = inPointByPath[artifact.ShotPath(r.scene, take.Number)]
		}
	}
}

// targetLength returns the running time that a note or an upheld FLAG requires, or zero if the cut needs no trimming.
func (w wake) targetLength(allowedLength artifact.Seconds) artifact.Seconds {
	goalLength := valueFromNotes(w, artifact.CutPath, artifact.ReadLimit, 0)
	hasUpheldFlag := slices.ContainsFunc(w.Disputes, func(d bundle.Dispute) bool {
		return d.Decision == events.Uphold && checks.ParseKind(d.Reason) == checks.TooLong
	})
	if hasUpheldFlag && allowedLength > 0 && (goalLength == 0 || allowedLength < goalLength) {
		return allowedLength
	}
	return goalLength
}

func sumLengths(scenes []sceneTakes) artifact.Seconds {
	var totalLength artifact.Seconds
	for _, r := range scenes {
		totalLength += r.TotalLength()
	}
	return totalLength
}

// trimTakes removes excessLength from the takes in proportion to their slack. It uses cumulative totals, so that rounding errors
// do not accumulate.
func trimTakes(scenes []sceneTakes, excessLength artifact.Seconds) {
	var totalSlack, cumulativeSlack, trimmedLength artifact.Seconds
	for _, r := range scenes {
		for _, take := range r.Takes {
			totalSlack += take.Length - take.MinLength
		}
	}
	for _, r := range scenes {
		for i, take := range r.Takes {
			cumulativeSlack += take.Length - take.MinLength
			targetTrim := cumulativeSlack * min(excessLength, totalSlack) / max(totalSlack, 1)
			r.Takes[i].Length, trimmedLength = take.Length-(targetTrim-trimmedLength), targetTrim
		}
	}
}

func buildTimelineTable(scenes []sceneTakes) sheet.Table {
	table := sheet.Table{Columns: []string{"In", "Scene", "Length", "Takes", "Out"}}
	var offset artifact.Seconds
	var numbers []string
	for _, r := range scenes {
		var takes []string
		for _, take := range r.Takes {
			takes = append(takes, take.FormatForCut())
		}
		table.AddRow(offset.FormatTimecode(), r.scene, r.TotalLength().FormatClock(), strings.Join(takes, ", "), strings.TrimSuffix(r.Out, ":"))
		offset, numbers = offset+r.TotalLength(), append(numbers, r.SceneNumber)
	}
	addNumberColumn(&table, numbers)
	return table
}
