package github

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"time"

	sdk "github.com/google/go-github/v93/github"

	"spiral/store/forge"
)

// editTimeQuery reads the time of the last edit of a body, which the REST API does not report.
const editTimeQuery = `query{repository(owner:%q,name:%q){issueOrPullRequest(number:%d){... on Issue{lastEditedAt} ... on PullRequest{lastEditedAt}}}}`

func (r *repository) ListUpdatedIssues(ctx context.Context, since time.Time) (summaries []forge.IssueSummary, _ error) {
	// This endpoint uses a cursor in addition to the page number.
	type pagePosition struct {
		page  int
		after string
	}
	issues, err := forge.CollectItems(func(position pagePosition) ([]*sdk.Issue, pagePosition, error) {
		issues, response, err := r.newAPI().Issues.ListByRepo(ctx, r.owner, r.name, &sdk.IssueListByRepoOptions{
			State: "open", Since: since, ListCursorOptions: sdk.ListCursorOptions{After: position.after}, ListOptions: sdk.ListOptions{Page: position.page, PerPage: pageSize},
		})
		if err != nil {
			return nil, pagePosition{}, err
		}
		return issues, pagePosition{response.NextPage, response.After}, nil
	})
	for _, issue := range issues {
		summary := forge.IssueSummary{Issue: *convertIssue(issue), IsPull: issue.IsPullRequest(), CreatedAt: issue.GetCreatedAt().Time}
		for _, label := range issue.Labels {
			summary.Labels = append(summary.Labels, label.Name)
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}

// listComments lists the conversation of one issue or, if number is zero, those of all issues.
func (r *repository) listComments(ctx context.Context, number int64, since *time.Time) ([]*sdk.IssueComment, error) {
	return forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.IssueComment, *sdk.Response, error) {
		return r.newAPI().Issues.ListComments(ctx, r.owner, r.name, int(number), &sdk.IssueListCommentsOptions{Since: since, ListOptions: page})
	}))
}

func (r *repository) ListRecentComments(ctx context.Context, since time.Time) (recentComments []forge.RecentComment, _ error) {
	comments, err := r.listComments(ctx, 0, &since)
	for _, c := range comments {
		number, _ := strconv.ParseInt(path.Base(c.GetIssueURL()), 10, 64) // the number 0 matches no issue
		recentComments = append(recentComments, forge.RecentComment{Number: number, Body: c.GetBody()})
	}
	return recentComments, err
}

func (r *repository) ListIssueComments(ctx context.Context, issue forge.IssueRef) (comments []forge.TimestampedComment, _ error) {
	issueComments, err := r.listComments(ctx, issue.Number, nil)
	for _, c := range issueComments {
		comments = append(comments, forge.NewComment("comment", c.GetID(), c.GetUser().GetLogin(), c.GetBody(), c.GetCreatedAt().Time))
	}
	return comments, err
}

func (r *repository) CommentOnIssue(ctx context.Context, issue forge.IssueRef, body string) error {
	_, _, err := r.newAPI().Issues.CreateComment(ctx, r.owner, r.name, int(issue.Number), sdk.IssueCommentRequest{Body: body})
	return forge.UnwrapError(err)
}

func (r *repository) FetchIssueHistory(ctx context.Context, issue forge.IssueRef) (history forge.IssueHistory, _ error) {
	issueEvents, err := forge.CollectItems(newPageFunc(func(page sdk.ListOptions) ([]*sdk.IssueEvent, *sdk.Response, error) {
		return r.newAPI().Issues.ListIssueEvents(ctx, r.owner, r.name, int(issue.Number), &page)
	}))
	if err != nil {
		return history, err
	}
	for _, event := range issueEvents {
		if eventTime := event.GetCreatedAt().Time; event.GetEvent() == "renamed" {
			history.RecordEdit(eventTime)
		} else if event.GetEvent() == "labeled" && event.Label != nil {
			history.Labelings = append(history.Labelings, forge.Labeling{Label: event.Label.Name, Login: event.GetActor().GetLogin(), Time: eventTime})
		}
	}
	editTime, err := r.fetchBodyEditTime(ctx, issue.Number)
	history.RecordEdit(editTime)
	return history, forge.UnwrapError(err)
}

func (r *repository) fetchBodyEditTime(ctx context.Context, number int64) (time.Time, error) {
	api := r.newAPI()
	request, err := api.NewRequest(ctx, http.MethodPost, r.graphQLURL, struct {
		Query string `json:"query"`
	}{fmt.Sprintf(editTimeQuery, r.owner, r.name, number)})
	if err != nil {
		return time.Time{}, err
	}
	var response struct {
		Data struct {
			Repository struct {
				IssueOrPullRequest *struct{ LastEditedAt time.Time }
			}
		}
	}
	if _, err := api.Do(request, &response); err != nil {
		return time.Time{}, err
	}
	// GraphQL reports an error with the status 200 and no data.
	issue := response.Data.Repository.IssueOrPullRequest
	if issue == nil {
		return time.Time{}, forge.NewIssueError(number, forge.ErrNotFound)
	}
	return issue.LastEditedAt, nil
}
