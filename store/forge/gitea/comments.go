package gitea

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	sdk "gitea.dev/sdk"

	"spiral/events"
	"spiral/store/forge"
)

var verdictByState = map[sdk.ReviewStateType]forge.Verdict{sdk.ReviewStateApproved: forge.Approved, sdk.ReviewStateRequestChanges: forge.ChangesRequested}

func (r *repository) ListComments(ctx context.Context, pull *forge.PullRequest) ([]forge.Comment, error) {
	allComments, err := r.ListIssueComments(ctx, forge.IssueRef{Number: pull.Number, IsPull: true})
	if err != nil {
		return nil, err
	}
	reviews, err := r.listReviews(ctx, pull)
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.State == sdk.ReviewStatePending {
			continue
		}
		decision := forge.NewReview(review.ID, verdictByState[review.State])
		if review.Body != "" || decision.Verdict != "" {
			summary := forge.NewComment("review", review.ID, userLogin(review.Reviewer), review.Body, review.Submitted)
			summary.Review = decision
			summary.Serial = math.MaxInt64 // Sort the summary last within its second: review ids and comment ids are separate sequences.
			allComments = append(allComments, summary)
		}
		if review.CodeCommentsCount == 0 {
			continue
		}
		lineComments, _, err := r.newAPI().PullRequests.ListPullReviewComments(ctx, r.owner, r.name, pull.Number, review.ID)
		if err != nil {
			return nil, forge.UnwrapError(err)
		}
		for _, c := range lineComments {
			comment := convertLineComment(review, c)
			// Compare the authors, because Gitea adds a reply to the review of the comment that it replies to.
			if comment.Author == userLogin(review.Reviewer) {
				comment.Review = decision
			}
			allComments = append(allComments, comment)
		}
	}
	return forge.SortComments(allComments), nil
}

func (r *repository) listReviews(ctx context.Context, pull *forge.PullRequest) ([]*sdk.PullReview, error) {
	return listAllPages(func(page sdk.ListOptions) ([]*sdk.PullReview, error) {
		reviews, _, err := r.newAPI().PullRequests.ListPullReviews(ctx, r.owner, r.name, pull.Number, sdk.ListPullReviewsOptions{ListOptions: page})
		return reviews, err
	}, func(review *sdk.PullReview) int64 { return review.ID })
}

// hasOwnDraft reports whether the token's account has an unsubmitted review, which posting a line comment would publish.
func (r *repository) hasOwnDraft(ctx context.Context, pull *forge.PullRequest) (bool, error) {
	reviews, err := r.listReviews(ctx, pull)
	drafts := slices.DeleteFunc(reviews, func(review *sdk.PullReview) bool { return review.State != sdk.ReviewStatePending })
	if err != nil || len(drafts) == 0 {
		return false, err
	}
	// An administrator also sees other accounts' drafts. If the token may not read its account, every draft counts.
	account, _ := r.FetchAccount(ctx)
	return account.Login == "" || slices.ContainsFunc(drafts, func(draft *sdk.PullReview) bool { return userLogin(draft.Reviewer) == account.Login }), nil
}

// convertLineComment converts c using the review's commit, because c.CommitID is the commit that last changed the line, where
// the line number may differ. Thread is the line number, negated for the old side of the diff.
func convertLineComment(review *sdk.PullReview, c *sdk.PullReviewComment) forge.TimestampedComment {
	comment := forge.NewComment("line", c.ID, userLogin(c.Reviewer), c.Body, c.Created)
	comment.Path, comment.Line, comment.Commit = c.Path, int(c.LineNum), cmp.Or(forge.ParseHash(review.CommitID), forge.ParseHash(c.CommitID))
	comment.Thread = strconv.Itoa(int(c.LineNum) - int(c.OldLineNum))
	return comment
}

// AddNotes posts nothing while the token's account has a draft review.
func (r *repository) AddNotes(ctx context.Context, pull *forge.PullRequest, notes []forge.Note) error {
	if len(notes) == 0 {
		return nil
	}
	if hasDraft, err := r.hasOwnDraft(ctx, pull); hasDraft || err != nil {
		return err
	}
	// Wait for the head ref, because Gitea reads each note's diff excerpt from it regardless of the review's commit.
	err := forge.WaitForHead(ctx, pull, func() (bool, error) {
		head, err := r.readHeadRef(ctx, pull)
		return head == pull.Head, err
	})
	if err != nil {
		return err
	}
	var comments []sdk.CreatePullReviewComment
	for _, note := range notes {
		comments = append(comments, sdk.CreatePullReviewComment{Path: note.Path, NewLineNum: int64(note.Line), Body: note.Body})
	}
	return r.submitReview(ctx, pull, pull.Head, comments...)
}

// ReplyToComment comments on the same line, which Gitea displays as one thread. While the token's account has a
// draft review, it replies in the conversation instead.
func (r *repository) ReplyToComment(ctx context.Context, pull *forge.PullRequest, parent *forge.Comment, body string) error {
	var line int64
	if parent != nil {
		line, _ = strconv.ParseInt(parent.Thread, 10, 64) // Thread is empty for a conversation comment, so line stays 0.
	}
	if line != 0 {
		if hasDraft, err := r.hasOwnDraft(ctx, pull); err != nil {
			return err
		} else if !hasDraft {
			return r.submitReview(ctx, pull, parent.Commit, sdk.CreatePullReviewComment{Path: parent.Path, NewLineNum: max(line, 0), OldLineNum: max(-line, 0), Body: body})
		}
	}
	return r.CommentOnIssue(ctx, forge.IssueRef{Number: pull.Number, IsPull: true}, body)
}

func (r *repository) submitReview(ctx context.Context, pull *forge.PullRequest, commit events.Hash, comments ...sdk.CreatePullReviewComment) error {
	review := sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Comments: comments}
	if !commit.IsZero() {
		review.CommitID = commit.String()
	}
	_, _, err := r.newAPI().PullRequests.CreatePullReview(ctx, r.owner, r.name, pull.Number, review)
	return forge.UnwrapError(err)
}

func (r *repository) EditComment(ctx context.Context, _ *forge.PullRequest, comment *forge.Comment, body string) error {
	id, err := forge.ParseCommentID("comment", comment)
	if err == nil {
		_, _, err = r.newAPI().Issues.EditIssueComment(ctx, r.owner, r.name, id, sdk.EditIssueCommentOption{Body: body})
	}
	return forge.UnwrapError(err)
}

func (r *repository) FetchAccount(ctx context.Context) (forge.Account, error) {
	user, _, err := r.newAPI().Users.GetMyUserInfo(ctx)
	if err != nil {
		return forge.Account{}, forge.UnwrapError(err)
	}
	// The built-in users, such as that of an Actions job, have negative ids.
	return forge.Account{Login: user.UserName, IsBot: user.ID < 0}, nil
}
