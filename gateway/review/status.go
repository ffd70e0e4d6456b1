package review

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/store/forge"
)

const (
	// maxUnknownAccountReplies limits the replies on one pull request to accounts that are not on the roster.
	maxUnknownAccountReplies = 5
	// maxStatusLines limits the comments, and separately the accounts, that the status comment lists.
	maxStatusLines = 20
	maxQuoteLength = 120
)

// SkippedAction describes a comment, commit or merge that was not recorded.
type SkippedAction struct {
	Login string
	// AwaitsAnswer is true if Spiral has asked Login about an unclear comment. Otherwise Login is not on the roster.
	AwaitsAnswer bool
	// URL is that of the pull request.
	URL string
}

// quoteComment redacts before it truncates, because a truncated credential is not detected.
func (c *conversation) quoteComment(comment *forge.Comment) string {
	return "“" + events.TruncateLine(c.Gateway.Keys.Secrets.Redact(readText(comment)), maxQuoteLength) + "”"
}

func (c *conversation) addStatusLine(comment *forge.Comment, reason string) {
	c.statusLines = append(c.statusLines, "- "+c.formatReply(reply{heading: comment.Author + ":", text: c.quoteComment(comment) + " " + reason}))
}

// describeUnknownAccount returns the reason why the actions of login are ignored, and the command that changes that.
func (c *conversation) describeUnknownAccount(heading, login string) reply {
	if !config.IsValidLogin(login) {
		return reply{heading: heading, text: "the account is not known to belong to a person on the project's roster."}
	}
	return reply{heading, login + " is not on the project's roster.", "An owner adds the account with `spiral key add NAME --forge-user " + login + "`."}
}

// declineUnknownAccount replies once for each account and kind of action. A reply also takes one of maxUnknownAccountReplies
// numbered markers, so the limit holds even if the accounts delete their comments.
func (c *conversation) declineUnknownAccount(ctx context.Context, parent *forge.Comment, login, actionKind, heading string) {
	accountMarker, isPosted := c.findMarker("unknown", c.url, actionKind, strings.ToLower(login))
	if isPosted || slices.Contains(c.unansweredLogins, login) {
		return
	}
	for slot := range maxUnknownAccountReplies {
		if slotMarker, isTaken := c.findMarker("unknown slot", c.url, strconv.Itoa(slot)); !isTaken {
			if c.postComment(ctx, parent, c.formatReply(c.describeUnknownAccount(heading, login)), accountMarker, slotMarker) {
				c.OnSkipped(SkippedAction{Login: login, URL: c.url})
			}
			return
		}
	}
	if len(c.unansweredLogins) < maxStatusLines {
		c.unansweredLogins = append(c.unansweredLogins, login)
	}
}

// updateStatusComment maintains the one comment that lists what changed nothing and got no reply. An edit notifies nobody.
func (c *conversation) updateStatusComment(ctx context.Context) {
	lines := c.statusLines
	if omittedCount := len(lines) - maxStatusLines; omittedCount > 0 {
		lines = append([]string{"- " + events.FormatCount(omittedCount, "earlier comment")}, lines[omittedCount:]...)
	}
	if len(c.unansweredLogins) > 0 {
		lines = append(lines, "- "+c.formatReply(reply{heading: "Anything by accounts that are not on the roster, including", text: strings.Join(c.unansweredLogins, ", ")}))
	}
	marker, isPosted := c.findMarker("status", c.url)
	body := c.formatReply(reply{heading: "These comments changed nothing.", instruction: strings.Join(lines, "\n") + "\n\nTo ask for a change, say what should change, or write `/note TEXT`."})
	switch index := c.findMarkedIndex(marker); {
	case !isPosted && len(lines) > 0:
		c.postComment(ctx, nil, body, marker)
	case index >= 0 && strings.TrimSpace(config.DecodeText([]byte(c.comments[index].Body))) != body+attribution+marker:
		c.tryWrite(func() error {
			return c.Forge.EditComment(ctx, c.pullRequest, &c.comments[index], body+attribution+marker)
		})
	}
}
