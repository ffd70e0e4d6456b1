package forge

import (
	"context"
	"iter"

	"spiral/events"
)

// maxPushPages limits the pages that ListPushes reads, because some forges list the activity of all branches together.
const maxPushPages = 40

// EditRecords accesses a forge's records of who changed a branch. None of them is derived from a commit's author field.
type EditRecords interface {
	// ListPushes yields the recent updates of branch, approximately newest first. A commit in the web editor and the merge of a pull
	// request are pushes too. A push may appear only some time after the branch has moved.
	ListPushes(ctx context.Context, branch string) iter.Seq2[Push, error]
	// FindMerge returns the pull request whose merge made commit the tip of its base branch, or nil.
	FindMerge(ctx context.Context, commit events.Hash) (*Merge, error)
	// CommentOnCommit posts body as a comment on commit. A forge without such comments opens an issue with title instead.
	CommentOnCommit(ctx context.Context, commit events.Hash, title, body string) error
}

// Merge describes a merged pull request.
type Merge struct {
	Number int64
	Title  string
	// Author is the account that opened the pull request.
	Author string
	// Branch is the source branch, or empty if that is in another repository.
	Branch string
}

// IterateRecentPushes yields the pushes of the first maxPushPages pages.
func IterateRecentPushes[C comparable](fetchPage PageFunc[Push, C]) iter.Seq2[Push, error] {
	pageCount := 0
	return IterateItems(func(cursor C) (pushes []Push, nextCursor C, err error) {
		var endCursor C
		pushes, nextCursor, err = fetchPage(cursor)
		if pageCount++; pageCount == maxPushPages {
			nextCursor = endCursor
		}
		return pushes, nextCursor, err
	})
}
