package intent

import (
	"strings"
	"unicode"

	"spiral/events/lazy"
)

var (
	// sentencePattern does not split at a full stop inside a word, as in 2.39 or 02.md.
	sentencePattern = lazy.Regexp(`(?:[^.!?\n]|\.[\w])+[.!?]*`)
	clauseSeparator = lazy.Regexp(`[,;()—–]|:(?:\s|$)| - | (?:but|pero|mais|aber|ma|mas|но|maar|ale) `)
)

// clauseSummary records which kinds of clause a text has.
type clauseSummary struct{ hasRequest, hasPraise, hasDiscussion, hasUnknown bool }

func summarizeClauses(text string) (summary clauseSummary) {
	for _, sentence := range sentencePattern().FindAllString(text, -1) {
		isQuestion := strings.Contains(sentence, "?")
		for _, clause := range clauseSeparator().Split(sentence, -1) {
			clause = strings.TrimFunc(clause, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) })
			switch classifyClause(clause, isQuestion) {
			case Request:
				summary.hasRequest = true
			case Praise:
				summary.hasPraise = true
			case Discussion:
				summary.hasDiscussion = true
			case Unclear:
				summary.hasUnknown = true
			}
		}
	}
	// A contrast, as in "nice, but cold", and a sarcastic opening contradict praise.
	summary.hasUnknown = summary.hasUnknown || reservations().MatchString(text)
	return summary
}

// classifyClause returns "" for a clause that has no content.
func classifyClause(clause string, isQuestion bool) Intent {
	core := strings.TrimSpace(fillerPrefix().ReplaceAllString(clause+" ", ""))
	switch {
	case core == "" || core == "1" || core == "no":
		return ""
	case approvals().MatchString(core):
		return Praise
	case discussions().MatchString(core):
		return Discussion
	case isRequest(core, isQuestion):
		return Request
	case !isQuestion && isPraise(core):
		return Praise
	}
	return Unclear
}

func isRequest(clause string, isQuestion bool) bool {
	switch {
	case politeRequests().MatchString(clause):
		return true
	case isQuestion:
		return false
	}
	return imperatives().MatchString(clause) && !nounPhrases().MatchString(clause) || obligations().MatchString(clause) && !isPraise(clause)
}

// isPraise requires a word of praise, and no negation or criticism.
func isPraise(clause string) bool {
	return praiseWords().MatchString(clause) && !criticisms().MatchString(clause)
}
