package review

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/forge"
	"spiral/store/keys"
)

// markerPrefix starts the hidden marker that ends every comment that Spiral posts on a forge.
const markerPrefix = "<!-- spiral:"

// attribution ends the visible text of a reply, which the forge shows under the name of the token's owner.
const attribution = "\n\n<sub>Posted by Spiral</sub>"

var markerPattern = lazy.Regexp("\n\n" + markerPrefix + "[0-9a-f]+ -->")

// conversation holds the comments of one pull request or issue. The markers in them are the only record of what Spiral has posted.
type conversation struct {
	*Manager
	// pullRequest is nil for the conversation of an issue, which url identifies.
	pullRequest *forge.PullRequest
	url         string
	// send replies to parent, or posts in the conversation if parent is nil.
	send func(ctx context.Context, parent *forge.Comment, body string) error
	// itemName is the work item that the pull request or the issue belongs to, or empty for a review.
	itemName string
	comments []forge.Comment
	// commentTimes has the creation time of each comment. It is set only if pullRequest is nil.
	commentTimes []time.Time
	key          *keys.Key
	// indexesByMarker lists the comments that contain each marker. The list is empty for a marker that was posted after comments
	// was read.
	indexesByMarker map[string][]int
	// statusLines describe the comments that changed nothing and got no reply.
	statusLines []string
	// unansweredLogins are the accounts that are not on the roster and exceeded maxUnknownAccountReplies.
	unansweredLogins []string
	// declinedCommits are the branch's commits whose pushers are not on the roster, oldest first.
	declinedCommits []events.Hash
	// isWriteBlocked is true after a write has failed for a reason that also applies to other writes.
	isWriteBlocked bool
}

func (m *Manager) readConversation(ctx context.Context, pullRequest *forge.PullRequest) (c *conversation, err error) {
	c = &conversation{Manager: m, pullRequest: pullRequest, url: pullRequest.URL, send: func(ctx context.Context, parent *forge.Comment, body string) error {
		return m.Forge.ReplyToComment(ctx, pullRequest, parent, body)
	}}
	if c.comments, err = m.Forge.ListComments(ctx, pullRequest); err != nil {
		return nil, err
	}
	return c, c.indexMarkers()
}

// indexMarkers loads the key that markers are derived from, and finds the markers in c.comments.
func (c *conversation) indexMarkers() (err error) {
	c.indexesByMarker = map[string][]int{}
	_, c.key, err = c.loadProducerKey()
	for i := range c.comments {
		for _, marker := range markerPattern().FindAllString(config.DecodeText([]byte(c.comments[i].Body)), -1) {
			c.indexesByMarker[marker] = append(c.indexesByMarker[marker], i)
		}
	}
	return err
}

// findMarker returns the marker for a comment that must be posted only once, and whether it has been posted. The marker is
// derived from the Producer's key, so that nobody can suppress the comment by posting the marker first.
func (c *conversation) findMarker(keyParts ...string) (marker string, isPosted bool) {
	signature, _ := c.key.Sign([]byte("mark " + events.NewKey(keyParts...).String())) // signing with an in-memory key cannot fail
	marker = "\n\n" + markerPrefix + events.NewKey(string(signature)).String() + " -->"
	_, isPosted = c.indexesByMarker[marker]
	return marker, isPosted
}

// findMarkedIndex returns the index of the comment that Spiral posted with marker. It returns -1 if there is none, or if another
// account has copied the marker, which makes the original unidentifiable.
func (c *conversation) findMarkedIndex(marker string) int {
	indexes := c.indexesByMarker[marker]
	if len(indexes) == 0 || slices.ContainsFunc(indexes, func(i int) bool { return c.comments[i].Author != c.comments[indexes[0]].Author }) {
		return -1
	}
	return indexes[0]
}

// computeKey returns the idempotency key of the event that relays comment.
func (c *conversation) computeKey(comment *forge.Comment) events.Key {
	return events.NewKey("comment", c.url, comment.ID)
}

// reply is a comment by Spiral. The Formatter escapes heading and text. instruction is Markdown, and must not contain text by a
// user or a model.
type reply struct{ heading, text, instruction string }

func (c *conversation) formatReply(r reply) string {
	return strings.TrimSpace(c.Formatter.FormatReply(r.heading, c.Gateway.Keys.Secrets.Redact(r.text)) + "\n\n" + r.instruction)
}

func (c *conversation) hasReply(comment *forge.Comment) bool {
	_, isPosted := c.findMarker("reply", comment.ID)
	return isPosted
}

// replyOnce posts the final reply to parent, unless it has been posted. Outside a thread, the reply starts with a quote of parent,
// whose author must be on the roster.
func (c *conversation) replyOnce(ctx context.Context, parent *forge.Comment, r reply) {
	c.replyOnceWithMarker(ctx, parent, r, "reply", parent.ID)
}

// replyOnceWithMarker is replyOnce for the reply whose marker is derived from keyParts.
func (c *conversation) replyOnceWithMarker(ctx context.Context, parent *forge.Comment, r reply, keyParts ...string) {
	marker, isPosted := c.findMarker(keyParts...)
	if isPosted {
		return
	}
	body := c.formatReply(r)
	if parent.Thread == "" && readText(parent) != "" {
		body = "> " + c.formatReply(reply{heading: parent.Author + ":", text: c.quoteComment(parent)}) + "\n\n" + body
	}
	c.postComment(ctx, parent, body, marker)
}

// postOnce replies to parent with the marker for keyParts, unless that marker has been posted. It reports whether it posted.
func (c *conversation) postOnce(ctx context.Context, parent *forge.Comment, r reply, keyParts ...string) bool {
	marker, isPosted := c.findMarker(keyParts...)
	return !isPosted && c.postComment(ctx, parent, c.formatReply(r), marker)
}

// postComment replies to parent, or posts in the conversation if parent is nil. It reports whether it succeeded.
func (c *conversation) postComment(ctx context.Context, parent *forge.Comment, body string, markers ...string) bool {
	if !c.tryWrite(func() error {
		return c.send(ctx, parent, body+attribution+strings.Join(markers, ""))
	}) {
		return false
	}
	for _, marker := range markers {
		c.indexesByMarker[marker] = nil
	}
	return true
}

// tryWrite calls write and reports whether it succeeded. A failure is only a warning, so that a locked conversation does not stop
// comments and merges from being recorded. The next poll retries the write.
func (c *conversation) tryWrite(write func() error) bool {
	if c.isWriteBlocked {
		return false
	}
	err := write()
	if err != nil {
		c.isWriteBlocked = !errors.Is(err, forge.ErrRejected) && !errors.Is(err, forge.ErrNotFound)
		c.warnOnce(fault.New(fault.Failed, "cannot comment on %s: %w", c.url, err))
	}
	return err == nil
}

// warnOnce passes err to OnWarning, unless it is a cancellation or has been passed before.
func (m *Manager) warnOnce(err error) {
	if !errors.Is(err, context.Canceled) && !slices.Contains(m.reportedWarnings, err.Error()) {
		m.reportedWarnings = append(m.reportedWarnings, err.Error())
		m.OnWarning(err)
	}
}

// readText returns the comment without its quoted lines, which may come from an account that is not on the roster.
func readText(comment *forge.Comment) string {
	lines := slices.DeleteFunc(strings.Split(config.DecodeText([]byte(comment.Body)), "\n"), func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), ">") })
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// isBySpiral reports whether comment has a marker. The author does not decide it, because a person may use Spiral's account.
func isBySpiral(comment *forge.Comment) bool {
	return strings.Contains(readText(comment), markerPrefix)
}

func isSameThread(a, b *forge.Comment) bool { return a.Path == b.Path && a.Thread == b.Thread }

// listPrecedingIndexes returns the comments that the comment at index can respond to, newest first: the earlier ones of its thread
// or, if it starts a thread, those on the same line or in the conversation.
func (c *conversation) listPrecedingIndexes(index int) []int {
	comment := &c.comments[index]
	var threadIndexes, locationIndexes []int
	for i := index - 1; i >= 0; i-- {
		if previous := &c.comments[i]; isSameThread(previous, comment) {
			threadIndexes = append(threadIndexes, i)
		} else if previous.Path == comment.Path && previous.Line == comment.Line {
			locationIndexes = append(locationIndexes, i)
		}
	}
	if threadIndexes == nil {
		return locationIndexes
	}
	return threadIndexes
}
