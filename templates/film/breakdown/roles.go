package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// maxModifierCount is the number of words that may separate an article from its noun, as in "a solitary young woman".
const maxModifierCount = 3

var (
	// introducingArticles start a noun phrase for someone whom the scene has not mentioned.
	introducingArticles = sheet.NewWordSet("a an another")
	// descriptionPrefixPattern matches the words before a noun phrase that describes or compares someone instead of adding a person.
	descriptionPrefixPattern = lazy.Regexp(`\b(like|as|than|of|for|not|if|is|s|was|were|be|been|being|becomes?|became|into|now|still|once|just|quite|such|what)$`)
)

// listUnnamedParts returns the people that sentence introduces in lower case. Those in actingParts are the subject of a verb, as in
// "A waiter brings the bill".
func listUnnamedParts(sentence string) (actingParts, otherParts []Citation) {
	words := tokenizeWords(sentence)
	for i, head := range words {
		if !head.startsLower() || head.isPossessive || !isPersonNoun(head.text) || i+1 < len(words) && words[i+1].gap == " " && isNounAfterModifier(words[i+1]) {
			continue
		}
		r, hasArticle := findNounPhrase(words, i)
		if !hasArticle || isDescription(words, r) || classifyPresence(words, r) != shown {
			continue
		}
		part := Citation{strings.ToUpper(head.text), sentence}
		if isActing(words, r) && head.text != "figure" {
			actingParts = append(actingParts, part)
		} else {
			otherParts = append(otherParts, part)
		}
	}
	return actingParts, otherParts
}

// modifiedNouns follow a noun for a person that only modifies them, as in "a guard tower".
var modifiedNouns = sheet.NewWordSet("car cars tower uniform suit costume outfit hat boots seat door window station booth post desk room bag badge dog doll carriage bottle monitor magazine movie show")

func isNounAfterModifier(w word) bool {
	return w.isAllCaps() || isPersonNoun(w.text) || isGroupNoun(w.text) || modifiedNouns.Has(w.text) || placeNouns.Has(w.text)
}

// findNounPhrase returns the range from an indefinite article to the noun at headIndex, and whether there is such an article.
func findNounPhrase(words []word, headIndex int) (wordRange, bool) {
	for i := headIndex - 1; i >= max(headIndex-1-maxModifierCount, 0); i-- {
		if introducingArticles.Has(words[i].text) {
			return wordRange{i, headIndex + 1}, true
		}
		if determiners.Has(words[i].text) || functionWords.Has(words[i].text) || prepositions.Has(words[i].text) || words[i].isPossessive {
			break
		}
	}
	return wordRange{}, false
}

// isDescription reports whether the noun phrase r describes someone who has a name, as in "Rory, a guard" or "She is a nurse".
func isDescription(words []word, r wordRange) bool {
	if r.start == 0 {
		return false
	}
	previous, gap := words[r.start-1], words[r.start].gap
	isAfterName := !previous.startsLower() && (r.start > 1 || !nonNameWords.Has(previous.text)) || agePattern().MatchString(previous.text)
	if strings.ContainsAny(gap, ",(-—") {
		return isAfterName
	}
	isExistential := r.start > 1 && strings.EqualFold(words[r.start-2].text, "there") || strings.EqualFold(previous.text, "there")
	isConjunction := strings.EqualFold(previous.text, "as") && isActing(words, r) && r.end < len(words) && startsWithVerb(words[r.end:])
	return !isExistential && !isConjunction && (previous.isPossessive || descriptionPrefixPattern().MatchString(strings.ToLower(previous.text)))
}

// isActing reports whether the noun phrase r is followed by a verb or a participle, or starts a sentence that has a verb.
func isActing(words []word, r wordRange) bool {
	if r.end == len(words) {
		return false
	}
	next := words[r.end]
	if startsWithVerb(words[r.end:]) || next.gap == " " && (strings.HasSuffix(next.text, "ing") || hasHumanVerb(words[r.end:])) {
		return true
	}
	return r.start == 0 && next.text != "who" && slices.ContainsFunc(words[r.end:], func(w word) bool { return humanVerbs.Has(w.text) })
}

// addUnnamedParts casts each unnamed person who acts, and lists the others as doubtful. It skips a noun that is in a character's name.
func (s *Scene) addUnnamedParts(sentences []string) {
	for _, sentence := range sentences {
		actingParts, otherParts := listUnnamedParts(sentence)
		for i, part := range slices.Concat(actingParts, otherParts) {
			switch key := strings.ToLower(part.Name); {
			case s.localRoster.hasWord(key):
			case i < len(actingParts) && !s.hasNameEndingIn(part.Name):
				s.addCharacter(Character{Name: part.Name, IsOnScreen: true, Evidence: sentence})
			default:
				s.Doubtful = append(s.Doubtful, part)
			}
		}
	}
}

func (s *Scene) hasNameEndingIn(noun string) bool {
	return slices.ContainsFunc(s.Characters, func(p Character) bool { return strings.HasSuffix(p.Name, noun) })
}

// demoteRenamedRoles makes a silent role doubtful if a new name directly follows its first appearance, since "A man enters" and the
// cue PELL are usually one person, as are "a cop" and POLICEMAN.
func (s *Scene) demoteRenamedRoles() {
	roleIndexByEvidence := map[string]int{}
	for i, character := range s.Characters {
		if character.SpeechCount == 0 && character.IsOnScreen && isRoleName(character.Name) {
			roleIndexByEvidence[character.Evidence] = i
		}
	}
	if len(roleIndexByEvidence) == 0 {
		return
	}
	var role *Character
	isKnown := map[string]bool{}
	visitName := func(name string, canRename bool) {
		if canRename && role != nil && !isKnown[name] && role.Name != name && (isRoleName(name) || anonymousNouns.OccursIn(role.Name)) {
			role.IsOnScreen, s.Doubtful = false, append(s.Doubtful, Citation{role.Name, role.Evidence})
		}
		isKnown[name] = true
	}
	for _, passage := range s.Passages {
		for _, name := range passage.Speakers {
			visitName(name, passage.Voice == OnScreen)
		}
		if role = nil; passage.Kind != Action {
			continue
		}
		for _, sentence := range SplitSentences(passage.Text) {
			if index, isFound := roleIndexByEvidence[sentence]; isFound {
				role = &s.Characters[index]
			}
			for _, m := range s.findMentions(sentence, &Roster{}) {
				visitName(m.name, m.isApposition && !isRoleName(m.name))
			}
		}
	}
}

// anonymousNouns describe a person whose name the script has not given yet.
var anonymousNouns = sheet.NewWordSet("man woman boy girl kid guy lady gentleman person stranger teenager teen driver")
