package review

import (
	"cmp"
	"context"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/gateway/actions"
	"spiral/store/forge"
	"spiral/store/objects"
)

var (
	commandPattern = lazy.Regexp("(?s)^`?/(answer|note|withdraw|try|dismiss)\\s+((\\S+?)(?:\\s+(.*?))?)`?$")
	// commandLinePattern matches the start of a command on any line.
	commandLinePattern = lazy.Regexp("(?m)^`?/(?:answer|note|withdraw|try|dismiss)(?:`|\\s|$)")
	// itemCommandPattern matches the commands that the pull request of a work item accepts.
	itemCommandPattern = lazy.Regexp("^`?/(?:answer|note)")
)

// executeCommand runs the command in text, which matches commandLinePattern.
func (c *conversation) executeCommand(ctx context.Context, person *actions.Person, comment *forge.Comment, text string) (*events.Event, error) {
	person.CheckAnswer = c.CheckAnswer
	switch parts := commandPattern().FindStringSubmatch(text); {
	case parts == nil || len(commandLinePattern().FindAllString(text, 2)) > 1:
		return nil, fault.New(fault.Usage, "a command must start the comment, and needs its arguments").WithHint("Write each command in a comment of its own.")
	case parts[1] == "note":
		return c.executeNote(ctx, person, comment, parts[2], parts[3], parts[4])
	case parts[1] == "withdraw":
		id, err := c.queryTimeline().ResolveNoteName(strings.TrimRight(parts[3], "`."))
		if err != nil {
			return nil, err
		}
		return person.WithdrawNote(ctx, id)
	default:
		return c.executeDecision(ctx, person, parts[1], strings.TrimRight(parts[3], "`."), parts[4])
	}
}

// executeNote records the command `/note arguments`, where arguments is firstWord followed by remainingText.
func (c *conversation) executeNote(ctx context.Context, person *actions.Person, comment *forge.Comment, arguments, firstWord, remainingText string) (*events.Event, error) {
	if path := strings.Trim(firstWord, "`:,"); c.itemName == "" && (actions.IsPathLike(path) || c.Gateway.State().GetLock(path).Exists()) {
		return person.AddNote(ctx, path, "", remainingText)
	}
	return c.recordRequest(ctx, person, comment, arguments)
}

// recordRequest records text as a note on the line of comment, or else on the whole project. On the pull request of a work item,
// it records a comment on the item.
func (c *conversation) recordRequest(ctx context.Context, person *actions.Person, comment *forge.Comment, text string) (*events.Event, error) {
	switch {
	case c.itemName != "":
		text = c.Gateway.Keys.Secrets.Redact(text)
		text = strings.ToValidUTF8(text[:min(len(text), actions.MaxTextBytes)], "")
		return person.SteerItem(ctx, c.itemName, &events.Steering{Action: events.Comment, Text: text, Path: comment.Path, Line: comment.Line})
	case comment.Path != "":
		return person.AddNote(ctx, comment.Path, c.readCommentedLine(comment), text)
	}
	return person.AddProjectNote(ctx, text)
}

// executeDecision answers an ASK, or tries or dismisses an OFFER, according to verb.
func (c *conversation) executeDecision(ctx context.Context, person *actions.Person, verb, name, text string) (*events.Event, error) {
	switch item, err := c.queryTimeline().FindEvent(name); {
	case err != nil:
		return nil, err
	case verb == "try":
		return person.TryOffer(ctx, item.ID)
	case verb == "dismiss":
		return person.DismissOffer(ctx, item.ID)
	default:
		return person.AnswerAsk(ctx, item.ID, strings.Trim(text, `"“”`))
	}
}

// readCommentedLine returns the line that comment refers to, in the version that its author saw, or "" if that is unknown. It
// returns "" for a line that the log never contained, which an untrusted account may have committed to the branch.
func (c *conversation) readCommentedLine(comment *forge.Comment) string {
	tree, _ := c.readArtifactTree(cmp.Or(comment.Commit, c.pullRequest.Head))
	commitTree, _ := c.Gateway.ReadTreeHash(cmp.Or(comment.Commit, c.pullRequest.Head))
	data, _ := objects.ReadFile(c.Gateway.Repo.Objects, commitTree, comment.Path)
	lines := strings.Split(config.DecodeText(data), "\n")
	if comment.Line < 1 || comment.Line > len(lines) {
		return ""
	}
	s, line := c.Gateway.State(), lines[comment.Line-1]
	if currentText, _ := c.Gateway.ReadText(s.GetLock(comment.Path).Blob); s.GetReview().FindSubmissionByTree(tree).Event.IsZero() && !strings.Contains(currentText, line) {
		return ""
	}
	return events.TruncateLine(c.Gateway.Keys.Secrets.Redact(line), 2000)
}
