package gitea

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"time"

	sdk "gitea.dev/sdk"

	"spiral/store/forge"
)

// issue is an issue or a pull request. It is not the SDK's type, for the reason given at newAPI.
type issue struct {
	Number      int64
	URL         string `json:"html_url"`
	Title, Body string
	User        *sdk.User
	Labels      []struct{ Name string }
	PullRequest *struct{} `json:"pull_request"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	// ContentVersion counts the edits of Body. Gitea 1.25 omits it.
	ContentVersion *int `json:"content_version"`
}

// listUntilEmptyPage reads the list at pathWithQuery. extractItems returns the items of one response.
func listUntilEmptyPage[R, T any](ctx context.Context, r *repository, pathWithQuery string, extractItems func(R) []T) ([]T, error) {
	return forge.CollectItems(func(pagesRead int) (items []T, nextCursor int, _ error) {
		var response R
		err := r.sendRequest(ctx, http.MethodGet, fmt.Sprintf("%s&limit=%d&page=%d", pathWithQuery, pageSize, pagesRead+1), nil, &response)
		if items = extractItems(response); len(items) > 0 {
			nextCursor = pagesRead + 1
		}
		return items, nextCursor, err
	})
}

func formatSince(since time.Time) string {
	return "since=" + url.QueryEscape(since.UTC().Format(time.RFC3339))
}

func (r *repository) ListUpdatedIssues(ctx context.Context, since time.Time) ([]forge.IssueSummary, error) {
	return listUntilEmptyPage(ctx, r, "issues?state=open&"+formatSince(since), func(issues []issue) (summaries []forge.IssueSummary) {
		for _, i := range issues {
			summary := forge.IssueSummary{Number: i.Number, URL: i.URL, Title: i.Title, Body: i.Body, Author: userLogin(i.User), IsPull: i.PullRequest != nil, CreatedAt: i.CreatedAt}
			for _, label := range i.Labels {
				summary.Labels = append(summary.Labels, label.Name)
			}
			summaries = append(summaries, summary)
		}
		return summaries
	})
}

func (r *repository) ListRecentComments(ctx context.Context, since time.Time) ([]forge.RecentComment, error) {
	// Only one of the two URLs is set.
	type comment struct {
		Body     string
		IssueURL string `json:"issue_url"`
		PullURL  string `json:"pull_request_url"`
	}
	return listUntilEmptyPage(ctx, r, "issues/comments?"+formatSince(since), func(comments []comment) (recentComments []forge.RecentComment) {
		for _, c := range comments {
			number, _ := strconv.ParseInt(path.Base(c.IssueURL+c.PullURL), 10, 64) // the number 0 matches no issue
			recentComments = append(recentComments, forge.RecentComment{Number: number, Body: c.Body})
		}
		return recentComments
	})
}

// FetchIssueHistory has no exact time for an edit of the body, which Gitea's API does not report.
func (r *repository) FetchIssueHistory(ctx context.Context, ref forge.IssueRef) (history forge.IssueHistory, _ error) {
	entries, err := r.listTimelineEntries(ctx, ref.Number, "label", "change_title")
	if err != nil {
		return history, err
	}
	for _, entry := range entries {
		if entry.Type == "change_title" {
			history.RecordEdit(entry.CreatedAt)
		} else if entry.Label != nil && entry.Body == "1" { // the body is empty for the removal of a label
			history.Labelings = append(history.Labelings, forge.Labeling{Label: entry.Label.Name, Login: userLogin(entry.User), Time: entry.CreatedAt})
		}
	}
	var details issue
	if err := r.sendRequest(ctx, http.MethodGet, fmt.Sprint("issues/", ref.Number), nil, &details); err != nil {
		return history, forge.UnwrapError(err)
	}
	if history.IsEditTimeInexact = details.ContentVersion == nil || *details.ContentVersion > 0; history.IsEditTimeInexact {
		history.RecordEdit(details.UpdatedAt)
	}
	return history, nil
}

// ListIssueComments makes one request, because the endpoint is not paginated.
func (r *repository) ListIssueComments(ctx context.Context, ref forge.IssueRef) (comments []forge.TimestampedComment, _ error) {
	issueComments, _, err := r.newAPI().Issues.ListIssueComments(ctx, r.owner, r.name, ref.Number, sdk.ListIssueCommentOptions{Page: -1})
	for _, c := range issueComments {
		comments = append(comments, forge.NewComment("comment", c.ID, userLogin(c.Poster), c.Body, c.Created))
	}
	return comments, forge.UnwrapError(err)
}

func (r *repository) CommentOnIssue(ctx context.Context, ref forge.IssueRef, body string) error {
	_, _, err := r.newAPI().Issues.CreateIssueComment(ctx, r.owner, r.name, ref.Number, sdk.CreateIssueCommentOption{Body: body})
	return forge.UnwrapError(err)
}
