package review

import (
	"context"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/work"
	"spiral/gateway/actions"
	"spiral/store/forge"
)

// openedMarkerName identifies the reply which says that an issue has become an item.
const openedMarkerName = "opened"

// Source describes the issue, or the person's pull request, that a work item was made from.
type Source struct {
	ItemName string
	// Issue has the current text. It is nil if that was not read.
	Issue *forge.IssueSummary
	// PullHead is the current head of a pull request, and Report is the body of the comment with its review.
	PullHead events.Hash
	Report   string
	// ReportedEvent is the item's latest event when Report was written, or zero if there is no report.
	ReportedEvent events.ID
}

// withIssueConversation calls handle with the conversation of an issue, or that of a pull request without its line comments.
func (m *Manager) withIssueConversation(ctx context.Context, issue forge.IssueRef, url string, handle func(*conversation) error) error {
	return m.withReviewLock(func() error {
		timestampedComments, err := m.Forge.ListIssueComments(ctx, issue)
		if err != nil {
			return err
		}
		c := &conversation{Manager: m, url: url, send: func(ctx context.Context, _ *forge.Comment, body string) error {
			return m.Forge.CommentOnIssue(ctx, issue, body)
		}}
		for _, comment := range timestampedComments {
			c.comments, c.commentTimes = append(c.comments, comment.Comment), append(c.commentTimes, comment.CreatedAt)
		}
		if err := c.indexMarkers(); err != nil {
			return err
		}
		return handle(c)
	})
}

func (m *Manager) withSourceConversation(ctx context.Context, source *Source, handle func(*conversation) error) error {
	item, _ := m.Gateway.State().GetItem(source.ItemName)
	_, number, _ := forge.ParseIssue(item.Source)
	if item.IsReviewOnly() {
		number = item.Pull.Number
	}
	return m.withIssueConversation(ctx, forge.IssueRef{Number: number, IsPull: item.IsReviewOnly()}, item.Source, func(c *conversation) error {
		c.itemName = item.Name
		return handle(c)
	})
}

// RelaySourceComments records the answers and the mentions on the source of an item, and then posts the replies that are due.
// Other comments there are not addressed to Spiral, and are not read.
func (m *Manager) RelaySourceComments(ctx context.Context, source *Source) error {
	return m.withSourceConversation(ctx, source, func(c *conversation) error {
		if err := c.relayReporterAnswer(ctx); err != nil {
			return err
		}
		for i := range c.comments {
			if err := c.relaySourceComment(ctx, i); err != nil {
				return err
			}
		}
		return c.postSourceReplies(ctx, source)
	})
}

// PostSourceReplies is RelaySourceComments without recording anything.
func (m *Manager) PostSourceReplies(ctx context.Context, source *Source) error {
	return m.withSourceConversation(ctx, source, func(c *conversation) error { return c.postSourceReplies(ctx, source) })
}

// findOpenedIndex returns the index of the reply which says that the item was opened. If there is none, it returns the number of
// comments for an item that a trigger opened, and otherwise zero.
func (c *conversation) findOpenedIndex() int {
	if !c.isOpenedByTrigger() {
		return 0
	}
	marker, _ := c.findMarker(openedMarkerName)
	return append(slices.Clip(c.indexesByMarker[marker]), len(c.comments))[0]
}

func (c *conversation) isOpenedByTrigger() bool {
	id, _ := c.Gateway.State().GetRelayedEvent(events.NewKey("item", c.url))
	return id == c.readItem().OpenEvent
}

func (c *conversation) relaySourceComment(ctx context.Context, index int) error {
	comment, s := &c.comments[index], c.Gateway.State()
	text, isMention := c.cutMention(readText(comment))
	isAnswer := strings.HasPrefix(strings.TrimPrefix(text, "`"), "/answer ")
	isMention = isMention && !c.commentTimes[index].Before(s.GetTriggerStartTime())
	if !isAnswer && !isMention || isBySpiral(comment) || c.isSettled(comment) {
		return nil
	}
	switch item := c.readItem(); {
	case s.Council().Roster.FindByLogin(comment.Author) == nil:
		c.declineUnknownAccount(ctx, comment, comment.Author, "triggers", "Comments by "+comment.Author+" change nothing:")
	case isAnswer:
		return c.recordComment(ctx, comment, func(person *actions.Person) (*events.Event, error) {
			return c.executeCommand(ctx, person, comment, text)
		})
	case text != "" && !item.IsReviewOnly():
		return c.recordComment(ctx, comment, func(person *actions.Person) (*events.Event, error) {
			return c.recordRequest(ctx, person, comment, text)
		})
	case index < c.findOpenedIndex():
		// This mention opened the item.
	case item.IsReviewOnly():
		c.replyOnce(ctx, comment, reply{heading: nothingRecorded, text: "this pull request is already item " + item.Name + ". Spiral reviews it again when it changes, and does not change it."})
	default:
		c.replyOnce(ctx, comment, reply{heading: nothingRecorded, text: "this issue is already item " + item.Name + ", which is " + string(item.Next.State) + "."})
	}
	return nil
}

func (c *conversation) postSourceReplies(ctx context.Context, source *Source) error {
	item, openedIndex := c.readItem(), c.findOpenedIndex()
	if c.isOpenedByTrigger() && item.EndState == "" {
		if err := c.postOpened(ctx, item, source.Issue); err != nil {
			return err
		}
	}
	if err := c.replyToItemComments(ctx, item, openedIndex); err != nil {
		return err
	}
	if item.IsReviewOnly() && item.Next.State == work.Submitted {
		return c.postReview(ctx, item, source)
	}
	// An item that has its own pull request gets its other ASKs there.
	if item.Question != "" || item.IsReviewOnly() || c.isOpenedByTrigger() && item.Delivery.PullRequestURL == "" {
		c.postAsk(ctx, item)
	}
	return ctx.Err()
}

// postOpened says that the issue has become item. If issue is not nil and differs from the item, it also says that, once.
func (c *conversation) postOpened(ctx context.Context, item *work.Item, issue *forge.IssueSummary) error {
	opening, err := c.queryTimeline().ReadEventByID(item.OpenEvent)
	if err != nil {
		return err
	}
	opened := reply{"Opened as item " + item.Name, "for " + opening.Actor.Name + ".", "Spiral works from the current text, and asks here if something is unclear."}
	if item.IsReviewOnly() {
		opened.instruction = "Spiral verifies and reviews this pull request, and does not push to it or merge it."
	}
	c.postOnce(ctx, nil, opened, openedMarkerName)
	description, _ := events.UnwrapCarried(opening.Payload).(*events.Item)
	if issue == nil || description == nil || item.IsReviewOnly() {
		return nil
	}
	if current := ConvertIssue(&issue.Issue); current.Title != description.Title || current.Body != description.Body {
		instruction := "To pass on the difference, run `spiral work comment " + item.Name + " TEXT`."
		if mention := c.Gateway.State().Council().Work.Mention; mention != "" {
			instruction = "To pass on the difference, a person on the roster writes it in a comment that starts with `@" + mention + "`."
		}
		c.postOnce(ctx, nil, reply{"This issue was edited after it became an item.", "The item keeps the earlier text.", instruction}, "edited")
	}
	return nil
}
