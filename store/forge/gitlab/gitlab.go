// Package gitlab implements forge.Forge for gitlab.com and self-managed GitLab.
package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"

	"spiral/events"
	"spiral/store/forge"
)

const pageSize = 100

type project struct {
	api  *sdk.Client
	path string
}

func newProject(address forge.Address, client *http.Client) (forge.Forge, error) {
	api, err := sdk.NewClient("", sdk.WithBaseURL(address.API), sdk.WithHTTPClient(client),
		sdk.WithoutRetries(), sdk.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)))
	return &project{api: api, path: address.Repository}, err
}

func newPageFunc[T any](listPage func(sdk.ListOptions) ([]T, *sdk.Response, error)) forge.PageFunc[T, int64] {
	return func(page int64) ([]T, int64, error) {
		items, response, err := listPage(sdk.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	}
}

func (p *project) FindPull(ctx context.Context, branch, base string) (*forge.PullRequest, error) {
	mergeRequest, err := forge.FindFirst(newPageFunc(func(page sdk.ListOptions) ([]*sdk.BasicMergeRequest, *sdk.Response, error) {
		return p.api.MergeRequests.ListProjectMergeRequests(p.path, &sdk.ListProjectMergeRequestsOptions{
			State: new("all"), SourceBranch: &branch, TargetBranch: &base, OrderBy: new("created_at"), Sort: new("desc"), ListOptions: page,
		}, sdk.WithContext(ctx))
	}), func(m *sdk.BasicMergeRequest) bool { return m.SourceProjectID == m.TargetProjectID })
	if mergeRequest == nil {
		return nil, err
	}
	return convertPull(mergeRequest), nil
}

func (p *project) FetchPull(ctx context.Context, number int64) (*forge.PullDetails, error) {
	request, _, err := p.api.MergeRequests.GetMergeRequest(p.path, number, nil, sdk.WithContext(ctx))
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	m := &request.BasicMergeRequest
	return &forge.PullDetails{PullRequest: *convertPull(m), Author: userLogin(m.Author), Base: m.TargetBranch, Branch: findOwnBranch(m)}, nil
}

func (p *project) CreatePull(ctx context.Context, branch, base, title, body string) (*forge.PullRequest, error) {
	createdRequest, _, err := p.api.MergeRequests.CreateMergeRequest(p.path, &sdk.CreateMergeRequestOptions{
		SourceBranch: &branch, TargetBranch: &base, Title: &title, Description: escapeQuickActions(body),
	}, sdk.WithContext(ctx))
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	return convertPull(&createdRequest.BasicMergeRequest), nil
}

func (p *project) EditPull(ctx context.Context, pull *forge.PullRequest, title, body string) error {
	_, _, err := p.api.MergeRequests.UpdateMergeRequest(p.path, pull.Number,
		&sdk.UpdateMergeRequestOptions{Title: &title, Description: escapeQuickActions(body)}, sdk.WithContext(ctx))
	return forge.UnwrapError(err)
}

// FindPusher searches the project's push events, starting shortly before the merge request was opened.
func (p *project) FindPusher(ctx context.Context, pull *forge.PullRequest, commit events.Hash) (string, error) {
	request, _, err := p.api.MergeRequests.GetMergeRequest(p.path, pull.Number, nil, sdk.WithContext(ctx))
	if err != nil {
		return "", forge.UnwrapError(err)
	}
	var afterDate *sdk.ISOTime
	if request.CreatedAt != nil {
		afterDate = new(sdk.ISOTime(request.CreatedAt.AddDate(0, 0, -2)))
	}
	return forge.FindPusher(commit, p.listPushes(ctx, request.SourceBranch, afterDate), func(tip events.Hash) (bool, error) {
		base, _, err := p.api.Repositories.MergeBase(p.path, &sdk.MergeBaseOptions{Ref: &[]string{commit.String(), tip.String()}}, sdk.WithContext(ctx))
		return err == nil && base.ID == commit.String(), err
	})
}

func (p *project) FetchIssue(ctx context.Context, number int64) (*forge.Issue, error) {
	gitlabIssue, _, err := p.api.Issues.GetIssue(p.path, number, sdk.WithContext(ctx))
	if err != nil {
		return nil, forge.NewIssueError(number, err)
	}
	return convertIssue(gitlabIssue), nil
}

func convertIssue(gitlabIssue *sdk.Issue) *forge.Issue {
	issue := &forge.Issue{Number: gitlabIssue.IID, URL: gitlabIssue.WebURL, Title: gitlabIssue.Title, Body: gitlabIssue.Description}
	if gitlabIssue.Author != nil {
		issue.Author = gitlabIssue.Author.Username
	}
	return issue
}

func convertPull(m *sdk.BasicMergeRequest) *forge.PullRequest {
	pull := &forge.PullRequest{
		Number: m.IID, URL: m.WebURL, State: forge.Open, Title: m.Title, Body: unescapeQuickActions(m.Description),
		Head: forge.ParseHash(m.SHA), HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", m.IID),
	}
	var endedBy *sdk.BasicUser
	switch m.State {
	case "merged":
		pull.State, endedBy = forge.Merged, m.MergeUser
		// Fall back to the squash commit or the head, because a fast-forward merge has no merge commit.
		pull.MergeCommit = forge.ParseHash(cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA, m.SHA))
	case "closed":
		pull.State, endedBy = forge.Closed, m.ClosedBy
	}
	// GitLab deletes the head ref 14 days after a merge request ends. It keeps the commit, which git can fetch by its hash.
	if pull.State != forge.Open {
		pull.HeadRef = m.SHA
	}
	pull.EndedBy = userLogin(endedBy)
	return pull
}

func userLogin(user *sdk.BasicUser) string {
	if user == nil {
		return ""
	}
	return user.Username
}

// findOwnBranch returns the source branch of m, or "" if that is in another project.
func findOwnBranch(m *sdk.BasicMergeRequest) string {
	if m.SourceProjectID != m.TargetProjectID {
		return ""
	}
	return m.SourceBranch
}

// escapedSlash prefixes a leading slash with an invisible word joiner. Otherwise GitLab runs a line such as "/merge" in a
// description or a note as a quick action. GitLab strips carriage returns before it matches.
const escapedSlash = "\n\u2060/"

func escapeQuickActions(text string) *string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))
	return new(strings.ReplaceAll("\n"+text, "\n/", escapedSlash)[1:])
}

func unescapeQuickActions(text string) string {
	return strings.ReplaceAll("\n"+text, escapedSlash, "\n/")[1:]
}
