// Package gitea implements forge.Forge for Gitea and Forgejo.
package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	sdk "gitea.dev/sdk"

	"spiral/events"
	"spiral/store/forge"
)

const (
	apiPath  = "/api/v1"
	pageSize = 50
)

type repository struct {
	client               *http.Client
	baseURL, owner, name string
	isKnownNonEmpty      atomic.Bool
}

func newRepository(address forge.Address, client *http.Client) (forge.Forge, error) {
	r := &repository{client: client, baseURL: strings.TrimSuffix(strings.TrimRight(address.API, "/"), apiPath)}
	r.owner, r.name, _ = strings.Cut(address.Repository, "/")
	return r, nil
}

// newAPI returns an SDK client. It is not a field of repository: the linker keeps every exported method that is
// reachable from a value in an interface, which for this SDK is over 10 MB.
func (r *repository) newAPI() *sdk.Client {
	// Disable the version check, because Forgejo has its own version numbers. Neither option can fail.
	api, _ := sdk.NewClient(r.baseURL, sdk.SetHTTPClient(r.client), sdk.SetGiteaVersion(""))
	return api
}

// sendRequest sends a JSON body to path, below the repository's URL, and decodes the response into result.
func (r *repository) sendRequest(ctx context.Context, method, path string, body []byte, result any) error {
	address := strings.TrimSuffix(fmt.Sprintf("%s%s/repos/%s/%s/%s", r.baseURL, apiPath, url.PathEscape(r.owner), url.PathEscape(r.name), path), "/")
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	return errors.Join(json.NewDecoder(response.Body).Decode(result), response.Body.Close())
}

// listAllPages reads an endpoint that returns no next-page link and filters hidden rows after paginating, so an empty page may
// not be the last. It first requests an unpaginated list, and then further pages, in case the server paginated anyway, until a
// page has no new item.
func listAllPages[T any](listPage func(sdk.ListOptions) ([]T, error), getID func(T) int64) ([]T, error) {
	seenIDs := map[int64]bool{}
	return forge.CollectItems(func(page int) (newItems []T, nextPage int, _ error) {
		options := sdk.ListOptions{Page: page}
		if page == 0 {
			options.Page = -1
		}
		items, err := listPage(options)
		for _, item := range items {
			if !seenIDs[getID(item)] {
				seenIDs[getID(item)] = true
				newItems, nextPage = append(newItems, item), max(page, 1)+1
			}
		}
		return newItems, nextPage, err
	})
}

// hasCommits reports whether Gitea has processed the first push. Until then, every pull request endpoint returns "not found".
func (r *repository) hasCommits(ctx context.Context) (bool, error) {
	if !r.isKnownNonEmpty.Load() {
		info, _, err := r.newAPI().Repositories.GetRepo(ctx, r.owner, r.name)
		if err != nil || info.Empty {
			return false, err
		}
		r.isKnownNonEmpty.Store(true)
	}
	return true, nil
}

// FetchWebURL implements forge.WebLocator. A CI job often reaches Gitea at an internal address.
func (r *repository) FetchWebURL(ctx context.Context) (string, error) {
	info, _, err := r.newAPI().Repositories.GetRepo(ctx, r.owner, r.name)
	if err != nil {
		return "", forge.UnwrapError(err)
	}
	return info.HTMLURL, nil
}

func (r *repository) FindPull(ctx context.Context, branch, base string) (*forge.PullRequest, error) {
	if hasCommits, err := r.hasCommits(ctx); !hasCommits {
		return nil, forge.UnwrapError(err)
	}
	matchingPull, err := forge.FindFirst(func(page int) ([]*sdk.PullRequest, int, error) {
		pulls, response, err := r.newAPI().PullRequests.ListRepoPullRequests(ctx, r.owner, r.name,
			sdk.ListPullRequestsOptions{State: sdk.StateAll, Page: page, PageSize: pageSize})
		if err != nil {
			return nil, 0, err
		}
		return pulls, response.NextPage, nil
	}, func(p *sdk.PullRequest) bool {
		// Compare Head.Name (the label), which keeps the branch's name. Head.Ref changes when the branch is deleted.
		return p.Head != nil && p.Base != nil && p.Head.Name == branch && p.Base.Name == base && p.Head.RepoID == p.Base.RepoID
	})
	if matchingPull == nil {
		return nil, err
	}
	return r.completePull(ctx, convertPull(matchingPull))
}

func (r *repository) FetchPull(ctx context.Context, number int64) (*forge.PullDetails, error) {
	p, _, err := r.newAPI().PullRequests.GetPullRequest(ctx, r.owner, r.name, number)
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	pull, err := r.completePull(ctx, convertPull(p))
	if err != nil {
		return nil, err
	}
	details := &forge.PullDetails{PullRequest: *pull, Author: userLogin(p.Poster), Branch: findOwnBranch(p)}
	if p.Base != nil {
		details.Base = p.Base.Name
	}
	return details, nil
}

// findOwnBranch returns the source branch of p, or "" if that is in another repository.
func findOwnBranch(p *sdk.PullRequest) string {
	if p.Head == nil || p.Base == nil || p.Head.RepoID != p.Base.RepoID {
		return ""
	}
	return p.Head.Name
}

// completePull sets the fields of an ended pull request that its API object lacks.
func (r *repository) completePull(ctx context.Context, pull *forge.PullRequest) (_ *forge.PullRequest, err error) {
	if pull.State == forge.Open {
		return pull, nil
	}
	// Read Head from the head ref, because the listed head still tracks the branch after the pull request is merged or closed.
	if pull.Head, err = r.readHeadRef(ctx, pull); err == nil {
		pull.EndedBy, err = r.fetchEndedBy(ctx, pull)
	}
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	return pull, nil
}

func (r *repository) readHeadRef(ctx context.Context, pull *forge.PullRequest) (events.Hash, error) {
	refs, _, err := r.newAPI().Git.GetRepoRefs(ctx, r.owner, r.name, pull.HeadRef)
	for _, ref := range refs {
		if ref.Ref == pull.HeadRef && ref.Object != nil {
			return forge.ParseHash(ref.Object.SHA), nil
		}
	}
	return events.Hash{}, err
}

func (r *repository) CreatePull(ctx context.Context, branch, base, title, body string) (*forge.PullRequest, error) {
	if err := forge.WaitUntil(ctx, "any branch", func() (bool, error) { return r.hasCommits(ctx) }); err != nil {
		return nil, err
	}
	createdPull, _, err := r.newAPI().PullRequests.CreatePullRequest(ctx, r.owner, r.name, sdk.CreatePullRequestOption{Head: branch, Base: base, Title: title, Body: body})
	if err != nil {
		return nil, forge.UnwrapError(err)
	}
	return convertPull(createdPull), nil
}

// EditPull avoids the SDK's EditPullRequest, whose option type would make the linker keep the whole client: see newAPI.
func (r *repository) EditPull(ctx context.Context, pull *forge.PullRequest, title, body string) error {
	requestBody, err := json.Marshal(map[string]string{"title": title, "body": body})
	if err != nil {
		return err
	}
	return forge.UnwrapError(r.sendRequest(ctx, http.MethodPatch, fmt.Sprintf("pulls/%d", pull.Number), requestBody, new(sdk.PullRequest)))
}

func (r *repository) FetchIssue(ctx context.Context, number int64) (*forge.Issue, error) {
	issue, _, err := r.newAPI().Issues.GetIssue(ctx, r.owner, r.name, number)
	if err != nil || issue.PullRequest != nil {
		return nil, forge.NewIssueError(number, err)
	}
	return &forge.Issue{Number: number, URL: issue.HTMLURL, Title: issue.Title, Body: issue.Body, Author: userLogin(issue.Poster)}, nil
}

func convertPull(p *sdk.PullRequest) *forge.PullRequest {
	pull := &forge.PullRequest{
		Number: p.Index, URL: p.HTMLURL, State: forge.Open, Title: p.Title, Body: p.Body, HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Index),
	}
	if p.Head != nil {
		pull.Head = forge.ParseHash(p.Head.Sha)
	}
	if p.HasMerged {
		if pull.State = forge.Merged; p.MergedCommitID != nil {
			pull.MergeCommit = forge.ParseHash(*p.MergedCommitID)
		}
	} else if p.State == sdk.StateClosed {
		pull.State = forge.Closed
	}
	return pull
}

func userLogin(user *sdk.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}
