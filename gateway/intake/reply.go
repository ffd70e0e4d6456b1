package intake

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/store/forge"
)

const (
	// maxRepliedFiles is the maximum number of held files that a reply lists.
	maxRepliedFiles = 30
	// replyMarker identifies a comment as Spiral's own, so that it starts no CI job.
	replyMarker = "<!-- spiral:edit -->"
)

// Formatter formats the text that is posted on the forge.
type Formatter interface {
	// FormatReply returns one line, in which heading and text are escaped.
	FormatReply(heading, text string) string
	DescribeError(err error) string
}

// postReply tells the author of the decided commits which changes were not applied, if any. A failure is only a warning, because
// the log has the same reasons.
func (in *Intake) postReply(ctx context.Context, decision *events.ForeignDecision, appliedCount int) {
	if in.Formatter == nil || decision.Person != "" && len(decision.HeldFiles) == 0 {
		return
	}
	title, body := in.formatReply(decision, appliedCount)
	var err error
	if decision.PullNumber != 0 {
		err = in.forge.ReplyToComment(ctx, &forge.PullRequest{Number: decision.PullNumber}, &forge.Comment{}, body)
	} else {
		err = in.forge.CommentOnCommit(ctx, decision.Tip(), title, body)
	}
	if err != nil {
		in.OnWarning(fault.New(fault.Failed, "the author of %s was not told that changes were not taken in: %w", decision.DescribeSource(), err).WithRemedy(fault.FindRemedy(err)))
	}
}

func (in *Intake) formatReply(decision *events.ForeignDecision, appliedCount int) (title, body string) {
	formatLine, commitName := in.Formatter.FormatReply, decision.Tip().Short()
	var lines []string
	if decision.Person == "" {
		title = "Spiral did not take in " + decision.DescribeSource()
		reason := in.Formatter.DescribeError(fault.New(fault.Refused, "%s", strings.TrimSuffix(decision.FormatDescription(), ".")).WithStep(fault.AcceptForeignCommit, commitName))
		lines = []string{formatLine(title+".", reason)}
	} else {
		title = fmt.Sprintf("Spiral held %s of %s", events.FormatCount(len(decision.HeldFiles), "file"), decision.DescribeSource())
		lines = []string{formatLine(title+".", fmt.Sprintf("It took in %s. The held text remains in commit %s.", events.FormatCount(appliedCount, "file"), commitName)), ""}
	}
	for _, file := range decision.HeldFiles[:min(len(decision.HeldFiles), maxRepliedFiles)] {
		lines = append(lines, "- "+formatLine(file.Path+":", file.Reason))
	}
	if decision.AwaitsOwner {
		lines = append(lines, "", formatLine("Next:", in.Formatter.DescribeError(fault.New(fault.Waiting, "the configuration awaits an owner").WithStep(fault.AcceptForeignCommit, commitName))))
	}
	if login := cmp.Or(decision.PullAuthor, decision.Pusher); config.IsValidLogin(login) {
		lines[0] = "@" + login + " " + lines[0]
	}
	return title, strings.Join(lines, "\n") + "\n\n" + replyMarker
}
