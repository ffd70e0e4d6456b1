package breakdown

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"spiral/templates/film/sheet"
)

// Roster indexes the names of a film's people. The zero value is empty.
type Roster struct {
	// nameByKey maps the lower-case words of a name or an alias to the name.
	nameByKey map[string]string
	// namesByWord maps each distinctive word to the names that have it.
	namesByWord map[string][]string
	// unspacedNames are in a script without spaces, and are matched as substrings.
	unspacedNames []string
	// aliasesByName has an entry for each name.
	aliasesByName map[string][]string
}

// maxNameWords is the word count of the longest name that the action is searched for.
const maxNameWords = 5

func buildKey(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = strings.ToLower(w.text)
	}
	return strings.TrimPrefix(strings.Join(texts, " "), "the ")
}

// AddName adds name and its aliases. An alias that already denotes another name is ignored.
func (r *Roster) AddName(name string, aliases ...string) {
	if r.nameByKey == nil {
		r.nameByKey, r.namesByWord, r.aliasesByName = map[string]string{}, map[string][]string{}, map[string][]string{}
	}
	if _, isKnown := r.aliasesByName[name]; !isKnown {
		words := tokenizeWords(name)
		r.aliasesByName[name], r.nameByKey[buildKey(words)] = nil, cmp.Or(r.nameByKey[buildKey(words)], name)
		if isUnspacedName(name) {
			r.unspacedNames = append(r.unspacedNames, name)
		}
		for _, w := range words {
			if key := strings.ToLower(w.text); len(key) > 1 && !commonWords.Has(key) && !titleWords.Has(key) && !strings.Contains(name, "'S ") {
				r.namesByWord[key] = append(r.namesByWord[key], name)
			}
		}
	}
	for _, alias := range aliases {
		if key := buildKey(tokenizeWords(alias)); r.nameByKey[key] == "" {
			r.nameByKey[key], r.aliasesByName[name] = name, append(r.aliasesByName[name], alias)
		}
	}
}

// ResolveName returns the name of which name is an alias or another spelling, or else name.
func (r *Roster) ResolveName(name string) string {
	return cmp.Or(r.nameByKey[buildKey(tokenizeWords(name))], name)
}

// BuildRoster lists the speakers and the introduced people of scripts, with the other names that the action uses for them.
func BuildRoster(scripts []string) *Roster {
	var roster Roster
	var sentences []string
	speechCountByName := map[string]int{}
	for _, script := range scripts {
		scene := parsePassages(script)
		sentences = append(sentences, scene.ActionSentences()...)
		for _, name := range scene.listedCast {
			speechCountByName[name]++
		}
		for _, speaker := range scene.listSpeakers() {
			speechCountByName[speaker.Name] += speaker.SpeechCount
		}
	}
	// Sort, so that the scene order does not affect the roster.
	slices.Sort(sentences)
	evidence := collectNameEvidence(sentences)
	// Add the most frequent spelling of a name first, and skip the others.
	for _, name := range slices.SortedFunc(maps.Keys(speechCountByName), func(a, b string) int { return cmp.Or(speechCountByName[b]-speechCountByName[a], cmp.Compare(a, b)) }) {
		// A word such as WELL that has only one speech was misread as a cue.
		isMisread := speechCountByName[name] == 1 && (nonNameWords.Has(name) || functionWords.Has(name))
		if isPersonCue(name) && !isMisread && roster.nameByKey[buildKey(tokenizeWords(name))] == "" {
			roster.AddName(name)
		}
	}
	slices.SortStableFunc(evidence.properNames, func(a, b Citation) int { return CountWords(b.Name) - CountWords(a.Name) })
	for _, introduction := range evidence.properNames {
		roster.addIntroducedName(introduction.Name, evidence.lowerCaseWords)
	}
	for _, key := range slices.Sorted(maps.Keys(roster.namesByWord)) {
		if names := roster.namesByWord[key]; len(names) == 1 && isProperWord(key, evidence.lowerCaseWords) && !isRoleName(names[0]) {
			roster.AddName(names[0], strings.ToUpper(key))
		}
	}
	return &roster
}

// hasWord reports whether the lower-case word is a name, an alias or a distinctive word of a name.
func (r *Roster) hasWord(word string) bool {
	return r.nameByKey[word] != "" || len(r.namesByWord[word]) > 0
}

// isPersonCue reports whether cue can be one person's name: it is not a voice, a group or a sentence that was misread as a cue.
func isPersonCue(cue string) bool {
	words := sheet.SplitWords(cue)
	return len(words) > 0 && len(words) < maxNameWords && !isVoiceOnlyCue(cue) && !IsGroupName(cue) &&
		!strings.ContainsAny(cue, `!?"“”…`) && !strings.Contains(cue, "..")
}

// isRoleName reports whether name ends with a noun for a person, as SAIGON WAITER does. Its other words identify nobody.
func isRoleName(name string) bool { return isPersonNoun(name[strings.LastIndexByte(name, ' ')+1:]) }

func isProperWord(text string, lowerCaseWords sheet.WordSet) bool {
	return len(text) > 1 && !lowerCaseWords.Has(text) && !nonNameWords.Has(text) && !isPersonNoun(text) && !isGroupNoun(text) && !titleWords.Has(text)
}

// addIntroducedName adds name as an alias if one of its words is a speaker's whole name, as JOHN is for JOHN SMITH, and otherwise
// as a new person.
func (r *Roster) addIntroducedName(name string, lowerCaseWords sheet.WordSet) {
	words := tokenizeWords(name)
	if r.nameByKey[buildKey(words)] != "" || len(words) == 1 && len(r.namesByWord[buildKey(words)]) > 0 {
		return
	}
	if len(words) > 2 && titleWords.Has(words[0].text) {
		// DR. JULIUS BENNETT is the speaker DR. BENNETT.
		if part := r.nameByKey[buildKey([]word{words[0], words[len(words)-1]})]; part != "" {
			r.AddName(part, name)
			return
		}
	}
	for _, w := range words {
		if part := r.nameByKey[strings.ToLower(w.text)]; part != "" && !wifeTitles.Has(words[0].text) {
			r.AddName(part, name)
			if surname := strings.ToLower(words[len(words)-1].text); len(r.namesByWord[surname]) == 0 || r.nameByKey[surname] == "" {
				r.namesByWord[surname] = sheet.RemoveDuplicates(append(r.namesByWord[surname], part))
			}
			return
		}
	}
	if len(words) > 0 && len(words) < maxNameWords && isProperWord(words[len(words)-1].text, lowerCaseWords) {
		r.AddName(name)
	}
}

// ToSheet converts the roster to a sheet, with the names in alphabetical order.
func (r *Roster) ToSheet() sheet.Sheet {
	out := sheet.Sheet{Title: "Roster", Columns: []string{"Name", "Also called"}}
	for _, name := range slices.Sorted(maps.Keys(r.aliasesByName)) {
		out.AddRow(name, strings.Join(slices.Sorted(slices.Values(r.aliasesByName[name])), ", "))
	}
	return out
}

// ReadRoster parses the text that ToSheet produces.
func ReadRoster(text string) *Roster {
	var roster Roster
	input := sheet.Parse(text)
	for _, row := range input.Rows {
		if name := strings.ToUpper(input.GetCell(row, "Name")); CountWords(name) > 0 {
			roster.AddName(name, sheet.SplitList(input.GetCell(row, "Also called"))...)
		}
	}
	return &roster
}

// ParseScene returns the breakdown of a scene's Fountain text, with the silent characters that r names.
func (r *Roster) ParseScene(text string) Scene {
	scene := parsePassages(text)
	scene.assignCast(r)
	return scene
}
