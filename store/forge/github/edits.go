package github

import (
	"context"
	"iter"

	sdk "github.com/google/go-github/v93/github"

	"spiral/events"
	"spiral/store/forge"
)

func (r *repository) ListPushes(ctx context.Context, branch string) iter.Seq2[forge.Push, error] {
	return forge.IterateRecentPushes(r.listPushes(ctx, branch))
}

func (r *repository) FindMerge(ctx context.Context, commit events.Hash) (*forge.Merge, error) {
	pull, err := forge.FindFirst(newPageFunc(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return r.newAPI().PullRequests.ListPullRequestsWithCommit(ctx, r.owner, r.name, commit.String(), &page)
	}), func(p *sdk.PullRequest) bool { return convertPull(p).MergeCommit == commit })
	if pull == nil {
		return nil, err
	}
	return &forge.Merge{Number: int64(pull.GetNumber()), Title: pull.GetTitle(), Author: pull.GetUser().GetLogin(), Branch: findOwnBranch(pull)}, nil
}

func (r *repository) CommentOnCommit(ctx context.Context, commit events.Hash, _, body string) error {
	_, _, err := r.newAPI().Repositories.CreateComment(ctx, r.owner, r.name, commit.String(), sdk.CreateCommitCommentRequest{Body: body})
	return forge.UnwrapError(err)
}
