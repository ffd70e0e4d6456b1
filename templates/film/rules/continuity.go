package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/continuity"
	"spiral/templates/film/sheet"
)

const garmentExpr = `(?:his|her|their|an?|the) ((?:[\pL-]+,? ){0,3}?)(coat|overcoat|raincoat|jacket|hat|cap|scarf|headscarf|gloves|dress|gown|suit|tuxedo|uniform|shirt|sweater|cardigan|robe|apron|boots|shoes|glasses|mask|helmet)\b`

var (
	wardrobePattern     = lazy.Regexp(`(?i)\b(?:(puts on|pulls on|slips on|shrugs on|changes into|dons)|(takes off|pulls off|slips off|removes|sheds)|wears|wearing) ` + garmentExpr)
	weatherStartPattern = lazy.Regexp(`(?i)\b(?:(?:starts|begins)(?: to)? (rain|snow)(?:ing)?|(rain|snow) (?:starts|begins))\b`)
	weatherEndPattern   = lazy.Regexp(`(?i)\b(?:stops (?:rain|snow)ing|(?:rain|snow) stops)\b`)
	directTimePattern   = lazy.Regexp(`(?i)\b(continuous|moments later|same time)\b`)
	pastStrandPattern   = lazy.Regexp(`(?i)\b(flashback|dream|past)\b`)
)

// writeRecord records what fixed phrases state: garments that a named character puts on, wears or takes off, and rain or snow
// that starts or stops.
func writeRecord(w wake) taskResult {
	scene := w.parseScene()
	heading := scene.Sluglines[0].Heading
	record := continuity.Record{Strand: continuity.MainStrand, Gap: continuity.SameDay}
	if pastStrandPattern().MatchString(heading) {
		record.Strand = "past"
	}
	if directTimePattern().MatchString(heading) {
		record.Gap = continuity.Directly
	}
	for _, sentence := range scene.ActionSentences() {
		record.Facts = append(append(record.Facts, findWardrobeFacts(&scene, sentence)...), findWeatherFacts(sentence)...)
	}
	return taskResult{
		summary: "Recorded " + events.FormatCount(len(record.Facts), "fact") + " of wardrobe and weather. Props, injuries and deaths need a language model.",
		drafts:  []draft{{artifact.RecordPath.Expand(w.Subject), record.ToSheet(heading)}},
	}
}

// findWardrobeFacts returns the garment in sentence, if exactly one character is named before it.
func findWardrobeFacts(scene *breakdown.Scene, sentence string) []continuity.Fact {
	indexes := wardrobePattern().FindStringIndex(sentence)
	if indexes == nil || negationWords.OccursIn(sentence[:indexes[0]]) {
		return nil
	}
	names, match := scene.ListShownCast(sentence[:indexes[0]]), wardrobePattern().FindStringSubmatch(sentence)
	if len(names) != 1 {
		return nil
	}
	fact := continuity.Fact{
		Entity: names[0], Aspect: strings.ToLower(match[4]), Value: strings.TrimSuffix("on, "+strings.TrimSpace(strings.ToLower(match[3])), ", "),
		IsChange: match[1]+match[2] != "", Span: continuity.ForFilm, Passage: sheet.TruncateText(sentence, 2*breakdown.MaxBeatLength),
	}
	if match[2] != "" {
		fact.Value = "off"
	}
	return []continuity.Fact{fact}
}

func findWeatherFacts(sentence string) []continuity.Fact {
	before := continuity.Fact{Entity: continuity.World, Aspect: continuity.Weather, Value: "dry", Span: continuity.ForScene, Passage: sheet.TruncateText(sentence, 2*breakdown.MaxBeatLength)}
	after := before
	after.IsChange = true
	if match := weatherStartPattern().FindStringSubmatch(sentence); match != nil {
		after.Value = strings.ToLower(match[1] + match[2])
		return []continuity.Fact{before, after}
	}
	if match := weatherEndPattern().FindString(sentence); match != "" {
		before.Value = map[bool]string{true: "rain", false: "snow"}[strings.Contains(strings.ToLower(match), "rain")]
		return []continuity.Fact{before, after}
	}
	return nil
}

func writeStates(w wake) taskResult {
	film := continuity.Fold(w.ListFiles(bundle.Input))
	result := taskResult{summary: "Folded the records of " + events.FormatCount(len(film.Scenes), "scene") + " into the state at each."}
	for _, state := range film.Scenes {
		result.drafts = append(result.drafts, draft{artifact.StatePath.Expand(state.Scene), state.ToSheet()})
	}
	return result
}

// writeReport lists a scene's shots, one a row, so that the review across scenes can read the whole film.
func writeReport(w wake) taskResult {
	shots := artifact.ReadShots(w.ListFiles(bundle.Input))
	if len(shots) == 0 {
		return taskResult{summary: "The scene has no shots to report."}
	}
	out := sheet.Sheet{Columns: []string{"Shot", "Length", "Frame", "Shows", "Happens"}}
	var totalLength artifact.Seconds
	for _, shot := range shots {
		happenings := []string{cmp.Or(shot.Text, shot.Action)}
		for _, line := range shot.Lines {
			happenings = append(happenings, line.Speaker+" speaks.")
		}
		for _, change := range shot.Changes {
			happenings = append(happenings, "["+change+"]")
		}
		totalLength += shot.Duration
		frame := slices.DeleteFunc([]string{shot.Framing, shot.Move, shot.Composition}, func(text string) bool { return text == "" })
		out.AddRow(shot.Number, shot.Duration.String(), strings.Join(frame, "; "), strings.Join(slices.Concat(shot.Cast, shot.Props), ", "), strings.Join(sheet.RemoveDuplicates(happenings), " "))
	}
	out.Add("Length", totalLength.String())
	return taskResult{summary: fmt.Sprintf("Reported %s, %s.", events.FormatCount(len(shots), "shot"), totalLength.FormatClock()), drafts: []draft{{artifact.ReportPath.Expand(w.Subject), out}}}
}
