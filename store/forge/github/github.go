// Package github implements forge.Forge for github.com and GitHub Enterprise.
package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/google/go-github/v93/github"

	"spiral/events"
	"spiral/store/forge"
)

const pageSize = 100

type repository struct {
	options     []sdk.ClientOptionsFunc
	owner, name string
	graphQLURL  string
}

func newRepository(address forge.Address, client *http.Client) (forge.Forge, error) {
	r := &repository{options: []sdk.ClientOptionsFunc{sdk.WithHTTPClient(client), sdk.WithURLs(new(strings.TrimRight(address.API, "/")+"/"), nil)}}
	// The path is /graphql on github.com, and /api/graphql on GitHub Enterprise Server.
	r.graphQLURL = strings.TrimSuffix(strings.TrimRight(address.API, "/"), "/v3") + "/graphql"
	r.owner, r.name, _ = strings.Cut(address.Repository, "/")
	_, err := sdk.NewClient(r.options...)
	return r, err
}

// newAPI returns an SDK client. It is not a field of repository: the linker keeps every exported method that is
// reachable from a value in an interface, which for this SDK is several MB.
func (r *repository) newAPI() *sdk.Client {
	api, _ := sdk.NewClient(r.options...) // newRepository has validated the options
	return api
}

func newPageFunc[T any](listPage func(sdk.ListOptions) ([]T, *sdk.Response, error)) forge.PageFunc[T, int] {
	return func(page int) ([]T, int, error) {
		items, response, err := listPage(sdk.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	}
}

func (r *repository) FindPull(ctx context.Context, branch, base string) (*forge.PullRequest, error) {
	matchingPull, err := forge.FindFirst(newPageFunc(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return r.newAPI().PullRequests.List(ctx, r.owner, r.name, &sdk.PullRequestListOptions{
			State: "all", Head: r.owner + ":" + branch, Base: base, Sort: "created", Direction: "desc", ListOptions: page,
		})
	}), func(p *sdk.PullRequest) bool {
		// Compare repository ids, because the owner filter also matches a fork that the same organisation owns.
		return findOwnBranch(p) == branch
	})
	if matchingPull == nil {
		return nil, err
	}
	pull := convertPull(matchingPull)
	if pull.EndedBy, err = r.fetchEndedBy(ctx, pull); err != nil {
		return nil, forge.UnwrapError(err)
	}
	return pull, nil
}

func (r *repository) FetchPull(ctx context.Context, number int64) (*forge.PullDetails, error) {
	p, _, err := r.newAPI().PullRequests.Get(ctx, r.owner, r.name, int(number))
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	details := &forge.PullDetails{PullRequest: *convertPull(p), Author: p.GetUser().GetLogin(), Base: p.GetBase().GetRef(), Branch: findOwnBranch(p)}
	if details.EndedBy, err = r.fetchEndedBy(ctx, &details.PullRequest); err != nil {
		return nil, forge.UnwrapError(err)
	}
	return details, nil
}

// findOwnBranch returns the source branch of p, or "" if that is in another repository.
func findOwnBranch(p *sdk.PullRequest) string {
	if p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID() {
		return ""
	}
	return p.GetHead().GetRef()
}

// fetchEndedBy returns the account that merged or closed pull, which list responses omit.
func (r *repository) fetchEndedBy(ctx context.Context, pull *forge.PullRequest) (string, error) {
	switch pull.State {
	case forge.Merged:
		details, _, err := r.newAPI().PullRequests.Get(ctx, r.owner, r.name, int(pull.Number))
		return details.GetMergedBy().GetLogin(), err
	case forge.Closed:
		issue, _, err := r.newAPI().Issues.Get(ctx, r.owner, r.name, int(pull.Number))
		return issue.GetClosedBy().GetLogin(), err
	}
	return "", nil
}

func (r *repository) CreatePull(ctx context.Context, branch, base, title, body string) (*forge.PullRequest, error) {
	createdPull, _, err := r.newAPI().PullRequests.Create(ctx, r.owner, r.name, sdk.CreatePullRequest{Head: branch, Base: base, Title: &title, Body: &body})
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	return convertPull(createdPull), nil
}

func (r *repository) EditPull(ctx context.Context, pull *forge.PullRequest, title, body string) error {
	_, _, err := r.newAPI().PullRequests.Edit(ctx, r.owner, r.name, int(pull.Number), &sdk.PullRequest{Title: &title, Body: &body})
	return forge.UnwrapError(err)
}

func (r *repository) FetchIssue(ctx context.Context, number int64) (*forge.Issue, error) {
	issue, _, err := r.newAPI().Issues.Get(ctx, r.owner, r.name, int(number))
	if err != nil || issue.IsPullRequest() {
		return nil, forge.NewIssueError(number, err)
	}
	return convertIssue(issue), nil
}

func convertIssue(issue *sdk.Issue) *forge.Issue {
	return &forge.Issue{Number: int64(issue.GetNumber()), URL: issue.GetHTMLURL(), Title: issue.GetTitle(), Body: issue.GetBody(), Author: issue.GetUser().GetLogin()}
}

func convertPull(p *sdk.PullRequest) *forge.PullRequest {
	pull := &forge.PullRequest{
		Number: int64(p.GetNumber()), URL: p.GetHTMLURL(), State: forge.Open, Title: p.GetTitle(), Body: p.GetBody(),
		Head: forge.ParseHash(p.GetHead().GetSHA()), HeadRef: fmt.Sprintf("refs/pull/%d/head", p.GetNumber()),
	}
	if p.MergedAt != nil {
		// Read MergeCommitSHA only after the merge. Before the merge, it is a test merge commit.
		pull.State, pull.MergeCommit = forge.Merged, forge.ParseHash(p.GetMergeCommitSHA())
	} else if p.GetState() == "closed" {
		pull.State = forge.Closed
	}
	return pull
}

// FindPusher searches the repository's activity. It ignores a commit's "author", which GitHub derives from the email address.
func (r *repository) FindPusher(ctx context.Context, pull *forge.PullRequest, commit events.Hash) (string, error) {
	details, _, err := r.newAPI().PullRequests.Get(ctx, r.owner, r.name, int(pull.Number))
	if err != nil {
		return "", forge.UnwrapError(err)
	}
	return forge.FindPusher(commit, r.listPushes(ctx, details.GetHead().GetRef()), func(tip events.Hash) (bool, error) {
		comparison, _, err := r.newAPI().Repositories.CompareCommits(ctx, r.owner, r.name, commit.String(), tip.String(), &sdk.ListOptions{PerPage: 1})
		return comparison.GetStatus() == "ahead", err
	})
}

func (r *repository) listPushes(ctx context.Context, branch string) forge.PageFunc[forge.Push, string] {
	return func(cursor string) ([]forge.Push, string, error) {
		activity, response, err := r.newAPI().Repositories.ListRepositoryActivities(ctx, r.owner, r.name,
			&sdk.ListRepositoryActivityOptions{Ref: "refs/heads/" + branch, Direction: "desc", PerPage: pageSize, After: cursor})
		if err != nil {
			return nil, "", err
		}
		var pushes []forge.Push
		for _, entry := range activity {
			pushes = append(pushes, forge.Push{Login: entry.Actor.GetLogin(), Before: forge.ParseHash(entry.Before), After: forge.ParseHash(entry.After)})
		}
		return pushes, response.After, nil
	}
}
