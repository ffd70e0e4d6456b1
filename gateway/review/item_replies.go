package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/work"
	"spiral/gateway/actions"
	"spiral/store/forge"
)

// RelayItemComments handles the new comments on pullRequest, which delivers the work item itemName, and then posts the replies
// that are due.
func (m *Manager) RelayItemComments(ctx context.Context, pullRequest *forge.PullRequest, itemName string) error {
	return m.withItemConversation(ctx, pullRequest, itemName, func(c *conversation) error {
		if err := c.relayReporterAnswer(ctx); err != nil {
			return err
		}
		if err := c.relayComments(ctx); err != nil {
			return err
		}
		return c.postItemReplies(ctx)
	})
}

// PostItemReplies is RelayItemComments without recording anything.
func (m *Manager) PostItemReplies(ctx context.Context, pullRequest *forge.PullRequest, itemName string) error {
	return m.withItemConversation(ctx, pullRequest, itemName, func(c *conversation) error { return c.postItemReplies(ctx) })
}

func (m *Manager) withItemConversation(ctx context.Context, pullRequest *forge.PullRequest, itemName string, handle func(*conversation) error) error {
	return m.withReviewLock(func() error {
		c, err := m.readConversation(ctx, pullRequest)
		if err != nil {
			return err
		}
		c.itemName = itemName
		return handle(c)
	})
}

func (c *conversation) readItem() *work.Item {
	item, _ := c.Gateway.State().GetItem(c.itemName)
	return &item
}

// postItemReplies posts, on an item's own pull request, what has happened to its branch and to each comment.
func (c *conversation) postItemReplies(ctx context.Context) error {
	item := c.readItem()
	if err := c.replyToItemComments(ctx, item, 0); err != nil || c.pullRequest.State != forge.Open {
		return err
	}
	if branch := &item.Branch; branch.IsShared && branch.Adoption.UntrustedCommit.IsZero() {
		c.postOnce(ctx, nil, reply{
			heading: "Adopted commit " + branch.AdoptedCommit.Short(), text: "by " + branch.Adoption.FormatPushers() + ".",
			instruction: "Spiral verifies it with the rest of the change, and adds its own commits on top of it.",
		}, "adopted", branch.AdoptedCommit.String())
	}
	if failure := item.FindCIFailure(); failure != nil && item.Next.IsFix {
		c.postOnce(ctx, nil, reply{heading: "A fix cycle starts,", text: "because " + failure.Summary + "."}, "ci", failure.Event.String())
	}
	if item.Question == "" || !IsFromIssue(item) {
		c.postAsk(ctx, item)
	}
	return ctx.Err()
}

// IsFromIssue reports whether item was made from an issue.
func IsFromIssue(item *work.Item) bool {
	_, _, isIssue := forge.ParseIssue(item.Source)
	return isIssue
}

// replyToItemComments replies to each comment that became an event. A request gets one reply when it is taken, unless it precedes
// the comment at firstAcknowledgedIndex, and one when it is addressed.
func (c *conversation) replyToItemComments(ctx context.Context, item *work.Item, firstAcknowledgedIndex int) error {
	for i := range c.comments {
		comment := &c.comments[i]
		id, isRelayed := c.Gateway.State().GetRelayedEvent(c.computeKey(comment))
		if !isRelayed || c.hasReply(comment) {
			continue
		}
		index := slices.IndexFunc(item.Requests, func(request work.Request) bool { return request.Event == id })
		if index < 0 {
			c.replyOnce(ctx, comment, reply{heading: "Recorded", text: "as event " + id.Short() + "."})
			continue
		}
		switch outcome, err := c.describeRequestOutcome(item, item.Requests[index].Outcome); {
		case err != nil:
			return err
		case outcome != reply{}:
			c.replyOnce(ctx, comment, outcome)
		case i >= firstAcknowledgedIndex:
			c.replyOnceWithMarker(ctx, comment, reply{heading: "Taken as a request.", instruction: "Spiral replies again when it is addressed."}, "taken", comment.ID)
		}
	}
	return ctx.Err()
}

// describeRequestOutcome returns the final reply to a request that the report outcomeID addressed. It returns zero until that
// report exists and its change is on the branch.
func (c *conversation) describeRequestOutcome(item *work.Item, outcomeID events.ID) (reply, error) {
	var report events.Payload
	if !outcomeID.IsZero() {
		event, err := c.queryTimeline().ReadEventByID(outcomeID)
		if err != nil {
			return reply{}, err
		}
		report = events.UnwrapCarried(event.Payload)
	}
	if evidence, isUnchanged := report.(*events.Evidence); isUnchanged {
		return reply{heading: "No change was made:", text: evidence.Summary}, nil
	}
	switch change, isChanged := report.(*events.CodeChange); {
	case isChanged && item.Delivery.IsCurrent:
		// The hash is not escaped, so that the forge links it.
		return reply{heading: "Addressed.", text: change.Summary, instruction: "Commit: " + item.Change.Head.String()}, nil
	case c.pullRequest != nil && c.pullRequest.State != forge.Open:
		return reply{heading: "Not addressed:", text: fmt.Sprintf("the pull request was %s first.", c.pullRequest.State)}, nil
	}
	return reply{}, nil
}

// postAsk posts the open ASK of item, once.
func (c *conversation) postAsk(ctx context.Context, item *work.Item) {
	ask, found := c.Gateway.State().GetAsk(item.Ask)
	if !found {
		return
	}
	var commands []string
	for _, option := range ask.Body.Options {
		commands = append(commands, fmt.Sprintf("`/answer %s %s`", item.Ask.Short(), option))
	}
	question := reply{"A decision is needed.", ask.Body.Question + " " + ask.Body.Changes, "A person on the project's roster answers with " + strings.Join(commands, " or ") + "."}
	if item.Question != "" {
		question = reply{"Question:", item.Question, "The next comment by a person on the project's roster answers it. Quoted lines are not read."}
	}
	c.postOnce(ctx, nil, question, "ask", item.Ask.String())
}

// findQuestionIndex returns the index of the comment that asks the item's open question to its reporter, or -1.
func (c *conversation) findQuestionIndex(item *work.Item) int {
	if item.Question == "" {
		return -1
	}
	marker, _ := c.findMarker("ask", item.Ask.String())
	// Use the first comment with the marker, which nobody can have copied before it was posted.
	return append(slices.Clip(c.indexesByMarker[marker]), -1)[0]
}

// relayReporterAnswer records the first comment after the item's question as the answer, if a person on the roster wrote it. It
// skips commands, line comments, and comments that address another account.
func (c *conversation) relayReporterAnswer(ctx context.Context) error {
	item := c.readItem()
	questionIndex := c.findQuestionIndex(item)
	for i := questionIndex + 1; questionIndex >= 0 && i < len(c.comments); i++ {
		comment := &c.comments[i]
		text, _ := c.cutMention(readText(comment))
		switch {
		case isBySpiral(comment) || c.isSettled(comment) || comment.Path != "" || text == "" || text[0] == '@' || commandLinePattern().MatchString(text):
		case c.Gateway.State().Council().Roster.FindByLogin(comment.Author) == nil:
			c.declineUnknownAccount(ctx, comment, comment.Author, "answers", "A person on the roster must repeat this answer:")
		default:
			return c.recordComment(ctx, comment, func(person *actions.Person) (*events.Event, error) {
				person.CheckAnswer = c.CheckAnswer
				return person.AnswerAsk(ctx, item.Ask, text)
			})
		}
	}
	return nil
}
