package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	sdk "gitea.dev/sdk"

	"spiral/events"
	"spiral/store/forge"
)

// activityDelay is how long a push may take to appear in the activity feed.
const activityDelay = 5 * time.Second

// timelineEntry is an entry in the timeline of an issue or a pull request. The SDK's type cannot decode label entries.
type timelineEntry struct {
	ID         int64
	Type, Body string
	User       *sdk.User
	CreatedAt  time.Time `json:"created_at"`
	Label      *struct{ Name string }
}

// listTimelineEntries returns the entries that have one of entryTypes, oldest first.
func (r *repository) listTimelineEntries(ctx context.Context, number int64, entryTypes ...string) ([]timelineEntry, error) {
	allEntries, err := listAllPages(func(page sdk.ListOptions) (entries []timelineEntry, _ error) {
		err := r.sendRequest(ctx, http.MethodGet, fmt.Sprintf("issues/%d/timeline?page=%d", number, max(page.Page, 0)), nil, &entries)
		return entries, err
	}, func(e timelineEntry) int64 { return e.ID })
	return slices.DeleteFunc(allEntries, func(e timelineEntry) bool { return !slices.Contains(entryTypes, e.Type) }), err
}

// fetchEndedBy returns the account that merged or closed pull, which list responses omit.
func (r *repository) fetchEndedBy(ctx context.Context, pull *forge.PullRequest) (string, error) {
	if pull.State == forge.Merged {
		mergedPull, _, err := r.newAPI().PullRequests.GetPullRequest(ctx, r.owner, r.name, pull.Number)
		if err != nil {
			return "", err
		}
		return r.findMerger(ctx, pull, mergedPull)
	}
	closeEntries, err := r.listTimelineEntries(ctx, pull.Number, "close")
	if len(closeEntries) == 0 {
		return "", err
	}
	return userLogin(closeEntries[len(closeEntries)-1].User), nil
}

// findMerger returns the account that merged pull. If the repository detects manual merges, Gitea takes MergedBy from the author
// field of a pushed commit, or else names the repository's owner. The account that pushed the merge is then used instead.
func (r *repository) findMerger(ctx context.Context, pull *forge.PullRequest, details *sdk.PullRequest) (login string, _ error) {
	var settings struct {
		DetectsManualMerges bool `json:"autodetect_manual_merge"`
	}
	if err := r.sendRequest(ctx, http.MethodGet, "", nil, &settings); err != nil || !settings.DetectsManualMerges || details.Base == nil {
		return userLogin(details.MergedBy), err
	}
	deadline := time.Now().Add(activityDelay)
	err := forge.WaitUntil(ctx, "who merged the pull request", func() (bool, error) {
		for push, err := range r.ListPushes(ctx, details.Base.Ref) {
			if err != nil || push.After == pull.MergeCommit {
				login = push.Login
				return true, err
			}
		}
		return time.Now().After(deadline), nil
	})
	return login, err
}

// FindPusher searches the timeline's push entries. It skips the first entry, which attributes the branch's existing commits to
// the account that opened the pull request.
func (r *repository) FindPusher(ctx context.Context, pull *forge.PullRequest, commit events.Hash) (string, error) {
	pushes, err := r.listTimelineEntries(ctx, pull.Number, "pull_push")
	if len(pushes) == 0 {
		return "", err
	}
	for _, push := range slices.Backward(pushes[1:]) {
		var pushDetails struct {
			IsForced bool     `json:"is_force_push"`
			Commits  []string `json:"commit_ids"`
		}
		if err := json.Unmarshal([]byte(push.Body), &pushDetails); err != nil {
			return "", forge.UnwrapError(err)
		}
		// A force push lists the old head at index 0 and then the new head, so a match at index 0 is ignored.
		if index := slices.Index(pushDetails.Commits, commit.String()); index > 0 || index == 0 && !pushDetails.IsForced {
			return userLogin(push.User), nil
		}
	}
	return "", nil
}
