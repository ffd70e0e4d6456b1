package rules

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// maxAnchorLength limits the passage excerpt, in characters, by which the Unit matches a cue to its shot.
const maxAnchorLength = 60

var ambienceRules = []keywordRule{
	newKeywordRule("river riverside creek stream", "running water"), newKeywordRule("sea beach pier harbour harbor slip stern", "water and wind"),
	newKeywordRule("pool", "pool filter and lapping water"), newKeywordRule("ferry boat ship wheelhouse", "a ship's hum"),
	newKeywordRule("forest woods swamp", "leaves and insects"), newKeywordRule("field farm patio backyard yard garden", "wind in grass"),
	newKeywordRule("street road highway blvd parking", "distant traffic"), newKeywordRule("airplane plane 747", "cabin drone"),
	newKeywordRule("driving truck bus", "engine and road"), newKeywordRule("hospital", "ventilation and far-off trolleys"),
	newKeywordRule("restaurant bar café cafe diner circus fair party", "crowd walla"), newKeywordRule("office newsroom", "phones and keyboards"),
	newKeywordRule("kitchen", "refrigerator hum"), newKeywordRule("church garage vault basement", "a hard echo"),
}

func writeCues(w wake) taskResult {
	scene := w.parseScene()
	spellings := artifact.ReadSpellings(w.inputText(artifact.SpellingsPath.Expand(w.Subject)))
	out := sheet.Sheet{Title: scene.Sluglines[0].Heading, Columns: []string{"Kind", "Cue", "At"}}
	out.Add("Ambience", describeAmbience(&scene))
	out.AddList("Sync dialogue", spellings.ResolveCues(listSyncSpeakers(&scene)))
	isNonEnglish := breakdown.IsNonEnglish(strings.Join(scene.ActionSentences(), " "))
	for _, passage := range scene.Passages {
		if kind, cue := findVoiceCue(&scene, passage, spellings); kind != "" {
			out.AddRow(kind, cue, sheet.TruncateText(passage.Text, maxAnchorLength))
		} else if passage.Kind == breakdown.Action {
			for _, sentence := range breakdown.SplitSentences(passage.Text) {
				if kind, cue := findActionCue(&scene, sentence, isNonEnglish); kind != "" {
					out.AddRow(kind, cue, sheet.TruncateText(sentence, maxAnchorLength))
				}
			}
		}
	}
	return taskResult{summary: "Spotted " + events.FormatCount(len(out.Rows), "cue") + " over " + out.Get("Ambience") + ".",
		drafts: []draft{{artifact.CuesPath.Expand(w.Subject), out}}, offers: w.offerSilence(&scene)}
}

func describeAmbience(scene *breakdown.Scene) string {
	slugline := scene.Sluglines[0]
	baseLayer := "open air"
	switch {
	case slugline.Setting == "":
		baseLayer = "the bed of the scene before"
	case slugline.Setting == screenplay.Interior:
		baseLayer = "room tone"
	case slugline.Period() == breakdown.Night:
		baseLayer = "night air"
	}
	layers := append([]string{baseLayer}, matchKeywords(ambienceRules, slugline.Heading)...)
	for _, condition := range matchSceneKeywords(weatherRules, scene) {
		if condition == "rain" || condition == "storm" {
			layers = append(layers, condition)
		}
	}
	return strings.Join(layers, ", ")
}

func listSyncSpeakers(scene *breakdown.Scene) []string {
	var speakers []string
	for _, passage := range scene.Passages {
		if passage.Voice == breakdown.OnScreen {
			speakers = append(speakers, passage.Speakers...)
		}
	}
	return slices.DeleteFunc(speakers, scene.IsOnlyHeard)
}

// findVoiceCue returns the cue for a speech that must be recorded separately from the production track.
func findVoiceCue(scene *breakdown.Scene, passage breakdown.Passage, spellings artifact.Spellings) (kind, cue string) {
	speakers := sheet.JoinWithAnd(spellings.ResolveCues(passage.Speakers))
	switch {
	case passage.IsSung:
		return "music", cmp.Or(speakers, "a voice") + " sings"
	case passage.Kind != breakdown.Speech:
		return "", ""
	case passage.Voice == breakdown.VoiceOver:
		return "voice", speakers + ", voice-over"
	case passage.Voice == breakdown.OffScreen || slices.ContainsFunc(passage.Speakers, scene.IsOnlyHeard):
		return "voice", speakers + ", off screen"
	case passage.IsDual:
		return "voice", speakers + " overlaps, on a separate microphone"
	}
	return "", ""
}

var (
	// soundWordPattern matches words that always imply a sound. capsSoundWordPattern matches words that imply one only in
	// capitals.
	soundWordPattern = newInflectedPattern(`applau(d|se) bark beep clang clatter crackl creak explo(d|sion) growl gunshot gunfire hiss honk howl
		laugh laughter roar rumbl scream screech shatter shriek siren slam splash thud thump whistl`)
	capsSoundWordPattern = newInflectedPattern(`bang bell blast boom buzz cheer chime click cough crack crash crunch cr(y|ie) door doorbell drip engine fir
		footstep gasp groan horn hum knock moan murmur noise phone plink pop rattl ring rip rustl shout shudder smack smash snap snor
		sound squeak squeal thunder tick whisper yell`)
	scorePattern       = lazy.Regexp(`\b(MUSIC|SCORE|MUSIQUE|MUSIK)\b|MÚSICA|\b[Mm]usic (plays|starts|begins|swells|ris|builds)`)
	scoreEndPattern    = lazy.Regexp(`(?i)\b(music|score) (stops|ends|dies|(fades|cuts|drops) (out|away))|\bno music\b`)
	sourceMusicPattern = lazy.Regexp(`(?i)\b(sings|singing|hums a|humming|(piano|guitar|violin|radio|band|organ|orchestra) (plays|plinks|strikes up|blares)|` +
		`play(s|ing) (the |a )?(piano|guitar|violin|organ|song|tune))\b`)
	silencePattern = lazy.Regexp(`(?i)\b(silence|long (beat|pause)|falls? silent|goes quiet)\b`)
	// soundSourcePattern matches the noun before a sound in capitals, as in "the ramp CLANGS".
	soundSourcePattern = lazy.Regexp(`\b(?:[Tt]he|[Aa]n?) ((?:[\pL'’]+ )?\p{Ll}+) \p{Lu}+S\b`)
)

func newInflectedPattern(stems string) lazy.Pattern {
	return lazy.Regexp(`(?i)\b(` + strings.Join(strings.Fields(stems), "|") + `)(e|s|es|[mp]?ed|[mp]?ing)?\b`)
}

// maxScoreCueLength limits the description of a score cue, in characters.
const maxScoreCueLength = 120

var clauseSeparatorPattern = lazy.Regexp(`,? (as|while|when) |, (and|but|then) |; `)

// describeScore returns the clause of sentence that matches scorePattern, which is the script's description of the music.
func describeScore(sentence string) string {
	for _, clause := range clauseSeparatorPattern().Split(sentence, -1) {
		if scorePattern().MatchString(clause) && breakdown.CountWords(clause) > 1 {
			return strings.ToLower(sheet.TruncateText(strings.TrimRight(clause, ".!"), maxScoreCueLength))
		}
	}
	return "instrumental underscore"
}

// findActionCue returns the sound cue in sentence. If isNonEnglish is set, any upper-case phrase counts as a sound.
func findActionCue(scene *breakdown.Scene, sentence string, isNonEnglish bool) (kind, cue string) {
	markedPhrases := sheet.RemoveDuplicates(listMarkedElements(scene, sentence))
	sounds := slices.DeleteFunc(slices.Clone(markedPhrases), func(m string) bool {
		return !capsSoundWordPattern().MatchString(m) && !soundWordPattern().MatchString(m)
	})
	switch isNegated := negationWords.OccursIn(sentence); {
	case sourceMusicPattern().MatchString(sentence) && !isNegated:
		return "music", strings.ToLower(sourceMusicPattern().FindString(sentence)) + ", within the scene"
	case scoreEndPattern().MatchString(sentence):
		return "music", "stops"
	case scorePattern().MatchString(sentence):
		return "music", describeScore(sentence)
	case len(sounds) > 0:
		if match := soundSourcePattern().FindStringSubmatch(sentence); match != nil && strings.HasSuffix(match[0], sounds[0]) {
			sounds[0] = match[1] + " " + sounds[0]
		}
		return "effect", strings.ToLower(strings.Join(sounds, ", "))
	case soundWordPattern().MatchString(sentence) && !isNegated:
		return "effect", strings.ToLower(soundWordPattern().FindString(sentence))
	case silencePattern().MatchString(sentence):
		return "silence", "ambience alone"
	case isNonEnglish && len(markedPhrases) > 0:
		return "effect", strings.Join(markedPhrases, ", ") + ", if the capitals mean a sound"
	}
	return "", ""
}
