package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/gateway/actions"
	"spiral/gateway/review/intent"
	"spiral/store/forge"
)

const (
	// maxOpenQuestions limits the unanswered questions to one person in a conversation without threads. A thread has at most one.
	maxOpenQuestions   = 3
	questionCodeLength = 6
)

var answerCommandPattern = lazy.Regexp("(?is)^`?/(yes|no)\\b(?: +([0-9a-f]{6})\\b)?[`\\s,.:]*(.*)$")

// question is Spiral's reply to an unclear comment, which asks its author whether the council should act on it.
type question struct {
	// subject is the unclear comment.
	subject *forge.Comment
	// code identifies the question in the commands /yes and /no.
	code string
	// index is the question's index in the comments, or -1 if that is unknown.
	index int
}

// questionList holds the questions without an answer. Each poll rebuilds it from the comments in order, so an answer always
// matches the same question.
type questionList struct{ open []question }

func (c *conversation) newQuestion(subject *forge.Comment, index int) question {
	return question{subject, strings.ToUpper(c.computeKey(subject).String()[:questionCodeLength]), index}
}

func (c *conversation) listQuestions() *questionList {
	questions := new(questionList)
	for i := range c.comments {
		if marker, isPosted := c.findMarker("question", c.comments[i].ID); isPosted {
			questions.open = append(questions.open, c.newQuestion(&c.comments[i], c.findMarkedIndex(marker)))
		}
	}
	return questions
}

// askQuestion asks once about the unclear comment at index.
func (c *conversation) askQuestion(ctx context.Context, index int, questions *questionList) {
	comment := &c.comments[index]
	if _, isPosted := c.findMarker("question", comment.ID); isPosted {
		return
	}
	if c.pullRequest.State != forge.Open {
		c.replyOnce(ctx, comment, reply{nothingRecorded, "this comment may not ask for a change, and the pull request has ended.", "To ask for one, comment on the next pull request."})
		return
	}
	openCount := 0
	for _, open := range questions.open {
		if open.subject.Author == comment.Author && isSameThread(open.subject, comment) {
			openCount++
		}
	}
	if openCount >= maxOpenQuestions || openCount > 0 && comment.Thread != "" {
		c.addStatusLine(comment, "is unclear, and an earlier question to its author has no answer yet.")
		return
	}
	newQuestion := c.newQuestion(comment, -1)
	instruction := fmt.Sprintf("@%s, reply **yes** to %s, which can cost money, or **no**. Nothing changes until then. `/yes %s` and `/no %[3]s` work anywhere on this page.",
		comment.Author, c.describeEffect(comment), newQuestion.code)
	if c.postOnce(ctx, comment, reply{"Is this a request for a change?", c.quoteComment(comment), instruction}, "question", comment.ID) {
		questions.open = append(questions.open, newQuestion)
		c.OnSkipped(SkippedAction{Login: comment.Author, AwaitsAnswer: true, URL: c.url})
	}
}

func (c *conversation) describeEffect(comment *forge.Comment) string {
	switch {
	case c.itemName != "":
		return "have the change revised or your question answered"
	case comment.Path != "":
		return "make it a note on this passage"
	}
	return "make it a note on the whole project"
}

// parseAnswer reports whether comment is a yes or a no. code is empty unless the comment is a command that names a question.
func parseAnswer(comment *forge.Comment) (answer intent.Answer, code string, isAnswer bool) {
	if command := answerCommandPattern().FindStringSubmatch(readText(comment)); command != nil {
		return intent.Answer{IsYes: strings.EqualFold(command[1], "yes"), Remainder: command[3]}, command[2], true
	}
	answer, isAnswer = intent.ParseAnswer(readText(comment))
	return answer, "", isAnswer
}

// relayAnswer handles the comment at index if it is an answer to a question, and reports whether it is.
func (c *conversation) relayAnswer(ctx context.Context, index int, questions *questionList) (isHandled bool, err error) {
	comment := &c.comments[index]
	answer, code, isAnswer := parseAnswer(comment)
	if !isAnswer {
		return false, nil
	}
	isCommand := answerCommandPattern().MatchString(readText(comment))
	ownQuestions := slices.DeleteFunc(slices.Clone(questions.open), func(q question) bool { return q.subject.Author != comment.Author || q.index > index })
	switch matches := c.matchQuestions(index, code, ownQuestions); {
	case len(matches) == 1 && !c.hasHint(comment):
		questions.open = slices.DeleteFunc(questions.open, func(q question) bool { return q == matches[0] })
		return true, c.applyAnswer(ctx, matches[0].subject, comment, answer)
	case len(ownQuestions) > 0 && (isCommand || answer.Remainder == "" || len(matches) > 1 && answer.IsYes):
		c.postHint(ctx, comment, ownQuestions)
		return true, nil
	case isCommand && !c.hasHint(comment):
		err := fault.New(fault.Usage, "no question to %s is open", comment.Author).WithHint("To ask for a change, write /note TEXT.")
		c.replyOnce(ctx, comment, reply{heading: nothingRecorded, text: c.Formatter.DescribeError(err)})
	}
	return isCommand || c.hasHint(comment), nil
}

// matchQuestions returns the candidates that the answer at index may refer to: the one that it names or quotes, or else those that
// precede it with only the author's other answers in between. A "yes" after any other comment may refer to that comment.
func (c *conversation) matchQuestions(index int, code string, candidates []question) (matches []question) {
	answer := &c.comments[index]
	for _, candidate := range candidates {
		if strings.EqualFold(code, candidate.code) || code == "" && strings.Contains(answer.Body, "/yes "+candidate.code) {
			matches = append(matches, candidate)
		}
	}
	if code != "" || matches != nil {
		return matches
	}
	for _, i := range c.listPrecedingIndexes(index) {
		previous := &c.comments[i]
		if j := slices.IndexFunc(candidates, func(q question) bool { return q.index == i }); j >= 0 {
			matches = append(matches, candidates[j])
		}
		if _, _, isAnswer := parseAnswer(previous); !isBySpiral(previous) && (!isAnswer || previous.Author != answer.Author) {
			break
		}
	}
	return matches
}

func (c *conversation) hasHint(answer *forge.Comment) bool {
	_, isPosted := c.findMarker("hint", answer.ID)
	return isPosted
}

// postHint replies to an answer that matches no single question, with the command for each of questions. It does so once for each
// set of questions, because the answer may be meant for a person.
func (c *conversation) postHint(ctx context.Context, answer *forge.Comment, questions []question) {
	answerMarker, hasHint := c.findMarker("hint", answer.ID)
	lines, keyParts := []string{c.formatReply(reply{heading: nothingRecorded, text: "it is unclear which question this answers."}) + "\n"}, []string{"hint"}
	for _, q := range questions[max(len(questions)-maxStatusLines, 0):] {
		lines = append(lines, fmt.Sprintf("- %s `/yes %s` or `/no %[2]s`", c.formatReply(reply{heading: "For", text: c.quoteComment(q.subject)}), q.code))
		keyParts = append(keyParts, q.code)
	}
	if setMarker, isSetPosted := c.findMarker(keyParts...); !isSetPosted && !hasHint {
		c.postComment(ctx, answer, strings.Join(lines, "\n"), setMarker, answerMarker)
	} else if !hasHint {
		c.addStatusLine(answer, "does not say which question it answers.")
	}
}

// applyAnswer records subject as a note if the answer is yes. After a no, the rest of the answer may be a request of its own.
func (c *conversation) applyAnswer(ctx context.Context, subject, answerComment *forge.Comment, answer intent.Answer) error {
	text := strings.TrimSpace(readText(subject) + "\n\n" + answer.Remainder)
	switch {
	case c.isSettled(subject):
		return nil
	case answer.IsYes:
	case c.classifyText(answer.Remainder, intent.Standalone) == intent.Request:
		text = answer.Remainder
	default:
		// Reply in the answer's thread, with the marker that settles subject.
		c.postOnce(ctx, answerComment, reply{heading: "Nothing changes for", text: c.quoteComment(subject)}, "reply", subject.ID)
		return nil
	}
	return c.recordComment(ctx, subject, func(person *actions.Person) (*events.Event, error) {
		return c.recordRequest(ctx, person, subject, text)
	})
}
