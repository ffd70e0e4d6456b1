package review

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/lazy"
	"spiral/events/patch"
	"spiral/events/work"
	"spiral/store/forge"
)

// findingLocationPattern splits PATH:LINE, with any text after it.
var findingLocationPattern = lazy.Regexp(`^(.+?):(\d{1,9})\b`)

// postReview posts the review of a person's pull request, once for each verification. The line comments come first, because the
// report's marker ends the posting.
func (c *conversation) postReview(ctx context.Context, item *work.Item, source *Source) error {
	marker, isPosted := c.findMarker("review", item.FindHeadChecks().Event.String())
	// If the item has changed since source was read, the report is missing or outdated, and the next poll posts it.
	if isPosted || source.ReportedEvent != item.LatestEvent {
		return nil
	}
	// A forge accepts line comments only on the current head.
	if source.PullHead == item.Change.Head {
		if err := c.postFindings(ctx, item); err != nil {
			return err
		}
	}
	if !c.isWriteBlocked {
		c.postComment(ctx, nil, strings.TrimSpace(source.Report), marker)
	}
	return ctx.Err()
}

// postFindings posts a line comment for each finding that has none yet.
func (c *conversation) postFindings(ctx context.Context, item *work.Item) error {
	if !slices.ContainsFunc(item.Verdicts, func(verdict work.Verdict) bool { return len(verdict.Findings) > 0 }) {
		return nil
	}
	detail, err := c.queryTimeline().ReadItemDetail(item.Name)
	if err != nil {
		return err
	}
	pull := &forge.PullRequest{Number: item.Pull.Number, URL: item.Source, Head: item.Change.Head, HeadRef: item.Pull.Ref}
	pullConversation, err := c.readConversation(ctx, pull)
	if err != nil {
		return err
	}
	var notes []forge.Note
	files := patch.Parse(detail.Patch)
	for _, verdict := range item.Verdicts {
		for _, finding := range verdict.Findings {
			note := locateFinding(files, finding, item.ListCitedEvidence(verdict.Evidence))
			marker, isPosted := pullConversation.findMarker("finding", string(verdict.Step), finding.Path, finding.Problem)
			if note.Line > 0 && !isPosted {
				note.Body = c.formatReply(reply{heading: string(verdict.Step) + ":", text: finding.Problem}) + attribution + marker
				notes = append(notes, note)
			}
		}
	}
	c.tryWrite(func() error { return c.Forge.AddNotes(ctx, pull, notes) })
	return nil
}

// locateFinding returns the added line that is nearest to the line of finding, or else to a line that its verdict cites in the
// same file. Only an added line can have a comment on every forge. Line is zero if the file has none.
func locateFinding(files patch.Patch, finding events.Finding, citations []events.Evidence) forge.Note {
	note, targetLine := forge.Note{Path: finding.Path}, 0
	for _, text := range []string{finding.Path, finding.Problem} {
		if match := findingLocationPattern().FindStringSubmatch(text); match != nil && files.FindFile(match[1]) != nil {
			note.Path = match[1]
			targetLine, _ = strconv.Atoi(match[2]) // the pattern admits only valid numbers
			break
		}
	}
	if index := slices.IndexFunc(citations, func(citation events.Evidence) bool { return citation.Path == note.Path }); targetLine == 0 && index >= 0 {
		targetLine = citations[index].Line
	}
	file := files.FindFile(note.Path)
	if file == nil {
		return note
	}
	measureDistance := func(line int) int { return max(line-targetLine, targetLine-line) }
	for _, edit := range file.Edits {
		line := min(max(targetLine, edit.NewStart), edit.NewStart+len(edit.Added)-1)
		if len(edit.Added) > 0 && (note.Line == 0 || measureDistance(line) < measureDistance(note.Line)) {
			note.Line = line
		}
	}
	return note
}
