package github

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	sdk "github.com/google/go-github/v93/github"

	"spiral/store/forge"
)

const (
	// notesPerReview limits the notes in one review, so that the request finishes within GitHub's ten-second timeout.
	notesPerReview = 50
	// blankSummary is a review body that renders as empty. The API requires a body for a COMMENT review.
	blankSummary = "<!-- notes -->"
	draftState   = "PENDING"
)

var verdictByState = map[string]forge.Verdict{"APPROVED": forge.Approved, "CHANGES_REQUESTED": forge.ChangesRequested}

func (r *repository) ListComments(ctx context.Context, pull *forge.PullRequest) ([]forge.Comment, error) {
	number := int(pull.Number)
	allComments, err := r.ListIssueComments(ctx, forge.IssueRef{Number: pull.Number, IsPull: true})
	if err != nil {
		return nil, err
	}
	lineComments, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.PullRequestComment, *sdk.Response, error) {
		return r.newAPI().PullRequests.ListComments(ctx, r.owner, r.name, number, &sdk.PullRequestListCommentsOptions{ListOptions: page})
	}))
	if err != nil {
		return nil, err
	}
	reviews, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.PullRequestReview, *sdk.Response, error) {
		return r.newAPI().PullRequests.ListReviews(ctx, r.owner, r.name, number, &page)
	}))
	if err != nil {
		return nil, err
	}
	stateByReviewID := map[int64]string{}
	for _, review := range reviews {
		stateByReviewID[review.GetID()] = review.GetState()
		summary := forge.NewComment("review", review.GetID(), review.GetUser().GetLogin(), review.GetBody(), review.GetSubmittedAt().Time)
		summary.Review = forge.NewReview(review.GetID(), verdictByState[review.GetState()])
		if review.GetState() != draftState && (summary.Body != "" && summary.Body != blankSummary || summary.Review.Verdict != "") {
			allComments = append(allComments, summary)
		}
	}
	for _, c := range lineComments {
		if state := stateByReviewID[c.GetPullRequestReviewID()]; state != draftState {
			comment := convertLineComment(c)
			comment.Review = forge.NewReview(c.GetPullRequestReviewID(), verdictByState[state])
			allComments = append(allComments, comment)
		}
	}
	return forge.SortComments(allComments), nil
}

// convertLineComment uses the comment's original position, since the current position is null once the line changes.
func convertLineComment(c *sdk.PullRequestComment) forge.TimestampedComment {
	comment := forge.NewComment("line", c.GetID(), c.GetUser().GetLogin(), c.GetBody(), c.GetCreatedAt().Time)
	comment.Path, comment.Commit = c.GetPath(), forge.ParseHash(c.GetOriginalCommitID())
	comment.Thread = strconv.FormatInt(cmp.Or(c.GetInReplyTo(), c.GetID()), 10)
	if c.GetSide() != "LEFT" && c.GetSubjectType() != "file" {
		comment.Line = c.GetOriginalLine()
	}
	return comment
}

func (r *repository) AddNotes(ctx context.Context, pull *forge.PullRequest, notes []forge.Note) error {
	if len(notes) == 0 {
		return nil
	}
	err := forge.WaitForHead(ctx, pull, func() (bool, error) {
		currentPull, _, err := r.newAPI().PullRequests.Get(ctx, r.owner, r.name, int(pull.Number))
		return currentPull.GetHead().GetSHA() == pull.Head.String(), err
	})
	if err != nil {
		return err
	}
	for batch := range slices.Chunk(notes, notesPerReview) {
		review := &sdk.PullRequestReviewRequest{CommitID: new(pull.Head.String()), Event: new("COMMENT"), Body: new(blankSummary)}
		for _, note := range batch {
			review.Comments = append(review.Comments, &sdk.DraftReviewComment{Path: &note.Path, Line: &note.Line, Side: new("RIGHT"), Body: &note.Body})
		}
		if _, _, err := r.newAPI().PullRequests.CreateReview(ctx, r.owner, r.name, int(pull.Number), review); err != nil {
			return forge.UnwrapError(err)
		}
	}
	return nil
}

func (r *repository) ReplyToComment(ctx context.Context, pull *forge.PullRequest, parent *forge.Comment, body string) error {
	var threadID int64
	if parent != nil {
		threadID, _ = strconv.ParseInt(parent.Thread, 10, 64) // Thread is empty for a conversation comment, so threadID stays 0.
	}
	if threadID == 0 {
		return r.CommentOnIssue(ctx, forge.IssueRef{Number: pull.Number, IsPull: true}, body)
	}
	_, _, err := r.newAPI().PullRequests.CreateCommentInReplyTo(ctx, r.owner, r.name, int(pull.Number), body, threadID)
	return forge.UnwrapError(err)
}

func (r *repository) EditComment(ctx context.Context, _ *forge.PullRequest, comment *forge.Comment, body string) error {
	id, err := forge.ParseCommentID("comment", comment)
	if err == nil {
		_, _, err = r.newAPI().Issues.UpdateComment(ctx, r.owner, r.name, id, sdk.IssueCommentRequest{Body: body})
	}
	return forge.UnwrapError(err)
}

func (r *repository) FetchAccount(ctx context.Context) (forge.Account, error) {
	user, _, err := r.newAPI().Users.Get(ctx, "")
	return forge.Account{Login: user.GetLogin(), IsBot: user.GetType() == "Bot"}, forge.UnwrapError(err)
}
