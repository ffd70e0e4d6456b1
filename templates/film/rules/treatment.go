package rules

import (
	"cmp"
	"slices"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// approach is a predefined shooting style. Its move replaces every static move, and its key is appended to every scene's light.
type approach struct{ pitch, move, key string }

const defaultDirection = "classical"

var approachByDirection = map[string]approach{
	defaultDirection: {"A still camera and motivated light, so that the people carry it.", "", ""},
	"observational":  {"Handheld throughout, in whatever light the place has.", "handheld", "available light only"},
	"expressionist":  {"Every frame creeps inward, under hard side light with deep shadows.", "slow push in", "hard, from the side"},
	"lyrical":        {"Steadicam drifts between people, softly lit from behind.", "Steadicam", "softened, from behind"},
	"kinetic":        {"Tracking shots chase the action, bright enough to move anywhere.", "tracking", "raised to high key"},
	"austere":        {"Locked-off frames, with one flat source and no fill.", "locked off", "one flat source, no fill"},
}

// writeTreatment presents the predefined approaches and labels them as such, since the rules cannot write an original pitch.
func writeTreatment(w wake) taskResult {
	activeDirection := valueFromNotes(w, artifact.TreatmentPath, parseDirection, w.findActiveDirection())
	out := sheet.Sheet{Title: "Treatment"}
	out.Add("Direction", activeDirection)
	out.Add("Idea", approachByDirection[activeDirection].pitch)
	out.Add("Move", approachByDirection[activeDirection].move)
	out.Add("Key", approachByDirection[activeDirection].key)
	out.Add("Source", "a stock approach from the rules, not written for this film")
	result := taskResult{summary: "Follows the " + activeDirection + " approach. These are stock approaches: rules do not write.", drafts: []draft{{artifact.TreatmentPath, out}}}
	for _, direction := range w.Directions {
		pitch := events.Treatment{Direction: direction, Pitch: cmp.Or(approachByDirection[direction].pitch, "No stock approach: "+direction+".")}
		if result.treatments = append(result.treatments, pitch); direction == activeDirection {
			slices.Reverse(result.treatments)
		}
	}
	return result
}

// findActiveDirection returns the approach named by the latest answer or guess, or defaultDirection.
func (w wake) findActiveDirection() string {
	for _, question := range slices.Backward(w.Questions) {
		if direction := parseDirection(question.Answer); direction != "" && question.Question == bundle.TreatmentQuestion {
			return direction
		}
	}
	return defaultDirection
}

// parseDirection returns the first approach that text names, or "".
func parseDirection(text string) string {
	for _, word := range sheet.SplitWords(stripNegatedClauses(text)) {
		if _, found := approachByDirection[word]; found {
			return word
		}
	}
	return ""
}
