package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"path"
	"strings"

	sdk "gitea.dev/sdk"

	"spiral/events"
	"spiral/store/forge"
)

// activity is an entry in a repository's activity feed.
type activity struct {
	Operation string    `json:"op_type"`
	User      *sdk.User `json:"act_user"`
	Ref       string    `json:"ref_name"`
	// Content is JSON for a push, and empty for the creation of a branch.
	Content string
}

// ListPushes reads the activity feed, which omits the accounts that hide their activity.
func (r *repository) ListPushes(ctx context.Context, branch string) iter.Seq2[forge.Push, error] {
	return forge.IterateRecentPushes(func(pagesRead int) (pushes []forge.Push, nextCursor int, _ error) {
		var entries []activity
		err := r.sendRequest(ctx, http.MethodGet, fmt.Sprintf("activities/feeds?limit=%d&page=%d", pageSize, pagesRead+1), nil, &entries)
		for _, entry := range entries {
			nextCursor = pagesRead + 1
			var details struct{ CompareURL string }
			if entry.Operation != "commit_repo" || entry.Ref != "refs/heads/"+branch || json.Unmarshal([]byte(entry.Content), &details) != nil {
				continue
			}
			// CompareURL is OWNER/NAME/compare/BEFORE...AFTER, and is the only field that has the previous tip.
			before, after, _ := strings.Cut(path.Base(details.CompareURL), "...")
			pushes = append(pushes, forge.Push{Login: userLogin(entry.User), Before: forge.ParseHash(before), After: forge.ParseHash(after)})
		}
		return pushes, nextCursor, err
	})
}

func (r *repository) FindMerge(ctx context.Context, commit events.Hash) (*forge.Merge, error) {
	var pull sdk.PullRequest
	if err := r.sendRequest(ctx, http.MethodGet, "commits/"+commit.String()+"/pull", nil, &pull); errors.Is(err, forge.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, forge.UnwrapError(err)
	}
	return &forge.Merge{Number: pull.Index, Title: pull.Title, Author: userLogin(pull.Poster), Branch: findOwnBranch(&pull)}, nil
}

// CommentOnCommit opens an issue, because Gitea has no comments on commits.
func (r *repository) CommentOnCommit(ctx context.Context, commit events.Hash, title, body string) error {
	requestBody, err := json.Marshal(struct {
		Title string `json:"title"`
		Body  string `json:"body"`
	}{title, body + "\n\nCommit: " + commit.String()})
	if err != nil {
		return err
	}
	return forge.UnwrapError(r.sendRequest(ctx, http.MethodPost, "issues", requestBody, new(struct{})))
}
