package artifact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

const maxIntroductionLength = 110

// BuildCastSheet lists a scene's characters. The sheet is short because the Characters department reads all scenes' sheets in
// one request.
func BuildCastSheet(characters []breakdown.Character) sheet.Sheet {
	var out sheet.Sheet
	var speakingNames, heardNames, silentNames, distinctNames, introductions []string
	for _, character := range characters {
		switch nameWithCount := fmt.Sprintf("%s (%d)", character.Name, character.SpeechCount); {
		case character.SpeechCount == 0:
			silentNames = append(silentNames, character.Name)
		case character.IsOnScreen:
			speakingNames = append(speakingNames, nameWithCount)
		default:
			heardNames = append(heardNames, nameWithCount)
		}
		if character.IsDistinct {
			distinctNames = append(distinctNames, character.Name)
		}
		if character.Introduction != "" {
			introductions = append(introductions, character.Name+": "+shortenAroundName(character.Introduction, character.Name))
		}
	}
	out.AddList("Speaks", speakingNames)
	out.AddList("Heard", heardNames)
	out.AddList("Silent", silentNames)
	if len(characters) == 0 {
		out.Add("Speaks", "none")
	}
	out.AddList("Distinct", distinctNames)
	out.Add("Introduces", introductions...)
	return out
}

// shortenAroundName truncates sentence, starting at name if name would otherwise be cut off.
func shortenAroundName(sentence, name string) string {
	if index := strings.Index(sentence, name); len(sentence) > maxIntroductionLength && index > maxIntroductionLength/3 {
		sentence = "…" + sentence[index:]
	}
	return sheet.TruncateText(sentence, maxIntroductionLength)
}

// ReadCastSheet parses the characters of a scene.
func ReadCastSheet(input sheet.Sheet) []breakdown.Character {
	characters := slices.Concat(parseCastItems(input.GetList("Speaks", "Speaking"), 1, true), parseCastItems(input.GetList("Heard"), 1, false), parseCastItems(input.GetList("Silent"), 0, true))
	for i := range characters {
		characters[i].IsDistinct = slices.Contains(input.GetList("Distinct"), characters[i].Name)
	}
	for _, introduction := range input.GetAll("Introduces") {
		name, sentence, _ := strings.Cut(introduction, ":")
		if i := slices.IndexFunc(characters, func(p breakdown.Character) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
			characters[i].Introduction = strings.TrimSpace(sentence)
		}
	}
	return characters
}

func parseCastItems(items []string, defaultSpeechCount int, isOnScreen bool) []breakdown.Character {
	var characters []breakdown.Character
	for _, item := range items {
		cue, countText, _ := strings.Cut(item, "(")
		if emptyCastPattern().MatchString(item) {
			continue
		}
		for _, name := range breakdown.SplitCueNames(cue) {
			characters = append(characters, breakdown.Character{Name: name, SpeechCount: cmp.Or(int(parseNumber(leadingDigitsPattern().FindString(countText))), defaultSpeechCount), IsOnScreen: isOnScreen})
		}
	}
	return characters
}

// Part is one character across the film. Its scene lists are in film order.
type Part struct {
	Name                                      string
	SpeechCount                               int
	Introduction                              string
	IsDistinct                                bool
	SpeakingScenes, HeardScenes, SilentScenes []string
}

// AggregateParts sums castSheets into parts, sorted by descending speech count. Cues are resolved through spellings.
func AggregateParts(castSheets []SceneSheet, spellings Spellings) []Part {
	var parts []Part
	indexByName := map[string]int{}
	for _, castSheet := range castSheets {
		for _, character := range ReadCastSheet(castSheet.Sheet) {
			name := spellings.ResolveCue(character.Name)
			if _, ok := indexByName[name]; !ok {
				indexByName[name], parts = len(parts), append(parts, Part{Name: name})
			}
			parts[indexByName[name]].addAppearance(castSheet.Scene, character)
		}
	}
	slices.SortFunc(parts, func(a, b Part) int { return cmp.Or(b.SpeechCount-a.SpeechCount, cmp.Compare(a.Name, b.Name)) })
	return parts
}

func (p *Part) addAppearance(scene string, character breakdown.Character) {
	p.SpeechCount += character.SpeechCount
	p.Introduction, p.IsDistinct = cmp.Or(p.Introduction, character.Introduction), p.IsDistinct || character.IsDistinct
	scenes := &p.SpeakingScenes
	if character.SpeechCount == 0 {
		scenes = &p.SilentScenes
	} else if !character.IsOnScreen {
		scenes = &p.HeardScenes
	}
	if !slices.Contains(*scenes, scene) {
		*scenes = append(*scenes, scene)
	}
}

// Spellings maps a misspelt cue to the name of its part.
type Spellings map[string]string

// ResolveCue returns the name of the part that cue refers to.
func (s Spellings) ResolveCue(cue string) string { return cmp.Or(s[cue], cue) }

// ResolveCues returns the names of the parts that cues refer to, without duplicates.
func (s Spellings) ResolveCues(cues []string) []string {
	var names []string
	for _, cue := range cues {
		names = append(names, s.ResolveCue(cue))
	}
	return sheet.RemoveDuplicates(names)
}

// ReadSpellings parses the fields of text that have the form "Same part: MARRIT = MARIT".
func ReadSpellings(text string) Spellings {
	spellings := Spellings{}
	for _, pair := range sheet.Parse(text).GetAll("Same part") {
		if cue, name, ok := strings.Cut(strings.ToUpper(pair), "="); ok {
			spellings[strings.TrimSpace(cue)] = strings.TrimSpace(name)
		}
	}
	return spellings
}

var femaleWords, maleWords = sheet.NewWordSet("she her woman female girl lady mother mrs ms miss wife daughter"), sheet.NewWordSet("he him his man male boy father mr husband son")

// DescribesWoman reports whether a description uses English words for a woman.
func DescribesWoman(description string) bool { return femaleWords.OccursIn(description) }

// DescribesMan reports whether a description uses English words for a man.
func DescribesMan(description string) bool { return maleWords.OccursIn(description) }
