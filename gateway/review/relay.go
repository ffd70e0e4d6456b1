package review

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/gateway"
	"spiral/gateway/actions"
	"spiral/gateway/review/intent"
	"spiral/store/forge"
)

const nothingRecorded = "Nothing was recorded:"

// NewRelayedPerson returns the person with the forge account login, for whom the Producer signs. It returns nil if login is not
// on the roster.
func NewRelayedPerson(g *gateway.Gateway, login string, key events.Key) *actions.Person {
	signer := g.State().Council().Roster.FindByLogin(login)
	if signer == nil {
		return nil
	}
	producer, _ := g.FindProducer()
	return &actions.Person{Gateway: g, Name: signer.Name, Via: producer.Name, Key: key}
}

// relayComments gives each comment one outcome: an event, a reply, or a line in the status comment. The text of a comment by an
// account that is not on the roster is not read.
func (c *conversation) relayComments(ctx context.Context) error {
	questions := c.listQuestions()
	for i := range c.comments {
		switch comment := &c.comments[i]; {
		case isBySpiral(comment):
		case c.Gateway.State().Council().Roster.FindByLogin(comment.Author) == nil:
			c.declineUnknownAccount(ctx, comment, comment.Author, "comments", "Comments by "+comment.Author+" change nothing:")
		default:
			if err := c.relayComment(ctx, i, questions); err != nil {
				return err
			}
		}
	}
	c.updateStatusComment(ctx)
	return ctx.Err()
}

func (c *conversation) relayComment(ctx context.Context, index int, questions *questionList) error {
	comment := &c.comments[index]
	text, isMention := readText(comment), false
	if c.itemName != "" {
		text, isMention = c.cutMention(text)
	}
	if isHandled, err := c.relayAnswer(ctx, index, questions); isHandled || err != nil || c.isSettled(comment) {
		return err
	}
	if commandLinePattern().MatchString(text) && (c.itemName == "" || itemCommandPattern().MatchString(text)) {
		return c.recordComment(ctx, comment, func(person *actions.Person) (*events.Event, error) {
			return c.executeCommand(ctx, person, comment, text)
		})
	}
	switch commentIntent := c.classifyComment(index); {
	case (commentIntent == intent.Request || commentIntent == intent.Unclear) && c.isRetracted(index):
		c.addStatusLine(comment, "was taken back by its author.")
	case commentIntent == intent.Request || isMention && text != "":
		return c.recordComment(ctx, comment, func(person *actions.Person) (*events.Event, error) {
			return c.recordRequest(ctx, person, comment, text)
		})
	case commentIntent == intent.Unclear:
		c.askQuestion(ctx, index, questions)
	default:
		c.explainRemark(ctx, index, commentIntent)
	}
	return nil
}

// isSettled reports whether comment has become an event, or has its final reply.
func (c *conversation) isSettled(comment *forge.Comment) bool {
	return c.Gateway.State().HasKey(c.computeKey(comment)) || c.hasReply(comment)
}

// recordComment calls action as the author of comment, and replies with the reason if the action is invalid.
func (c *conversation) recordComment(ctx context.Context, comment *forge.Comment, action func(*actions.Person) (*events.Event, error)) error {
	person := NewRelayedPerson(c.Gateway, comment.Author, c.computeKey(comment))
	if person == nil {
		return nil // The author was revoked during this poll.
	}
	event, err := action(person)
	switch {
	case actions.IsInputError(ctx, err):
		c.replyOnce(ctx, comment, reply{heading: nothingRecorded, text: c.Formatter.DescribeError(err)})
	case err != nil:
		return err
	case event == nil:
		c.replyOnce(ctx, comment, reply{heading: nothingRecorded, text: "the log already has this decision."})
	default:
		c.OnEvent(*event)
	}
	return nil
}

func (c *conversation) classifyComment(index int) intent.Intent {
	return c.classifyText(readText(&c.comments[index]), c.findRole(index))
}

func (c *conversation) classifyText(text string, role intent.Role) intent.Intent {
	team := intent.Context{Role: role}
	for _, signer := range c.Gateway.State().Council().Roster {
		if signer.IsPerson() {
			firstName, _, _ := strings.Cut(signer.Name, "-")
			team.People = append(team.People, signer.Name, firstName, strings.ToLower(signer.Login))
		} else {
			team.Departments = append(team.Departments, signer.Name)
		}
	}
	return intent.Classify(text, team)
}

// findRole returns the part that the comment at index has in a review that requests changes.
func (c *conversation) findRole(index int) intent.Role {
	switch comment := &c.comments[index]; {
	case comment.Review.Verdict != forge.ChangesRequested:
		return intent.Standalone
	case comment.Path != "" && slices.ContainsFunc(c.listPrecedingIndexes(index), func(i int) bool { return !isBySpiral(&c.comments[i]) }):
		return intent.Standalone
	case comment.Path != "":
		return intent.LineComment
	case slices.ContainsFunc(c.comments, func(other forge.Comment) bool { return other.Review == comment.Review && other.Path != "" }):
		return intent.Summary
	}
	return intent.SoleSummary
}

// isRetracted reports whether the next comment by the same author in the same thread takes back the comment at index.
func (c *conversation) isRetracted(index int) bool {
	comment := &c.comments[index]
	for i := index + 1; i < len(c.comments); i++ {
		if next := &c.comments[i]; next.Author == comment.Author && next.Path == comment.Path && !isBySpiral(next) && slices.Contains(c.listPrecedingIndexes(i), index) {
			return c.classifyComment(i) == intent.Retraction
		}
	}
	return false
}

// explainRemark handles a comment that asks for no change. It gets a reply only if its author probably expects an effect.
func (c *conversation) explainRemark(ctx context.Context, index int, remarkIntent intent.Intent) {
	comment, role := &c.comments[index], c.findRole(index)
	switch note := c.findPreviousNote(index); {
	case remarkIntent == intent.Retraction && !note.IsZero():
		c.replyOnce(ctx, comment, reply{"Your previous comment is already a note.", "", formatWithdrawal(note)})
	case role == intent.SoleSummary:
		c.replyOnce(ctx, comment, reply{nothingRecorded, "this review requests changes, but does not name one.", "Write what should change in a new comment."})
	case comment.Review.Verdict == forge.Approved && comment.Path == "":
		if c.pullRequest.State == forge.Open && c.itemName == "" {
			c.postOnce(ctx, comment, reply{heading: "Merge this pull request to record the approval.", text: "An approving review alone changes nothing."},
				"approval", c.url, comment.Author)
		}
	case readText(comment) == "":
	case remarkIntent == intent.Praise:
		c.addStatusLine(comment, "reads as praise or agreement.")
	default:
		c.addStatusLine(comment, "reads as talk between people.")
	}
}

// findPreviousNote returns the standing note that the author's previous comment in the thread became, or zero.
func (c *conversation) findPreviousNote(index int) events.ID {
	for _, i := range c.listPrecedingIndexes(index) {
		if previous := &c.comments[i]; previous.Author == c.comments[index].Author && !isBySpiral(previous) {
			id, _ := c.Gateway.State().GetRelayedEvent(c.computeKey(previous))
			if flag, _ := c.Gateway.State().GetFlag(id); flag.IsStandingNote() {
				return id
			}
			break
		}
	}
	return events.ID{}
}
