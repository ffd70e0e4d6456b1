package gitlab

import (
	"context"
	"iter"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"spiral/events"
	"spiral/store/forge"
)

func (p *project) ListPushes(ctx context.Context, branch string) iter.Seq2[forge.Push, error] {
	return forge.IterateRecentPushes(p.listPushes(ctx, branch, nil))
}

// listPushes returns the pushes to branch, newest first. If afterDate is not nil, it omits those on or before that date.
func (p *project) listPushes(ctx context.Context, branch string, afterDate *sdk.ISOTime) forge.PageFunc[forge.Push, int64] {
	return newPageFunc(func(page sdk.ListOptions) (pushes []forge.Push, _ *sdk.Response, _ error) {
		options := sdk.ListProjectVisibleEventsOptions{Action: new(sdk.PushedEventType), Sort: new("desc"), After: afterDate, ListOptions: page}
		pushEvents, response, err := p.api.Events.ListProjectVisibleEvents(p.path, &options, sdk.WithContext(ctx))
		for _, event := range pushEvents {
			if data := event.PushData; data.RefType == "branch" && data.Ref == branch {
				pushes = append(pushes, forge.Push{Login: event.AuthorUsername, Before: forge.ParseHash(data.CommitFrom), After: forge.ParseHash(data.CommitTo)})
			}
		}
		return pushes, response, err
	})
}

func (p *project) FindMerge(ctx context.Context, commit events.Hash) (*forge.Merge, error) {
	request, err := forge.FindFirst(newPageFunc(func(page sdk.ListOptions) ([]*sdk.BasicMergeRequest, *sdk.Response, error) {
		return p.api.Commits.ListMergeRequestsByCommit(p.path, commit.String(), sdk.WithContext(ctx), sdk.WithOffsetPaginationParameters(max(page.Page, 1)))
	}), func(m *sdk.BasicMergeRequest) bool { return convertPull(m).MergeCommit == commit })
	if request == nil {
		return nil, err
	}
	return &forge.Merge{Number: request.IID, Title: request.Title, Author: userLogin(request.Author), Branch: findOwnBranch(request)}, nil
}

// CommentOnCommit starts a discussion, because the SDK's request for a plain comment always includes a position.
func (p *project) CommentOnCommit(ctx context.Context, commit events.Hash, _, body string) error {
	_, _, err := p.api.Discussions.CreateCommitDiscussion(p.path, commit.String(), &sdk.CreateCommitDiscussionOptions{Body: escapeQuickActions(body)}, sdk.WithContext(ctx))
	return forge.UnwrapError(err)
}
