package forge

import (
	"context"
	"time"
)

// Tracker accesses what issues and pull requests have in common: their text, their labels and their conversation.
type Tracker interface {
	// ListUpdatedIssues returns the open issues and pull requests that were updated at or after since. It omits confidential ones.
	ListUpdatedIssues(ctx context.Context, since time.Time) ([]IssueSummary, error)
	// ListRecentComments returns the conversation comments of all issues and pull requests since that time. It may add older ones.
	ListRecentComments(ctx context.Context, since time.Time) ([]RecentComment, error)
	// FetchIssueHistory returns the forge's records of an issue's labels and edits.
	FetchIssueHistory(ctx context.Context, issue IssueRef) (IssueHistory, error)
	// ListIssueComments returns the comments of the conversation, oldest first, without the forge's system notes.
	ListIssueComments(ctx context.Context, issue IssueRef) ([]TimestampedComment, error)
	// CommentOnIssue adds a comment to the conversation.
	CommentOnIssue(ctx context.Context, issue IssueRef, body string) error
}

// IssueRef identifies an issue or a pull request. GitLab numbers the two kinds separately.
type IssueRef struct {
	Number int64
	IsPull bool
}

// IssueSummary is an entry in a list of issues and pull requests.
type IssueSummary struct {
	Issue
	IsPull    bool
	Labels    []string
	CreatedAt time.Time
}

// Ref returns the reference to the issue.
func (s *IssueSummary) Ref() IssueRef { return IssueRef{s.Number, s.IsPull} }

// RecentComment is the text of a comment, with the number of its issue or pull request.
type RecentComment struct {
	Number int64
	Body   string
}

// IssueHistory is a forge's record of the changes to an issue.
type IssueHistory struct {
	// Labelings lists the times that a label was added, oldest first.
	Labelings []Labeling
	// EditedAt is the time of the last edit of the title or body, or zero if there was none.
	EditedAt time.Time
	// IsEditTimeInexact is true if the forge does not report edits. EditedAt is then the time of the last update of any kind.
	IsEditTimeInexact bool
}

// RecordEdit sets EditedAt to editTime, if that is later.
func (h *IssueHistory) RecordEdit(editTime time.Time) {
	if editTime.After(h.EditedAt) {
		h.EditedAt = editTime
	}
}

// Labeling records that the account Login added a label.
type Labeling struct {
	Label, Login string
	Time         time.Time
}
