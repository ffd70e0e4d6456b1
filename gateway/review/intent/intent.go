// Package intent classifies a comment on a pull request by rules, without a model call. A request costs money, so a comment is
// a Request only if a rule identifies it and no rule contradicts that. A comment that no rule covers is Unclear.
package intent

import (
	"slices"
	"strings"

	"spiral/events/lazy"
)

// Intent is what the author of a comment wants from the council.
type Intent string

// The Intent values.
const (
	// Request asks for a change.
	Request Intent = "request"
	// Praise is praise, thanks or agreement.
	Praise Intent = "praise"
	// Discussion is addressed to people, or states that it asks for no change.
	Discussion Intent = "discussion"
	// Retraction takes back an earlier comment.
	Retraction Intent = "retraction"
	// Unclear may or may not ask for a change.
	Unclear Intent = "unclear"
)

// Context holds what is known about a comment besides its text.
type Context struct {
	// People are the lower-case names and logins of the people on the roster.
	People []string
	// Departments are the names of the departments. A mention of one addresses the council.
	Departments []string
	// Role is the comment's part in a review with the verdict "Request changes".
	Role Role
}

// Role is a comment's part in a review that requests changes.
type Role int

// The Role values.
const (
	// Standalone is a comment outside such a review.
	Standalone Role = iota
	// SoleSummary is the summary of a review without line comments.
	SoleSummary
	// Summary is the summary of a review with line comments.
	Summary
	// LineComment is a line comment that starts a thread.
	LineComment
)

var (
	suggestionPattern = lazy.Regexp("(?m)^\\s*```suggestion")
	// markupPattern matches code blocks, HTML comments, images, URLs and emoji shortcodes.
	markupPattern     = lazy.Regexp("(?s)```.*?```|<!--.*?-->|!\\[[^\\]]*\\]\\([^)]*\\)|https?://\\S+|:[a-z+][a-z0-9_+-]*:")
	attachmentPattern = lazy.Regexp("```|!\\[|<img |https?://")
	copyPattern       = lazy.Regexp(`\(?/?\bcc:?(?: +@[\w.-]+,?)+\)?`)
	mentionPattern    = lazy.Regexp(`(?:^|[^\w@])@([a-z][\w-]*(?:\.[\w-]+)*)[,:]?`)
	// vocativePattern matches a word that is set off by punctuation at the start or the end of a sentence.
	vocativePattern = lazy.Regexp(`(?m)(?:^|[.!?] |\b(?:hey|hi) )([\pL-]+)(?:[,:]| [-–—] )|, ([\pL-]+)\s*\?`)
	textNormalizer  = strings.NewReplacer("’", "'", "*", "", "`", "", "？", "?", "！", "!", "。", ".", "，", ",", "、", ",", "：", ":", "\u00a0", " ")
)

// Classify returns the intent of text, which must not contain quoted lines.
func Classify(text string, context Context) Intent {
	if suggestionPattern().MatchString(text) {
		return Request
	}
	prose, addressesPerson := context.removeAddressees(normalizeText(text))
	summary := summarizeClauses(prose)
	switch isDisclaimed := disclaimers().MatchString(prose); {
	case summary.hasRequest && (isDisclaimed || retractions().MatchString(prose) || addressesPerson && !strings.Contains(prose, "?")):
		return Unclear
	case retractions().MatchString(prose):
		return Retraction
	case isDisclaimed || addressesPerson && context.Role != SoleSummary:
		return Discussion
	case summary.hasRequest && hedges().MatchString(prose) && context.Role == Standalone:
		return Unclear
	case summary.hasRequest:
		return Request
	case summary.hasUnknown:
		return context.classifyUnknown(prose, summary)
	case summary.hasDiscussion:
		return Discussion
	case !summary.hasPraise && (attachmentPattern().MatchString(text) || objections().MatchString(text)):
		return Unclear
	}
	return Praise
}

// classifyUnknown classifies prose that has a clause that no rule covers. The verdict "Request changes" resolves the doubt.
func (c Context) classifyUnknown(prose string, summary clauseSummary) Intent {
	switch isReference := references().MatchString(prose); {
	case c.Role == Summary && isReference:
		return Discussion
	case c.Role == SoleSummary && !isReference, c.Role == LineComment && !summary.hasPraise && !strings.Contains(prose, "?"):
		return Request
	}
	return Unclear
}

func normalizeText(text string) string {
	return strings.TrimSpace(textNormalizer.Replace(markupPattern().ReplaceAllString(strings.ToLower(text), " ")))
}

// removeAddressees returns text without its mentions, and whether it addresses a person. A mention after "cc" addresses nobody.
func (c Context) removeAddressees(text string) (prose string, addressesPerson bool) {
	text = copyPattern().ReplaceAllString(text, " ")
	for _, match := range mentionPattern().FindAllStringSubmatch(text, -1) {
		addressesPerson = addressesPerson || !slices.Contains(c.Departments, match[1]) && match[1] != "spiral" && match[1] != "council"
	}
	for _, match := range vocativePattern().FindAllStringSubmatch(text, -1) {
		addressesPerson = addressesPerson || slices.Contains(c.People, match[1]+match[2])
	}
	for _, match := range personQuestionPattern().FindAllStringSubmatch(text, -1) {
		addressesPerson = addressesPerson || slices.Contains(c.People, match[1])
	}
	return mentionPattern().ReplaceAllString(text, " "), addressesPerson
}

// personQuestionPattern matches a word before a question, as in "bob can you check".
var personQuestionPattern = lazy.Regexp(`(?m)^([\pL-]+) (?:can|could|did|do|are|have|will|would|what) `)

// Answer is a reply to a yes-or-no question.
type Answer struct {
	IsYes bool
	// Remainder is the text after the yes or the no.
	Remainder string
}

// ParseAnswer reports whether text starts with a yes or a no that is set off by punctuation, or is only that.
func ParseAnswer(text string) (Answer, bool) {
	match := answerPattern().FindStringSubmatch(strings.TrimSpace(strings.ReplaceAll(text, "’", "'")))
	if match == nil {
		return Answer{}, false
	}
	return Answer{IsYes: match[1] != "", Remainder: strings.TrimSpace(match[2])}, true
}
