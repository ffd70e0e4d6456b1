package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/checks"
	"spiral/templates/film/sheet"
)

// spellingMerge is a misspelt cue that the Director's ruling merged into its part.
type spellingMerge struct {
	checks.Misspelling
	ruling string
}

func writeCast(w wake) taskResult {
	castSheets := artifact.ParseInFilmOrder(w.ListFiles(bundle.Input), artifact.CastSheetPath)
	var merges []spellingMerge
	spellings := artifact.Spellings{}
	for _, misspelling := range checks.FindMisspellings(artifact.AggregateParts(castSheets, nil)) {
		if ruling, ok := w.findUpheldRuling(misspelling.Reason()); ok {
			merges, spellings[misspelling.Cue] = append(merges, spellingMerge{misspelling, ruling}), misspelling.Name
		}
	}
	parts := filterSpeakingParts(artifact.AggregateParts(castSheets, addShortNames(spellings, artifact.AggregateParts(castSheets, spellings))))
	result := taskResult{summary: "Drew up " + events.FormatCount(len(parts), "speaking part") + "."}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	pathByName := assignSheetPaths(artifact.CastEntity, names)
	for _, part := range parts {
		result.drafts = append(result.drafts, draft{pathByName[part.Name], buildCastSheet(part, parts[0].SpeechCount, merges)})
	}
	for _, m := range merges {
		result.summary += fmt.Sprintf(" %s is %s.", m.Cue, m.Name)
	}
	result.drafts = append(result.drafts, buildSpellingSheets(merges)...)
	return result
}

func filterSpeakingParts(parts []artifact.Part) []artifact.Part {
	return slices.DeleteFunc(parts, func(p artifact.Part) bool { return p.SpeechCount == 0 })
}

// addShortNames returns spellings plus each silent name, such as "Don", that matches exactly one speaking part by prefix.
func addShortNames(spellings artifact.Spellings, parts []artifact.Part) artifact.Spellings {
	extendedSpellings, speakingParts := maps.Clone(spellings), filterSpeakingParts(slices.Clone(parts))
	for _, silentPart := range parts[len(speakingParts):] {
		matchingParts := slices.DeleteFunc(slices.Clone(speakingParts), func(p artifact.Part) bool {
			return !strings.HasPrefix(p.Name, silentPart.Name+" ") && !strings.HasPrefix(silentPart.Name, p.Name+" ")
		})
		if len(matchingParts) == 1 {
			extendedSpellings[silentPart.Name] = matchingParts[0].Name
		}
	}
	return extendedSpellings
}

// assignSheetPaths maps each of names to its sheet's path. Names with the same stem are numbered alphabetically, so that their
// order in the script changes no path.
func assignSheetPaths(kind artifact.EntityKind, names []string) map[string]string {
	pathByName, countByStem := map[string]string{}, map[string]int{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		stem := artifact.FileStem(name)
		if countByStem[stem]++; countByStem[stem] > 1 {
			stem += fmt.Sprintf("_%d", countByStem[stem])
		}
		pathByName[name] = string(kind) + stem + ".md"
	}
	return pathByName
}

func buildCastSheet(part artifact.Part, maxSpeechCount int, merges []spellingMerge) sheet.Sheet {
	out := sheet.Sheet{Title: part.Name}
	out.Add("Part", classifyBilling(part, maxSpeechCount))
	out.Add("Introduced", part.Introduction)
	out.Add("Speeches", fmt.Sprint(part.SpeechCount))
	out.AddList("Speaks in", part.SpeakingScenes)
	out.AddList("Only heard in", part.HeardScenes)
	out.AddList("Silent in", part.SilentScenes)
	for _, m := range merges {
		if m.Name == part.Name {
			out.Add("Also cued as", m.Cue)
			out.Add("Ruling", m.ruling)
		}
	}
	return out
}

func classifyBilling(part artifact.Part, maxSpeechCount int) string {
	switch {
	case len(part.SpeakingScenes)+len(part.SilentScenes) == 0:
		return "voice only"
	case part.SpeechCount*5 >= maxSpeechCount*2:
		return "lead"
	case len(part.SpeakingScenes)+len(part.HeardScenes) > 1:
		return "supporting"
	}
	return "day player"
}

// buildSpellingSheets returns sheets only for the scenes that have a misspelling, so that no other scene's tasks become due.
func buildSpellingSheets(merges []spellingMerge) []draft {
	pairsByScene := map[string][]string{}
	for _, m := range merges {
		for _, scene := range m.Scenes {
			pairsByScene[scene] = append(pairsByScene[scene], m.Cue+" = "+m.Name)
		}
	}
	var drafts []draft
	for _, scene := range slices.Sorted(maps.Keys(pairsByScene)) {
		out := sheet.Sheet{Title: "Spellings"}
		out.Add("Same part", slices.Sorted(slices.Values(pairsByScene[scene]))...)
		drafts = append(drafts, draft{artifact.SpellingsPath.Expand(scene), out})
	}
	return drafts
}

func writePerformance(w wake) taskResult {
	scene := w.parseScene()
	out := sheet.Sheet{Title: scene.Sluglines[0].Heading, Columns: []string{"Cue", "Presence", "Speeches", "Does", "Plays it"}}
	sentences := scene.ActionSentences()
	for _, character := range scene.Characters {
		presence := "only heard"
		if character.IsOnScreen {
			presence = "seen"
		}
		out.AddRow(character.Name, presence, fmt.Sprint(character.SpeechCount), describeBusiness(sentences, character.Name), strings.Join(sheet.RemoveDuplicates(character.Directions), "; "))
	}
	if len(out.Rows) == 0 {
		out.Add("Cast", "nobody is named")
	}
	return taskResult{
		summary: "Noted the playing for " + events.FormatIrregularCount(len(out.Rows), "person", "people") + ".",
		drafts:  []draft{{artifact.PerformancePath.Expand(w.Subject), out}},
	}
}

const maxBusinessLength = 240

// describeBusiness returns the first of sentences that mention name, which describe wardrobe and hand props.
func describeBusiness(sentences []string, name string) string {
	business := ""
	for _, sentence := range sentences {
		if utf8.RuneCountInString(business) > maxBusinessLength+1 {
			break
		}
		if breakdown.MentionsName(sentence, name) {
			business += " " + sentence
		}
	}
	return sheet.TruncateText(business, maxBusinessLength)
}
