package rules

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
)

func writeTakeCards(w wake) taskResult {
	shots := artifact.ReadShots(w.ListFiles(bundle.Input))
	lightSheet := sheet.Parse(w.inputText(artifact.LightPath.Expand(w.Subject)))
	soundsByShot := assignCuesToShots(sheet.Parse(w.inputText(artifact.CuesPath.Expand(w.Subject))), shots)
	var result taskResult
	var log artifact.TakeLog
	for i, shot := range shots {
		// Rename a shot numbered "log", whose card would overwrite the take log.
		if shot.Number == "log" {
			shot.Number += "-shot"
		}
		path := "takes/" + w.Subject + "/" + shot.Number + ".md"
		shot.Duration = valueFromNotes(w, path, parseDuration, max(shot.Duration, 1))
		card := buildTakeCard(&shot, lightSheet, soundsByShot[i])
		card.Add(artifact.InPointField, w.findEditedInPoint(path))
		result.drafts = append(result.drafts, draft{path, card})
		log.SceneNumber = shot.SceneNumber
		log.Takes, log.Out = append(log.Takes, artifact.Take{Number: shot.Number, Length: shot.Duration, MinLength: minTakeLength(&shot)}), shot.Out
	}
	result.drafts = append(result.drafts, draft{artifact.TakeLogPath.Expand(w.Subject), log.ToSheet()})
	result.summary = fmt.Sprintf("Boarded %s, %s in all.", events.FormatCount(len(shots), "shot"), log.TotalLength().FormatClock())
	return result
}

// findEditedInPoint returns the in point on the current card at path, unless a note set it. Such a note applies again while it stands.
func (w wake) findEditedInPoint(path string) string {
	card := sheet.Parse(w.currentText(path))
	if slices.ContainsFunc(card.GetAll("Note"), func(note string) bool {
		field, _ := sheet.ParseField(note)
		return strings.EqualFold(field.Key, artifact.InPointField)
	}) {
		return ""
	}
	return card.Get(artifact.InPointField)
}

func buildTakeCard(shot *artifact.Shot, lightSheet sheet.Sheet, sounds []string) sheet.Sheet {
	out := sheet.Sheet{Title: "Card " + shot.Number}
	out.Add(artifact.SceneNumberKey, shot.SceneNumber)
	out.Add("Picture", describePicture(shot))
	out.Add("Action", shot.Action)
	out.Add("Text", shot.Text)
	out.AddList("Camera", slices.DeleteFunc([]string{shot.Lens, shot.Move}, func(s string) bool { return s == "" }))
	out.Add("Palette", lightSheet.Get("Palette"))
	for _, line := range shot.Lines {
		out.Add("Line", line.String())
	}
	out.Add("State", shot.States...)
	out.Add("Change", shot.Changes...)
	out.Add("Sound", sounds...)
	out.Add("Duration", shot.Duration.String())
	out.Add("Note", shot.Notes...)
	return out
}

func describePicture(shot *artifact.Shot) string {
	if shot.Framing == titleCard {
		return titleCard
	}
	parts := []string{shot.Framing, shot.Composition, sheet.CollapseSpaces(string(shot.Setting) + " " + shot.Location + " " + shot.Time)}
	if shot.Composition == "" {
		parts[1] = sheet.JoinWithAnd(shot.Cast)
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}

// assignCuesToShots returns each shot's sounds. The cues must be in scene order.
func assignCuesToShots(cues sheet.Sheet, shots []artifact.Shot) [][]string {
	soundsByShot := make([][]string, len(shots)+1)
	soundsByShot[0] = []string{cues.Get("Ambience")}
	var passages []string
	for _, row := range cues.Rows {
		passages = append(passages, continuity.TrimQuotationMarks(cues.GetCell(row, "At")))
	}
	for i, shotIndex := range continuity.AlignPassages(shots, passages) {
		row := cues.Rows[i]
		extent := readCueExtent(cues.GetCell(row, "Lasts"), shots[shotIndex:])
		soundsByShot[shotIndex] = append(soundsByShot[shotIndex], artifact.FormatCue(cues.GetCell(row, "Kind"), cues.GetCell(row, "Cue"), extent))
	}
	return soundsByShot
}

// readCueExtent parses the Lasts cell of a cue. remainingShots starts with the cue's shot, and is searched for the passage of a cell
// such as "until the door shuts".
func readCueExtent(cell string, remainingShots []artifact.Shot) artifact.Extent {
	extent := artifact.ReadExtent(cell)
	if passage, found := strings.CutPrefix(cell, "until "); found && extent.IsZero() && len(remainingShots) > 0 {
		extent.LastShot = remainingShots[continuity.AlignPassages(remainingShots, []string{continuity.TrimQuotationMarks(passage)})[0]].Number
	}
	return extent
}

// minTakeLength returns the greater of half the shot's duration and its speech at BriskWordsPerMinute, capped at the duration.
func minTakeLength(shot *artifact.Shot) artifact.Seconds {
	return min(shot.Duration, max(shot.ComputeSpeechLength(), (shot.Duration+1)/2))
}
