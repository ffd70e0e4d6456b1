package breakdown

import (
	"cmp"
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// presence is what a mention implies about a character.
type presence int

const (
	// referred is a mention that does not need the character to be there, as in "a photo of Ann".
	referred presence = iota
	// implied is a mention that is likely, but not certain, to show the character, as in "Ann's coat".
	implied
	// generic is a common noun that is also the name of a part in other scenes, as in "the girl".
	generic
	heard
	shown
)

// mention is one occurrence of a character's name in the action.
type mention struct {
	name      string
	presence  presence
	isAllCaps bool
	// isLeadingOwner is true for a possessive among the first words of its sentence.
	isLeadingOwner bool
	// isApposition is true for a name that identifies the noun before it, as in "a tall man, PELL" or "It's PELL".
	isApposition bool
}

// findMentions returns the characters that sentence names. Each word denotes at most one, and the scene's own characters take
// precedence over those of roster.
func (s *Scene) findMentions(sentence string, roster *Roster) (mentions []mention) {
	for _, name := range slices.Concat(s.localRoster.unspacedNames, roster.unspacedNames) {
		if strings.Contains(sentence, name) {
			mentions = append(mentions, mention{name: name, presence: shown})
		}
	}
	words := tokenizeWords(sentence)
	for i := 0; i < len(words); i++ {
		name, r := s.matchName(words, i, roster)
		if name == "" {
			continue
		}
		// Skip a rank before a name, as in "Chief Rand".
		if r.end < len(words) && isPersonNoun(words[r.end-1].text) && !words[r.end-1].isPossessive && words[r.end].gap == " " {
			if nextName, _ := s.matchName(words, r.end, roster); nextName != "" && nextName != name {
				continue
			}
		}
		// Include a surname, which could otherwise match a relative.
		for r.end < len(words) && !words[i].startsLower() && !words[r.end-1].isPossessive && words[r.end].gap == " " && isSurname(words[r.end-1], words[r.end], sentence) {
			r.end++
		}
		m := newMention(name, words, r)
		if m.presence == shown && words[i].startsLower() && s.FindCharacter(name) == nil && (genericNouns.Has(words[r.end-1].text) || !isPersonNoun(words[r.end-1].text)) {
			m.presence = generic
		}
		// Skip a common word that equals a name, as in "a red light".
		if head := words[r.end-1].text; !words[i].startsLower() || isPersonNoun(head) || !indefiniteArticles.Has(words[i-1].text) {
			mentions = append(mentions, m)
		}
		i = r.end - 1
	}
	return mentions
}

var identifyingWords = sheet.NewWordSet("is it named called")

// newMention returns the mention of name that the words in r make.
func newMention(name string, words []word, r wordRange) mention {
	first := words[r.start]
	m := mention{name: name, presence: classifyPresence(words, r), isAllCaps: first.isAllCaps(), isLeadingOwner: words[r.end-1].isPossessive && r.start <= 3}
	if r.start == 0 {
		return m
	}
	previous := words[r.start-1]
	m.isApposition = m.isAllCaps && (identifyingWords.Has(previous.text) || isPersonNoun(previous.text) && !previous.isPossessive && !strings.Contains(first.gap, "."))
	if isPersonNoun(words[r.end-1].text) && m.presence == shown {
		if phrase, hasArticle := findNounPhrase(words, r.end-1); hasArticle && isDescription(words, phrase) && (first.startsLower() || words[phrase.start].gap != " ") {
			m.presence = referred
		}
	}
	return m
}

// addGivenNames makes a name of roster an alias of a speaker if the action writes both as one full name, as in "LUIS CARRUTHERS".
func (s *Scene) addGivenNames(sentences []string, roster *Roster) {
	for _, sentence := range sentences {
		words := tokenizeWords(sentence)
		for i := 1; i < len(words); i++ {
			previous, next := words[i-1], words[i]
			speaker := s.localRoster.nameByKey[strings.ToLower(next.text)]
			if speaker != "" && roster.nameByKey[strings.ToLower(previous.text)] != "" && next.gap == " " && !previous.isPossessive &&
				!isPersonNoun(previous.text) && !isPersonNoun(next.text) && isSurname(previous, next, sentence) {
				s.localRoster.AddName(speaker, previous.text)
			}
		}
	}
}

func isSurname(previous, next word, sentence string) bool {
	return previous.isCapitalized() && next.isCapitalized() || previous.isAllCaps() && next.isAllCaps() && !sheet.IsUpperCase(sentence) && !functionWords.Has(next.text)
}

var wifeTitles, indefiniteArticles = sheet.NewWordSet("mrs"), sheet.NewWordSet("a an")

// matchName returns the character whose name, alias or distinctive word starts at words[start], or "".
func (s *Scene) matchName(words []word, start int, roster *Roster) (string, wordRange) {
	// Accept a lower-case match only after a determiner: "his minion" refers to a character, but "will" does not.
	first := words[start]
	if first.startsLower() && (start == 0 || !determiners.Has(words[start-1].text)) || start > 0 && wifeTitles.Has(words[start-1].text) {
		return "", wordRange{}
	}
	for end := min(start+maxNameWords, len(words)); end > start+1; end-- {
		key := buildKey(words[start:end])
		if name := cmp.Or(s.localRoster.nameByKey[key], s.findLocalName(roster.nameByKey[key])); name != "" && !strings.EqualFold(first.text, "the") {
			return name, wordRange{start, end}
		}
	}
	key, r := strings.ToLower(first.text), wordRange{start, start + 1}
	if name := s.localRoster.nameByKey[key]; name != "" {
		return name, r
	}
	if names := s.localRoster.namesByWord[key]; len(names) == 1 && (!first.startsLower() || isPersonNoun(key)) && (roster.nameByKey[key] == "" || isVersionOf(names[0], key)) {
		return names[0], r
	}
	if len(s.localRoster.namesByWord[key]) > 1 && isPersonNoun(key) {
		return "", r
	}
	return s.findLocalName(roster.nameByKey[key]), r
}

var ageWords = sheet.NewWordSet("young younger old older adult little teenage teen baby")

// isVersionOf reports whether name is a version of the part with the given one-word key, as YOUNG ANN, GUARD 2 and DR. LEE are.
func isVersionOf(name, key string) bool {
	words := sheet.SplitWords(name)
	return len(words) > 1 && (ageWords.Has(words[0]) || words[0] == key || isPersonNoun(key) || isRank(words[0]))
}

var relativeTitles = sheet.NewWordSet("mr mrs ms miss aunt uncle")

// isRank reports whether word is a title that does not distinguish relatives, so that the name after it is the same person without it.
func isRank(word string) bool {
	return (titleWords.Has(word) || roleNouns.Has(word)) && !relativeTitles.Has(word)
}

// findLocalName returns the scene's name for a name of the roster: the same name, unless one of its words is a speaker's whole cue.
func (s *Scene) findLocalName(name string) string {
	switch words := sheet.SplitWords(name); {
	case len(words) < 2 || s.FindCharacter(name) != nil || ageWords.Has(words[0]) || strings.Contains(name, "'"):
		return name
	case isRank(words[0]):
		return cmp.Or(s.localRoster.nameByKey[words[len(words)-1]], name)
	case !isPersonNoun(words[0]):
		return cmp.Or(s.localRoster.nameByKey[words[0]], name)
	}
	return name
}

var (
	referencePrefixPattern = lazy.Regexp(`\b((photo(graph)?|picture|portrait|painting|drawing|sketch|poster|snapshot|headshot|statue|footage|video|sign|trace|thought|memory|mention|name|sound|voice|image|news|death|murder|arrival|absence|story|subject|idea|search)s? of( \pL+ and)?|` +
		`(made|written|drawn|rendered|painted|signed|chosen|given|left|sent|owned|worn|used|described|mentioned) by|(who|that|had) \pL+ed( \pL+)?|about|except( for)?|not|instead of|` +
		`(letter|note|message|text|call|gift|card|postcard|email)s? (from|to|for)|(look|search|wait)(s|ing)? for|(think|talk)(s|ing) (of|about)|phone (with|to)|` +
		`dials|phones|texts|calling|remembers|resembles|without|no|than|like|unlike|reads|marked|labell?ed|addressed to|belongs? to|belonging to)( (a|an|the|his|her))?( young)?$`)
	absenceSuffixPattern = lazy.Regexp(`^((is|are|has|have) (long |already )?(gone|left|vanished|disappeared|missing|nowhere|absent)|(is not|isn t) (there|here|home|in)|had|used to|gave|took|made|wrote|sent|told|said|bought|brought|did|was|would)\b`)
	hearingPrefixPattern = lazy.Regexp(`\b(hears?|hearing)( the| a)?$`)
	placeNouns           = sheet.NewWordSet("street avenue road park hotel house home residence family county building station estate apartment office")
)

// classifyPresence returns what the words around the name in r imply.
func classifyPresence(words []word, r wordRange) presence {
	followingWords := words[r.end:min(r.end+contextWordCount, len(words))]
	precedingWords := words[max(r.start-contextWordCount, 0):r.start]
	if count := len(precedingWords); count > 0 && precedingWords[count-1].isPossessive && !words[r.start].startsLower() {
		precedingWords = precedingWords[:count-1]
	}
	prefix := joinNormalizedWords(precedingWords)
	last := words[r.end-1]
	switch {
	case isQuoted(words, r) || words[r.start].gap == " " && referencePrefixPattern().MatchString(prefix):
		return referred
	case len(followingWords) > 0 && followingWords[0].gap == " " && (placeNouns.Has(followingWords[0].text) || absenceSuffixPattern().MatchString(joinNormalizedWords(followingWords))):
		return referred
	case r.end-r.start > 1 && placeNouns.Has(last.text), len(followingWords) > 0 && (followingWords[0].gap == `: "` || followingWords[0].gap == ": “"):
		return referred
	case last.isPossessive || len(followingWords) > 0 && strings.HasSuffix(strings.ToLower(last.text), "s") && (followingWords[0].gap == "' " || followingWords[0].gap == "’ "):
		return classifyPossessive(followingWords)
	case isOffScreenMention(words, r):
		return heard
	case hearingPrefixPattern().MatchString(prefix), isInPicture(words, r):
		return implied
	}
	return shown
}

// pictureScopeWordCount is the number of words after "a photo of" that are read as the content of the picture.
const pictureScopeWordCount = 12

var (
	pictureNouns   = sheet.NewWordSet("photo photos photograph photographs picture pictures snapshot portrait painting poster drawing")
	depictionWords = sheet.NewWordSet("of shows showing show depicts depicting")
)

// isInPicture reports whether r is in the description of a picture, as in "a photo that shows a boy and Ann".
func isInPicture(words []word, r wordRange) bool {
	if r.end < len(words) && startsWithVerb(words[r.end:]) {
		return false
	}
	precedingWords := words[max(r.start-pictureScopeWordCount, 0):r.start]
	index := slices.IndexFunc(precedingWords, func(w word) bool { return pictureNouns.Has(w.text) })
	if index < 0 {
		return false
	}
	return slices.ContainsFunc(words[r.start-len(precedingWords)+index+1:][:min(2, len(precedingWords)-index)], func(w word) bool {
		return depictionWords.Has(w.text) || strings.Contains(w.gap, ":") || strings.Contains(w.gap, "--")
	})
}

// contractionWords follow a name whose 's means "is" or "has".
var contractionWords = sheet.NewWordSet("a an the at in on about still already just got been not now too")

// classifyPossessive returns shown if followingWords start with a part of the body, or if the possessive is a contraction.
func classifyPossessive(followingWords []word) presence {
	for i, w := range followingWords[:min(len(followingWords), 2)] {
		switch {
		case strings.EqualFold(w.text, "voice") || isPersonNoun(w.text):
			return referred
		case i == 0 && contractionWords.Has(w.text), bodyNouns.Has(w.text) && (i+1 == len(followingWords) || !rearNouns.Has(followingWords[i+1].text)):
			return shown
		}
	}
	return implied
}

// rearNouns follow "back" or "side" where that is not a part of the body.
var rearNouns = sheet.NewWordSet("door yard porch seat garden window room table")

// isQuoted reports whether an opening quotation mark precedes r by at most contextWordCount words, and is not closed before r.
func isQuoted(words []word, r wordRange) bool {
	for i := r.start; i >= max(r.start-contextWordCount, 0); i-- {
		if gap := words[i].gap; strings.ContainsAny(gap, `"“”`) {
			return strings.HasSuffix(gap, `"`) || strings.HasSuffix(gap, "“")
		}
	}
	return false
}
