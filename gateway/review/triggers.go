package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode"

	"spiral/events"
	"spiral/events/work"
	"spiral/gateway/actions"
	"spiral/store/forge"
)

const noItemOpened = "No item was opened:"

// trigger is a label or a mention that asks for a work item.
type trigger struct {
	login string
	time  time.Time
	// comment is nil for a label, and for a mention in the issue's body.
	comment *forge.Comment
}

// cutMention reports whether text starts with the project's mention, and returns text without it.
func (m *Manager) cutMention(text string) (remainder string, isMention bool) {
	name := m.Gateway.State().Council().Work.Mention
	if end := len(name) + 1; name != "" && len(text) >= end && strings.EqualFold(text[:end], "@"+name) {
		// A period or a hyphen continues the account's name, unless it ends the word.
		if word := strings.TrimLeft(text[end:], ".,:!"); word == "" || unicode.IsSpace(rune(word[0])) {
			return strings.TrimSpace(word), true
		}
	}
	return text, false
}

func (m *Manager) startsWithMention(body string) bool {
	_, isMention := m.cutMention(readText(&forge.Comment{Body: body}))
	return isMention
}

// OpenTriggeredItems opens an item for each issue or pull request, updated since that time, to which a person on the roster has
// added the project's label or mention. It returns the updated issues that have an item, by the item's name.
func (m *Manager) OpenTriggeredItems(ctx context.Context, since time.Time) (issueByItem map[string]*forge.IssueSummary, err error) {
	issues, err := m.Forge.ListUpdatedIssues(ctx, since)
	if err != nil {
		return nil, err
	}
	mentionedNumbers, err := m.listMentionedNumbers(ctx, since, len(issues))
	if err != nil {
		return nil, err
	}
	// Open the oldest issue first, because items start in the order that they were opened.
	slices.SortStableFunc(issues, func(a, b forge.IssueSummary) int { return a.CreatedAt.Compare(b.CreatedAt) })
	issueByItem, openItems := map[string]*forge.IssueSummary{}, m.Gateway.State().ListOpenItems()
	for i := range issues {
		issue := &issues[i]
		_, hasItem := m.Gateway.State().FindItemBySource(issue.URL)
		isMentioned := slices.Contains(mentionedNumbers, issue.Number)
		isItemPull := slices.ContainsFunc(openItems, func(item work.Item) bool { return item.Delivery.PullRequestURL == issue.URL })
		if !hasItem && !isItemPull && (isMentioned || m.hasLabel(issue) || m.startsWithMention(issue.Body)) {
			// Continue after an error, so that one issue does not block the others.
			triggerErr := m.withIssueConversation(ctx, issue.Ref(), issue.URL, func(c *conversation) error { return c.handleTriggers(ctx, issue) })
			err = cmp.Or(err, triggerErr)
		}
		if name, found := m.Gateway.State().FindItemBySource(issue.URL); found {
			if item, _ := m.Gateway.State().GetItem(name); item.EndState == "" || isMentioned {
				issueByItem[name] = issue
			}
		}
	}
	return issueByItem, err
}

// listMentionedNumbers returns the numbers of the issues and pull requests that have a recent comment with the mention.
func (m *Manager) listMentionedNumbers(ctx context.Context, since time.Time, updatedIssueCount int) (numbers []int64, _ error) {
	if updatedIssueCount == 0 || m.Gateway.State().Council().Work.Mention == "" {
		return nil, nil
	}
	comments, err := m.Forge.ListRecentComments(ctx, since)
	for _, comment := range comments {
		if m.startsWithMention(comment.Body) {
			numbers = append(numbers, comment.Number)
		}
	}
	return numbers, err
}

func (m *Manager) isTriggerLabel(label string) bool {
	return label != "" && strings.EqualFold(label, m.Gateway.State().Council().Work.Label)
}

func (m *Manager) hasLabel(issue *forge.IssueSummary) bool {
	return slices.ContainsFunc(issue.Labels, m.isTriggerLabel)
}

// listTriggers returns the triggers on issue since the project enabled them, oldest first. Only the labeling that is still in
// effect counts, so removing the label withdraws it.
func (c *conversation) listTriggers(issue *forge.IssueSummary, history *forge.IssueHistory) (triggers []trigger) {
	// Ignore a mention in an edited body, which the issue's author need not have written.
	if c.startsWithMention(issue.Body) && (history.EditedAt.IsZero() || history.IsEditTimeInexact) {
		triggers = append(triggers, trigger{login: issue.Author, time: issue.CreatedAt})
	}
	for i := range c.comments {
		if comment := &c.comments[i]; !isBySpiral(comment) && c.startsWithMention(comment.Body) {
			triggers = append(triggers, trigger{comment.Author, c.commentTimes[i], comment})
		}
	}
	for _, labeling := range slices.Backward(history.Labelings) {
		if c.hasLabel(issue) && c.isTriggerLabel(labeling.Label) {
			triggers = append(triggers, trigger{login: labeling.Login, time: labeling.Time})
			break
		}
	}
	slices.SortStableFunc(triggers, func(a, b trigger) int { return a.time.Compare(b.time) })
	return slices.DeleteFunc(triggers, func(t trigger) bool { return t.time.Before(c.Gateway.State().GetTriggerStartTime()) })
}

// handleTriggers opens the item for issue, or replies with the reason why its latest trigger opens none.
func (c *conversation) handleTriggers(ctx context.Context, issue *forge.IssueSummary) error {
	// The log knows an issue by its URL, so only this marker identifies an item from before the repository was renamed.
	if _, isOpened := c.findMarker(openedMarkerName); isOpened {
		return nil
	}
	history, err := c.Forge.FetchIssueHistory(ctx, issue.Ref())
	if err != nil {
		return err
	}
	var latest *trigger
	for _, t := range c.listTriggers(issue, &history) {
		if c.Gateway.State().Council().Roster.FindByLogin(t.login) != nil {
			latest = &t
		} else {
			c.declineUnknownAccount(ctx, nil, t.login, "triggers", noItemOpened)
		}
	}
	if latest == nil {
		return ctx.Err()
	}
	// A refusal is final for its trigger, so that nothing starts later without a person's new request.
	refusalKey := []string{"refused", latest.login, latest.time.UTC().Format(time.RFC3339)}
	if latest.comment != nil {
		refusalKey = []string{"reply", latest.comment.ID}
	}
	if _, isRefused := c.findMarker(refusalKey...); isRefused {
		return nil
	}
	if c.mayBeEditedAfter(latest, &history) {
		c.postOnce(ctx, nil, reply{noItemOpened, "the text may have been edited after " + latest.login + " asked for one.", c.formatRetrigger()}, refusalKey...)
		return ctx.Err()
	}
	refusal, err := c.openItem(ctx, issue, latest.login)
	if refusal != nil {
		c.postOnce(ctx, nil, reply{noItemOpened, c.Formatter.DescribeError(refusal), c.formatRetrigger()}, refusalKey...)
	}
	return err
}

// mayBeEditedAfter reports whether the issue's text may differ from what the author of t has seen.
func (c *conversation) mayBeEditedAfter(t *trigger, history *forge.IssueHistory) bool {
	if !history.IsEditTimeInexact {
		return !history.EditedAt.Before(t.time)
	}
	// The last update may be a later comment by the same person, who then saw the current text.
	seenAt := t.time
	for i, comment := range c.comments {
		if comment.Author == t.login && !isBySpiral(&comment) && c.commentTimes[i].After(seenAt) {
			seenAt = c.commentTimes[i]
		}
	}
	return history.EditedAt.After(seenAt)
}

func (c *conversation) formatRetrigger() string {
	var methods []string
	settings := c.Gateway.State().Council().Work
	if settings.Label != "" {
		methods = append(methods, "remove the label and add it again")
	}
	if settings.Mention != "" {
		methods = append(methods, "start a comment with `@"+settings.Mention+"`")
	}
	return "To open an item with the current text, " + strings.Join(methods, ", or ") + "."
}

// openItem records the item for issue as login. refusal is an error in the issue itself.
func (c *conversation) openItem(ctx context.Context, issue *forge.IssueSummary, login string) (refusal, err error) {
	item := ConvertIssue(&issue.Issue)
	if issue.IsPull {
		pull, err := c.Forge.FetchPull(ctx, issue.Number)
		if err != nil {
			return nil, err
		}
		// Keep the text that was read before the issue's history, which rules out an edit.
		pull.Title, pull.Body = issue.Title, issue.Body
		if item, refusal = ConvertPull(pull, c.Gateway.State().Council().Work.Base); refusal != nil {
			return refusal, nil
		}
	}
	person := NewRelayedPerson(c.Gateway, login, events.NewKey("item", issue.URL))
	if person == nil {
		return nil, nil // The account was revoked during this poll.
	}
	event, err := person.AddItem(ctx, item)
	switch _, hasItem := c.Gateway.State().FindItemBySource(issue.URL); {
	case err == nil:
		c.OnEvent(*event)
	case hasItem:
		return nil, nil // Another process has opened the item.
	case actions.IsInputError(ctx, err):
		return err, nil
	}
	return nil, err
}
