package breakdown

import (
	"slices"
	"strings"

	"spiral/templates/film/sheet"
)

var (
	articles = sheet.NewWordSet("a an the")
	// describingWords start a phrase that describes a person, not an action.
	describingWords = sheet.NewWordSet("in with wears wearing dressed")
	linkingWords    = sheet.NewWordSet("and who but then now still")
)

// maxAppearanceWords limits the words after a name that are searched for its description.
const maxAppearanceWords = 60

// ExtractAppearance returns what sentence says about the looks of the person called name, without what the person does: the noun
// phrase around the name, and a later phrase about clothes. It returns sentence if that lacks name as a word.
func ExtractAppearance(sentence, name string) string {
	words := tokenizeWords(sentence)
	r, isFound := findMention(words, name)
	if !isFound {
		return sentence
	}
	for r.end < len(words) && words[r.end].gap == " " && isSurname(words[r.end-1], words[r.end], sentence) && !isActionStart(words, r.end) {
		r.end++
	}
	words = words[:min(len(words), r.end+maxAppearanceWords)]
	var phrases []string
	addPhrase := func(start, end int) {
		if start < end {
			phrases = append(phrases, strings.NewReplacer(" (", ", ", ")", "").Replace(wordRange{start, end}.joinWordsAsWritten(words)))
		}
	}
	if start := findNounPhraseStart(words, r.start); words[r.start].gap != " " {
		addPhrase(start, r.start)
	} else if start+1 < r.start {
		addPhrase(start, r.end)
	}
	start, end := findDescription(words, r.end)
	if addPhrase(start, end); start < end && strings.Trim(words[start].text, "0123456789") == "" && agePattern().MatchString(words[start].text) {
		phrases[len(phrases)-1] = "aged " + phrases[len(phrases)-1]
	}
	addPhrase(findClothes(words, end))
	return strings.Join(phrases, ", ")
}

// joinWordsAsWritten is joinWords with the possessive endings.
func (r wordRange) joinWordsAsWritten(words []word) string {
	words = slices.Clone(words)
	for i := range words {
		if words[i].isPossessive {
			words[i].text += "'s"
		}
	}
	return r.joinWords(words)
}

// findNounPhraseStart returns the index of the article of the noun phrase that directly precedes or includes words[nameIndex], or
// nameIndex if there is none.
func findNounPhraseStart(words []word, nameIndex int) int {
	if nameIndex == 0 || words[nameIndex].gap != " " && !isPersonNoun(words[nameIndex-1].text) {
		return nameIndex
	}
	for i := nameIndex - 1; i >= max(nameIndex-contextWordCount, 0); i-- {
		if articles.Has(words[i].text) {
			return i
		}
		if prepositions.Has(words[i].text) || hasVerbForm(words[i]) {
			break
		}
	}
	return nameIndex
}

// findDescription returns the range of the appositions and describing phrases from words[start], which follows a name, to the verb.
func findDescription(words []word, start int) (int, int) {
	switch {
	case start == len(words) || words[start-1].isPossessive:
		return start, start
	case words[start].text == "is" && start+1 < len(words) && (determiners.Has(words[start+1].text) || agePattern().MatchString(words[start+1].text)):
		start++
	case words[start].gap == " " && !describingWords.Has(words[start].text):
		return start, start
	}
	end := start
	for end < len(words) && !isActionStart(words, end) {
		end++
	}
	for end > start && end < len(words) && (linkingWords.Has(words[end-1].text) || words[end].gap == " " && strings.HasSuffix(words[end-1].text, "ly")) {
		end--
	}
	return start, end
}

func hasVerbForm(w word) bool {
	text := strings.ToLower(w.text)
	return strings.HasSuffix(text, "s") && !strings.HasSuffix(text, "ss") && !strings.HasSuffix(text, "us") && !nonVerbWords.Has(text) && !agePattern().MatchString(text)
}

// isActionStart reports whether words[i], which is not the first word, is a verb of the sentence or starts a participle's clause.
func isActionStart(words []word, i int) bool {
	w, previous := words[i], words[i-1]
	startsClause := w.gap != " " || linkingWords.Has(previous.text) || strings.HasSuffix(previous.text, "ly")
	hasObject := i+1 < len(words) && words[i+1].gap == " "
	switch {
	case describingWords.Has(w.text) || determiners.Has(previous.text) || previous.isPossessive:
		return false
	case hasVerbForm(w):
		isNoun := lookUpNoun(w.text) != "" && !verbLikeNouns.Has(w.text) || bodyNouns.Has(w.text)
		return humanVerbs.Has(w.text) || w.text == "is" || startsClause && hasObject && !isNoun
	}
	return startsClause && hasObject && strings.HasSuffix(w.text, "ing") && (prepositions.Has(words[i+1].text) || determiners.Has(words[i+1].text))
}

// findClothes returns the range of the first phrase from words[start] on that is like "in a red coat". It is empty if there is none
// before the next person.
func findClothes(words []word, start int) (int, int) {
	for i := start; i < len(words) && !isPersonNoun(words[i].text) && !words[i].isCapitalized(); i++ {
		if !describingWords.Has(words[i].text) || words[i].text == "with" {
			continue
		}
		for end := i + 1; end < min(i+contextWordCount, len(words)) && (determiners.Has(words[end].text) || !prepositions.Has(words[end].text)); end++ {
			if lookUpNoun(words[end].text) == Wardrobe {
				return i, end + 1
			}
		}
	}
	return start, start
}
