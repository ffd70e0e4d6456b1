package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

var (
	// nonNameWords can be capitalized at the start of a sentence but are not names, as in "Rain falls" and "Nobody moves".
	nonNameWords = sheet.NewWordSet(`a an the he she it they we you i this that these those there here what who which
		one each every everyone everybody everything someone somebody something no nobody nothing none neither either
		all both some many most more other another two three four five six ten his her their its our my your such
		and but or so then now as at in on of to with by for from into just still only even also yet when while if
		around ahead along across nearby god after before behind beyond inside outside above below over under up down off out back like not never always
		same several various random distant empty eventually suddenly finally slowly meanwhile later again soon maybe perhaps once very too how why where well is
		rain snow water wind smoke fog mist steam dust sand mud fire blood sweat light sunlight moonlight daylight
		darkness night day morning dawn dusk time silence music thunder lightning traffic laughter applause glass
		money food beer wine coffee tea paint chaos panic fear life love camera title sound work`)
	prepositions    = sheet.NewWordSet("the a an of in at to from on into through across for with by")
	nonVerbWords    = sheet.NewWordSet("as his this its us across towards thus perhaps always less unless")
	ambiguousNames  = sheet.NewWordSet("will may mark rose")
	modifierPattern = lazy.Regexp(`^\pL{3,}(ing|fully|tly|dly|sly|kly)$`)
	agePattern      = lazy.Regexp(`(?i)^(\d\d?|age|aged|early|mid|late|teens|(mid-|early-|late-)?(\d0(s|-?ish)?|(twen|thir|for|fif|six|seven|eigh)t(y(-\pL+)?|ies|yish)))$`)
)

// nameEvidence is what the action says about names, without any cue.
type nameEvidence struct {
	// properNames are introduced as people, or are verb subjects that are also capitalized inside a sentence.
	properNames []Citation
	// roles are capitalized nouns for one person, such as WAITER. They are valid only in their own scene.
	roles []Citation
	// subjects are the other capitalized subjects of verbs. "Olga waits" and "Flour hangs" are indistinguishable.
	subjects []Citation
	// actingCountByName counts the occurrences of each of subjects with a verb that usually has a human subject.
	actingCountByName map[string]int
	// lowerCaseWords has the words that also occur in lower case, and so are common words.
	lowerCaseWords sheet.WordSet
}

// collectNameEvidence finds the introductions and the verb subjects in sentences.
func collectNameEvidence(sentences []string) nameEvidence {
	evidence, innerCapitals := nameEvidence{lowerCaseWords: sheet.WordSet{}, actingCountByName: map[string]int{}}, sheet.WordSet{}
	wordsBySentence := make([][]word, len(sentences))
	for i, sentence := range sentences {
		wordsBySentence[i] = tokenizeWords(sentence)
		for j, w := range wordsBySentence[i] {
			if w.startsLower() {
				evidence.lowerCaseWords[strings.ToLower(w.text)] = true
			} else if j > 0 && w.isCapitalized() && strings.Trim(w.gap, ", ") == "" && wordsBySentence[i][j-1].startsLower() {
				innerCapitals[strings.ToLower(w.text)] = true
			}
		}
	}
	isName := func(w word) bool {
		return w.isCapitalized() && !nonNameWords.Has(w.text) && !strings.ContainsAny(w.text, "'-") && !modifierPattern().MatchString(w.text) &&
			(!evidence.lowerCaseWords.Has(w.text) || ambiguousNames.Has(w.text))
	}
	// Detect subject names only in English text, because German capitalizes every noun and French plurals end in s.
	isEnglish := !IsNonEnglish(strings.Join(sentences, " "))
	for i, words := range wordsBySentence {
		evidence.addIntroductions(sentences[i], words)
		if isEnglish {
			evidence.addSubjects(sentences[i], words, findWordRanges(words, isName), innerCapitals)
		}
	}
	return evidence
}

func (e *nameEvidence) addIntroductions(sentence string, words []word) {
	if sheet.IsUpperCase(sentence) {
		return
	}
	for _, r := range findWordRanges(words, func(w word) bool { return w.isAllCaps() && !functionWords.Has(w.text) }) {
		name := strings.Join(SplitCueNames(r.joinWords(words)), " ")
		switch head := words[r.end-1]; {
		case head.isPossessive || isVoiceOnlyCue(name) || isGroupNoun(head.text) || isQuoted(words, r):
		case head.text == "FIGURE":
			e.subjects = append(e.subjects, Citation{name, sentence})
		case isPersonNoun(head.text):
			if (r.end == len(words) || words[r.end].gap != ", " || !words[r.end].isAllCaps()) && !isTitleOfName(words, r) {
				e.roles = append(e.roles, Citation{name, sentence})
			}
		case isIntroduction(words, r):
			e.properNames = append(e.properNames, Citation{name, sentence})
		case r.end < len(words) && humanVerbs.Has(words[r.end].text) && (r.start == 0 || !determiners.Has(words[r.start-1].text)) &&
			!slices.ContainsFunc(words[r.start:r.end], func(w word) bool { return !isProperWord(w.text, e.lowerCaseWords) }):
			e.subjects = append(e.subjects, Citation{name, sentence})
		}
	}
	for _, r := range findWordRanges(words, func(w word) bool { return w.isCapitalized() && !nonNameWords.Has(w.text) }) {
		if head := words[r.end-1]; r.start > 0 && isPersonNoun(head.text) && !head.isPossessive && determiners.Has(words[r.start-1].text) && !isQuoted(words, r) && !isTitleOfName(words, r) {
			e.roles = append(e.roles, Citation{strings.ToUpper(r.joinWords(words)), sentence})
		}
	}
}

// isTitleOfName reports whether the role in r describes the name before it, as in "HENRY (the CAMERAMAN)".
func isTitleOfName(words []word, r wordRange) bool {
	return r.start > 1 && determiners.Has(words[r.start-1].text) && strings.ContainsAny(words[r.start-1].gap, "(,") && words[r.start-2].isAllCaps()
}

// isIntroduction reports whether the upper-case range r has a title, an age, or a noun for a person in apposition.
func isIntroduction(words []word, r wordRange) bool {
	switch {
	case r.end-r.start > 1 && titleWords.Has(words[r.start].text):
		return true
	case r.start > 0 && determiners.Has(words[r.start-1].text):
		return false
	case r.start > 0 && (isPersonNoun(words[r.start-1].text) && strings.ContainsAny(words[r.start].gap, ",-:(") || words[r.start-1].text == "named"):
		return !strings.HasSuffix(words[r.end-1].text, "ING") && (r.end == len(words) || words[r.end].gap != " " || words[r.start-1].text == "named")
	case r.end == len(words) || !strings.ContainsAny(words[r.end].gap, ",("):
		return false
	case agePattern().MatchString(words[r.end].text):
		return true
	}
	apposition := words[r.end:min(r.end+contextWordCount, len(words))]
	index := slices.IndexFunc(apposition, func(w word) bool { return isPersonNoun(w.text) || prepositions.Has(w.text) && !determiners.Has(w.text) })
	isSubject := r.start == 0 || r.end-r.start > 1
	return isSubject && (determiners.Has(apposition[0].text) || apposition[0].isPossessive) && index >= 0 && isPersonNoun(apposition[index].text) && !apposition[index].isPossessive
}

// addSubjects adds the candidates that are the subject of a verb, alone or in pairs.
func (e *nameEvidence) addSubjects(sentence string, words []word, candidates []wordRange, innerCapitals sheet.WordSet) {
	for i, r := range candidates {
		// Skip the object of a preposition, as in "a road in the Alps winds", and a thing with an article, as in "The Buick stops".
		isObject := r.start > 0 && (prepositions.Has(words[r.start-1].text) || determiners.Has(words[r.start-1].text) || words[r.start-1].isPossessive)
		if isObject || r.end == len(words) || words[r.end-1].isPossessive || isQuoted(words, r) || isGroupNoun(words[r.end-1].text) {
			continue
		}
		isPaired := i+1 < len(candidates) && candidates[i+1].start == r.end+1 && words[r.end].text == "and"
		if isPaired {
			r.end = candidates[i+1].end
		} else if !startsWithVerb(words[r.end:]) {
			continue
		}
		e.addSubject(sentence, words, r, innerCapitals.Has(words[r.end-1].text))
	}
}

// addSubject adds the names in r. They are proper names if they have a human verb, and either had one before or isInnerCapital is set.
func (e *nameEvidence) addSubject(sentence string, words []word, r wordRange, isInnerCapital bool) {
	isActing := hasHumanVerb(words[r.end:])
	for _, name := range SplitCueNames(r.joinWords(words)) {
		if isActing {
			e.actingCountByName[name]++
		}
		if isActing && (isInnerCapital || e.actingCountByName[name] > 1) {
			e.properNames = append(e.properNames, Citation{name, sentence})
		} else {
			e.subjects = append(e.subjects, Citation{name, sentence})
		}
	}
}

func hasHumanVerb(followingWords []word) bool {
	return len(followingWords) > 0 && (humanVerbs.Has(followingWords[0].text) || humanVerbs.Has(followingWords[0].text+"s"))
}

func startsWithVerb(followingWords []word) bool {
	if len(followingWords) > 1 && strings.HasSuffix(followingWords[0].text, "ly") {
		followingWords = followingWords[1:]
	}
	verb := strings.ToLower(followingWords[0].text)
	return followingWords[0].gap == " " && !followingWords[0].isCapitalized() && !nonVerbWords.Has(verb) &&
		(strings.HasSuffix(verb, "s") && !strings.HasSuffix(verb, "ss") || strings.HasSuffix(verb, "n't"))
}
