package breakdown

import (
	"slices"
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/sheet"
)

// Character describes one character's presence in a scene.
type Character struct {
	Name        string
	SpeechCount int
	// IsOnScreen is false for a character who is only heard.
	IsOnScreen bool
	// Introduction is the first action sentence that contains Name in upper case.
	Introduction string
	// Evidence is the first action sentence that shows the character, or else the first speech or the cast list.
	Evidence string
	// IsDistinct is true if the character speaks directly before or after a similarly named character, so they are two people.
	IsDistinct bool
	// Directions are the parentheticals of the character's speeches.
	Directions []string
}

// FindCharacter returns the character called name, or nil.
func (s *Scene) FindCharacter(name string) *Character {
	if i := slices.IndexFunc(s.Characters, func(p Character) bool { return p.Name == name }); i >= 0 {
		return &s.Characters[i]
	}
	return nil
}

// IsOnlyHeard reports whether name is a character who is never on screen in the scene.
func (s *Scene) IsOnlyHeard(name string) bool {
	character := s.FindCharacter(name)
	return character != nil && !character.IsOnScreen
}

// RemoveCast puts the characters called names off screen, with their speeches.
func (s *Scene) RemoveCast(names []string) {
	for i := range s.Characters {
		s.Characters[i].IsOnScreen = s.Characters[i].IsOnScreen && !slices.Contains(names, s.Characters[i].Name)
	}
	for i := range s.Passages {
		if passage := &s.Passages[i]; passage.Voice == OnScreen && len(passage.Speakers) == 1 && slices.Contains(names, passage.Speakers[0]) {
			passage.Voice = OffScreen
		}
	}
}

// AddCast puts each of names on screen. A name that the scene lacks becomes a silent character.
func (s *Scene) AddCast(names []string) {
	for _, name := range names {
		if character := s.FindCharacter(name); character != nil {
			character.IsOnScreen = true
		} else if !slices.ContainsFunc(s.Characters, func(p Character) bool { return p.SpeechCount > 0 && AreSimilarNames(p.Name, name) }) {
			s.addCharacter(Character{Name: name, IsOnScreen: true, Evidence: name})
		}
	}
}

func (s *Scene) addCharacter(character Character) {
	s.Characters = append(s.Characters, character)
	s.localRoster.AddName(character.Name)
}

// ListShownCast returns the on-screen characters that the action in text shows, in the order of Characters.
func (s *Scene) ListShownCast(text string) (names []string) {
	isShown := map[string]bool{}
	for _, sentence := range SplitSentences(text) {
		for _, m := range s.findMentions(sentence, &Roster{}) {
			isShown[m.name] = isShown[m.name] || m.presence != referred
		}
	}
	for _, character := range s.Characters {
		if character.IsOnScreen && isShown[character.Name] {
			names = append(names, character.Name)
		}
	}
	return names
}

// assignCast sets Characters and Doubtful. A character needs evidence: a cue, a cast list, an introduction, or a name of roster
// that the action shows.
func (s *Scene) assignCast(roster *Roster) {
	s.markRelayedVoices()
	s.markUnseenCallers()
	for _, speaker := range s.listSpeakers() {
		s.addCharacter(speaker)
	}
	s.AddCast(slices.DeleteFunc(slices.Clone(s.listedCast), s.IsOnlyHeard))
	sentences := s.ActionSentences()
	s.addGivenNames(sentences, roster)
	evidence := collectNameEvidence(sentences)
	for _, introduction := range slices.Concat(evidence.properNames, evidence.roles) {
		if len(s.findMentions(introduction.Name, roster)) == 0 {
			s.addCharacter(Character{Name: introduction.Name})
		}
	}
	s.applyActionLines(sentences, roster)
	if !IsNonEnglish(strings.Join(sentences, " ")) {
		s.addUnnamedParts(sentences)
	}
	s.demoteRenamedRoles()
	for _, subject := range evidence.subjects {
		if len(s.findMentions(subject.Name, roster)) == 0 {
			s.Doubtful = append(s.Doubtful, subject)
		}
	}
	s.Characters = slices.DeleteFunc(s.Characters, func(p Character) bool { return p.SpeechCount == 0 && !p.IsOnScreen })
	s.addReferences(sentences)
	isListed := map[string]bool{}
	s.Doubtful = slices.DeleteFunc(s.Doubtful, func(citation Citation) bool {
		isDuplicate := isListed[citation.Name]
		isListed[citation.Name] = true
		return isDuplicate || s.FindCharacter(citation.Name) != nil
	})
	s.restoreVisibleCallers()
}

var offScreenPattern = lazy.Regexp(`(?i)^(off|o\.s\.?|o\.c\.?)$|\b(off[ -]?(screen|camera)|out of (frame|shot))\b`)

func (s *Scene) listSpeakers() []Character {
	var speakerScene Scene
	for i, passage := range s.Passages {
		adjacentSpeakers := slices.Concat(s.Passages[max(i-1, 0)].Speakers, s.Passages[min(i+1, len(s.Passages)-1)].Speakers)
		for _, name := range passage.Speakers {
			if IsCollectiveCue(name) {
				continue
			}
			if speakerScene.FindCharacter(name) == nil {
				speakerScene.Characters = append(speakerScene.Characters, Character{Name: name, Evidence: name + ": " + passage.Text})
			}
			character := speakerScene.FindCharacter(name)
			character.SpeechCount++
			character.IsOnScreen = character.IsOnScreen || passage.Voice == OnScreen && !slices.ContainsFunc(passage.Directions, offScreenPattern().MatchString)
			character.IsDistinct = character.IsDistinct || slices.ContainsFunc(adjacentSpeakers, func(otherName string) bool { return AreSimilarNames(name, otherName) })
			character.Directions = append(character.Directions, passage.Directions...)
		}
	}
	return speakerScene.Characters
}

// applyActionLines applies each mention in sentences, which may show a narrator or a silent character, or put a speaker off screen.
func (s *Scene) applyActionLines(sentences []string, roster *Roster) {
	isShown := map[string]bool{}
	for i, sentence := range sentences {
		mentions := s.findMentions(sentence, roster)
		if len(isShown) == 0 {
			resolveOwnerPronoun(mentions, sentences[i+1:])
		}
		for _, m := range mentions {
			if m.presence == shown && s.FindCharacter(m.name) == nil && !isVoiceOnlyCue(m.name) {
				s.addCharacter(Character{Name: m.name})
			}
			character := s.FindCharacter(m.name)
			switch {
			case m.presence == generic:
				s.ImpliedCast = append(s.ImpliedCast, Citation{m.name, sentence})
			case character == nil || isVoiceOnlyCue(m.name):
			case m.presence == shown:
				character.recordAppearance(sentence, !isShown[m.name])
				isShown[m.name] = true
			case m.presence == heard:
				character.IsOnScreen = isShown[m.name]
			}
			if m.presence != shown && !isVoiceOnlyCue(m.name) {
				s.Doubtful = append(s.Doubtful, Citation{m.name, sentence})
			}
			if character != nil && character.Introduction == "" && m.isAllCaps && !sheet.IsUpperCase(sentence) {
				character.Introduction = sentence
			}
		}
	}
}

// resolveOwnerPronoun shows the only person in mentions if that is an owner, and a pronoun follows: "Ann's car stops. She gets out."
func resolveOwnerPronoun(mentions []mention, laterSentences []string) {
	if len(mentions) == 1 && mentions[0].presence == implied && mentions[0].isLeadingOwner && len(laterSentences) > 0 {
		if pronoun := subjectPronounPattern().FindString(laterSentences[0]); pronoun == "He" || pronoun == "She" {
			mentions[0].presence = shown
		}
	}
}

func (p *Character) recordAppearance(sentence string, isFirst bool) {
	if p.IsOnScreen = true; isFirst {
		p.Evidence = sentence
	}
}

var (
	offScreenSuffixPattern = lazy.Regexp(`^(\S+ ){0,2}?(from )?(off ?(screen|camera)|out of (frame|shot)|o s)\b`)
	offScreenPrefixPattern = lazy.Regexp(`^(from )?(off ?(screen|camera)|o s)( \S+)?$`)
	// visibleVerbs are verbs whose subject is in the frame even if "off screen" follows, as in "Ann looks off screen".
	visibleVerbs = sheet.NewWordSet(`looks stares glances gazes points gestures waves nods reaches throws tosses
		walks runs steps moves exits goes heads hears sees watches`)
)

// PlacesOffScreen reports whether sentence puts the named character off screen, as in "Her son calls from offscreen".
func PlacesOffScreen(sentence, name string) bool {
	words := tokenizeWords(sentence)
	mention, ok := findMention(words, name)
	return ok && isOffScreenMention(words, mention)
}

// contextWordCount is the number of words on each side of a name that can qualify it.
const contextWordCount = 6

func isOffScreenMention(words []word, r wordRange) bool {
	offScreenSuffix := offScreenSuffixPattern().FindString(joinNormalizedWords(words[r.end:min(r.end+contextWordCount, len(words))]))
	return offScreenSuffix != "" && !visibleVerbs.OccursIn(offScreenSuffix) ||
		r.start <= contextWordCount && offScreenPrefixPattern().MatchString(joinNormalizedWords(words[:r.start]))
}

func joinNormalizedWords(words []word) string {
	if len(words) == 0 {
		return ""
	}
	return strings.Join(sheet.SplitWords(wordRange{0, len(words)}.joinWords(words)), " ")
}
