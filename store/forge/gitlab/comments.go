package gitlab

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"spiral/store/forge"
)

// maxSubmitDuration is the longest time between a note and a verdict that count as one review.
const maxSubmitDuration = 3 * time.Second

// verdictBySystemNote maps the bodies of system notes, which GitLab does not translate.
var verdictBySystemNote = map[string]forge.Verdict{"approved this merge request": forge.Approved, "requested changes": forge.ChangesRequested}

func (p *project) ListComments(ctx context.Context, pull *forge.PullRequest) ([]forge.Comment, error) {
	threads, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.Discussion, *sdk.Response, error) {
		return p.api.Discussions.ListMergeRequestDiscussions(p.path, pull.Number,
			&sdk.ListMergeRequestDiscussionsOptions{ListOptions: page}, sdk.WithContext(ctx))
	}))
	if err != nil {
		return nil, err
	}
	var allComments []forge.TimestampedComment
	for _, thread := range threads {
		for _, note := range thread.Notes {
			// Skip internal notes, which some users who can clone the log are not permitted to read.
			if !note.Internal && (!note.System || verdictBySystemNote[note.Body] != "") {
				allComments = append(allComments, convertNote(thread, note))
			}
		}
	}
	return forge.SortComments(groupReviews(allComments)), nil
}

// convertNote converts a system note to the empty summary of a review. It has no Thread, because GitLab rejects a reply to it.
func convertNote(thread *sdk.Discussion, note *sdk.Note) forge.TimestampedComment {
	comment := forge.TimestampedComment{ID: strconv.FormatInt(note.ID, 10), Author: note.Author.Username, Serial: note.ID, CreatedAt: dereferenceTime(note.CreatedAt)}
	if note.System {
		comment.Review = forge.NewReview(note.ID, verdictBySystemNote[note.Body])
		return comment
	}
	comment.Body, comment.Thread = unescapeQuickActions(note.Body), thread.ID
	if position := note.Position; position != nil {
		comment.Path, comment.Line, comment.Commit = cmp.Or(position.NewPath, position.OldPath), int(position.NewLine), forge.ParseHash(position.HeadSHA)
	}
	return comment
}

// groupReviews sets the Review of the notes that were submitted with a verdict, which the API does not report. One request
// creates the line comments, then the summary, then the system note. The system note is dropped if there is a summary.
func groupReviews(comments []forge.TimestampedComment) (grouped []forge.TimestampedComment) {
	slices.SortFunc(comments, func(a, b forge.TimestampedComment) int { return cmp.Compare(a.Serial, b.Serial) })
	for _, comment := range comments {
		hasSummary := false
		for i := len(grouped) - 1; i >= 0 && comment.Review.Verdict != "" && comment.CreatedAt.Sub(grouped[i].CreatedAt) <= maxSubmitDuration; i-- {
			if note := &grouped[i]; note.Author == comment.Author && note.Review.Verdict == "" {
				note.Review, hasSummary = comment.Review, hasSummary || note.Path == ""
			}
		}
		if !hasSummary {
			grouped = append(grouped, comment)
		}
	}
	return grouped
}

// AddNotes makes one request for each note, since GitLab has no batch endpoint.
func (p *project) AddNotes(ctx context.Context, pull *forge.PullRequest, notes []forge.Note) error {
	if len(notes) == 0 {
		return nil
	}
	var diffRefs sdk.MergeRequestDiffRefs
	err := forge.WaitForHead(ctx, pull, func() (bool, error) {
		request, _, err := p.api.MergeRequests.GetMergeRequest(p.path, pull.Number, nil, sdk.WithContext(ctx))
		if err == nil {
			diffRefs = request.DiffRefs
		}
		return diffRefs.HeadSha == pull.Head.String(), err
	})
	if err != nil {
		return err
	}
	oldPathByNewPath, err := p.fetchOldPaths(ctx, pull)
	if err != nil {
		return err
	}
	for _, note := range notes {
		_, _, err := p.api.Discussions.CreateMergeRequestDiscussion(p.path, pull.Number, &sdk.CreateMergeRequestDiscussionOptions{
			Body: escapeQuickActions(note.Body),
			Position: &sdk.PositionOptions{
				PositionType: new("text"), BaseSHA: &diffRefs.BaseSha, StartSHA: &diffRefs.StartSha, HeadSHA: &diffRefs.HeadSha,
				OldPath: new(cmp.Or(oldPathByNewPath[note.Path], note.Path)), NewPath: &note.Path, NewLine: new(int64(note.Line)),
			},
		}, sdk.WithContext(ctx))
		if err != nil {
			return forge.UnwrapError(err)
		}
	}
	return nil
}

// fetchOldPaths maps each changed file's new path to its old path, which a note on a renamed file must specify.
func (p *project) fetchOldPaths(ctx context.Context, pull *forge.PullRequest) (map[string]string, error) {
	files, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.MergeRequestDiff, *sdk.Response, error) {
		return p.api.MergeRequests.ListMergeRequestDiffs(p.path, pull.Number, &sdk.ListMergeRequestDiffsOptions{ListOptions: page}, sdk.WithContext(ctx))
	}))
	oldPathByNewPath := map[string]string{}
	for _, file := range files {
		oldPathByNewPath[file.NewPath] = file.OldPath
	}
	return oldPathByNewPath, err
}

func (p *project) ReplyToComment(ctx context.Context, pull *forge.PullRequest, parent *forge.Comment, body string) error {
	if parent == nil || parent.Thread == "" {
		return p.CommentOnIssue(ctx, forge.IssueRef{Number: pull.Number, IsPull: true}, body)
	}
	_, _, err := p.api.Discussions.AddMergeRequestDiscussionNote(p.path, pull.Number, parent.Thread,
		&sdk.AddMergeRequestDiscussionNoteOptions{Body: escapeQuickActions(body)}, sdk.WithContext(ctx))
	return forge.UnwrapError(err)
}

func (p *project) EditComment(ctx context.Context, pull *forge.PullRequest, comment *forge.Comment, body string) error {
	id, err := strconv.ParseInt(comment.ID, 10, 64)
	if err == nil {
		_, _, err = p.api.Notes.UpdateMergeRequestNote(p.path, pull.Number, id, &sdk.UpdateMergeRequestNoteOptions{Body: escapeQuickActions(body)}, sdk.WithContext(ctx))
	}
	return forge.UnwrapError(err)
}

func (p *project) FetchAccount(ctx context.Context) (forge.Account, error) {
	user, _, err := p.api.Users.CurrentUser(sdk.WithContext(ctx))
	if err != nil {
		return forge.Account{}, forge.UnwrapError(err)
	}
	return forge.Account{Login: user.Username, IsBot: user.Bot}, nil
}
