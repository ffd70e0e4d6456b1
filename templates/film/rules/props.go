package rules

import (
	"strings"

	"spiral/events/lazy"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

var (
	// markedPropPattern matches an English determiner, at most one other word, and then up to three words in capitals.
	markedPropPattern = lazy.Regexp(`\b(?:[Aa]n?|[Tt]he|[Hh]is|[Hh]er|[Tt]heir) (?:[\p{Ll}'’-]+ )?(\p{Lu}{3,}(?: \p{Lu}{3,}){0,2})(?:[ ,.;:!?]|$)`)
	// handledPropPattern matches the object, of one or two words, of a verb of handling.
	handledPropPattern = lazy.Regexp(`\b(?:carries|holds|clutches|hauls|(?:picks|holds) up|(?:pulls|takes|holds) out|(?:puts|sets) down) (?:an?|the) ` +
		`((?:\p{Ll}+ )??\p{Ll}{3,})(?:[,.;:!?]|$| (?:and|at|down|for|from|in|into|of|on|out|over|through|to|towards?|under|up|with)\b)`)
	// handlingVerbs selects the sentences that handledPropPattern can match.
	handlingVerbs = sheet.NewWordSet("carries holds clutches hauls picks pulls takes puts sets")
	nonPropWords  = sheet.NewWordSet("hand hands finger door open shut look gaze moment beat pose note line child baby man woman boy girl")
)

// FindMarkedProps returns, in capitals, the things that someone handles in action, and the noun phrases that are in capitals there
// and do not name a sound.
func FindMarkedProps(action string) (props []string) {
	for _, sentence := range breakdown.SplitSentences(action) {
		props = append(props, findCapsProps(sentence)...)
		if !handlingVerbs.OccursIn(sentence) {
			continue
		}
		for _, match := range handledPropPattern().FindAllStringSubmatch(sentence, -1) {
			if !nonPropWords.OccursIn(match[1]) {
				props = append(props, strings.ToUpper(match[1]))
			}
		}
	}
	return props
}

func findCapsProps(sentence string) (props []string) {
	isCapsPhrase := map[string]bool{}
	for _, phrase := range breakdown.FindAllCapsPhrases(sentence) {
		isCapsPhrase[phrase] = true
	}
	if len(isCapsPhrase) == 0 {
		return nil
	}
	for _, match := range markedPropPattern().FindAllStringSubmatch(sentence, -1) {
		if phrase := match[1]; isCapsPhrase[phrase] && !capsSoundWordPattern().MatchString(phrase) && !soundWordPattern().MatchString(phrase) {
			props = append(props, phrase)
		}
	}
	return props
}
