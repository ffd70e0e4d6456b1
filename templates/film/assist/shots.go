package assist

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// updateShots updates the shots' derived fields and quoted lines. That suffices if only the light or the state has changed.
func (j job) updateShots() (bundle.Answer, bool) {
	statePath := artifact.StatePath.Expand(j.Subject)
	answer := bundle.Answer{Summary: "Updated the light and the state of the shots."}
	for _, file := range j.ListFiles(bundle.Current) {
		for _, line := range artifact.ReadShot(file).Lines {
			file.Text = strings.Replace(file.Text, ": "+line.Text, ": "+j.updateQuotation(line.Text), 1)
		}
		answer.Files = append(answer.Files, file)
	}
	j.addDerivedFields(&answer, j.listShots(&answer))
	if diff, hasChanged := j.FindPart(bundle.Diff, statePath); hasChanged {
		state := continuity.ReadSceneState(j.Subject, j.readText(bundle.Input, statePath))
		answer.Summary = strings.TrimSpace(answer.Summary + " " + state.DescribeNewFacts(diff.Text))
	}
	return answer, j.hasChangedOnly(func(previous events.File) bool {
		return previous.Path == statePath || previous.Path == artifact.LightPath.Expand(j.Subject)
	})
}

// completeShots adds the derived fields to a model's shots. It also fits their durations if they are the scene's first.
func (j job) completeShots(answer *bundle.Answer) {
	shots := j.listShots(answer)
	if len(j.ListFiles(bundle.Current)) == 0 && !slices.ContainsFunc(j.Parts, func(part bundle.Part) bool { return part.Kind == bundle.Note }) {
		fitDurations(shots, artifact.ReadAllottedLength(j.parseScene().Synopsis))
	}
	j.addDerivedFields(answer, shots)
}

func (j job) parseScene() breakdown.Scene {
	return breakdown.ParseScene(j.readText(bundle.Input, screenplay.ScenePath(j.Subject)))
}

// listShots returns the scene's shots after answer is applied.
func (j job) listShots(answer *bundle.Answer) []artifact.Shot {
	keptFiles := slices.DeleteFunc(j.ListFiles(bundle.Current), func(file events.File) bool {
		return slices.Contains(answer.Delete, file.Path) || slices.ContainsFunc(answer.Files, func(other events.File) bool { return other.Path == file.Path })
	})
	return artifact.ReadShots(append(keptFiles, answer.Files...))
}

// addDerivedFields writes to each shot's file its duration, the fields of the heading and the light that it lacks, and its state.
func (j job) addDerivedFields(answer *bundle.Answer, shots []artifact.Shot) {
	state := continuity.ReadSceneState(j.Subject, j.readText(bundle.Input, artifact.StatePath.Expand(j.Subject)))
	state.AnnotateShots(shots)
	slugline, lightPath := j.parseScene().Sluglines[0], artifact.LightPath.Expand(j.Subject)
	light, previousLight := sheet.Parse(j.readText(bundle.Input, lightPath)).Get("Light"), sheet.Parse(j.readText(bundle.Previous, lightPath)).Get("Light")
	for _, shot := range shots {
		path := artifact.ShotPath(j.Subject, shot.Number)
		text := j.readOwnFile(answer, path)
		if shot.Light == "" || shot.Light == previousLight {
			text = sheet.SetFields(text, "Light", light)
		}
		if shot.Duration != artifact.ReadShot(events.File{Text: text}).Duration {
			text = sheet.SetFields(text, "Duration", shot.Duration.String())
		}
		text = sheet.SetFields(text, "Setting", string(cmp.Or(shot.Setting, slugline.Setting)))
		text = sheet.SetFields(text, "Location", cmp.Or(shot.Location, slugline.Location))
		text = sheet.SetFields(text, "Time", cmp.Or(shot.Time, slugline.Time))
		text = sheet.SetFields(text, "Props", strings.Join(shot.Props, ", "))
		text = sheet.SetFields(sheet.SetFields(text, "State", shot.States...), "Change", shot.Changes...)
		setFile(answer, path, text)
	}
}

// maxStretchPercent is the largest difference from a scene's allotted length that fitDurations removes. A larger difference is
// Camera's choice.
const maxStretchPercent = 25

// fitDurations makes each shot long enough for its lines, and then adds or removes seconds until the shots total allottedLength.
func fitDurations(shots []artifact.Shot, allottedLength artifact.Seconds) {
	var totalLength artifact.Seconds
	for i := range shots {
		if shots[i].Duration > 0 {
			shots[i].Duration = max(shots[i].Duration, shots[i].ComputeSpeechLength())
		}
		totalLength += shots[i].Duration
	}
	if difference := max(totalLength-allottedLength, allottedLength-totalLength); len(shots) == 0 || 100*difference > maxStretchPercent*allottedLength {
		return
	}
	computeSlack := func(shot *artifact.Shot) artifact.Seconds {
		return shot.Duration - max(shot.ComputeSpeechLength()+1, 2)
	}
	isAdjusted := make([]bool, len(shots))
	for totalLength != allottedLength {
		step, bestIndex := artifact.Seconds(cmp.Compare(allottedLength, totalLength)), -1
		for i := range shots {
			if !isAdjusted[i] && (step > 0 && shots[i].Duration > 0 || computeSlack(&shots[i]) > 0) && (bestIndex < 0 || computeSlack(&shots[i]) > computeSlack(&shots[bestIndex])) {
				bestIndex = i
			}
		}
		if bestIndex >= 0 {
			shots[bestIndex].Duration, totalLength, isAdjusted[bestIndex] = shots[bestIndex].Duration+step, totalLength+step, true
		} else if slices.Contains(isAdjusted, true) {
			clear(isAdjusted)
		} else {
			return
		}
	}
}

// OmitDerivedFields implements [bundle.Assistant]. It removes each shot's states, and its light if that is the scene's. It
// also summarizes drawings.
func (Assistant) OmitDerivedFields(parts []bundle.Part) {
	summarizeDrawings(parts)
	lightByScene := map[string]string{}
	for _, part := range parts {
		if scene, isLight := artifact.LightPath.Match(part.Path); isLight && part.Kind == bundle.Input {
			lightByScene[scene] = sheet.Parse(part.Text).Get("Light")
		}
	}
	for i, part := range parts {
		scene, isShot := artifact.ShotPaths.Match(part.Path)
		if !isShot || !slices.Contains([]bundle.Kind{bundle.Input, bundle.Current, bundle.Proposed}, part.Kind) {
			continue
		}
		text := sheet.SetFields(part.Text, "State")
		if sheet.Parse(text).Get("Light") == lightByScene[scene] {
			text = sheet.SetFields(text, "Light")
		}
		if text != part.Text {
			parts[i].Text, parts[i].Blob = text, events.Hash{}
		}
	}
}
