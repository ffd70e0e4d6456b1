// Package forge defines the pull request operations that a review needs. Each subpackage exports a [Driver] for one kind of
// forge. A forge is not trusted: the gateway validates all data that comes from one.
package forge

import (
	"context"

	"spiral/events"
)

// MaxBodyLength is the longest body, in characters, that every forge accepts.
const MaxBodyLength = 65_000

// MaxDiffFiles is the number of files that every forge lists in one diff.
const MaxDiffFiles = 300

// Forge accesses the pull requests of one repository. List methods return all pages, and every method waits for a short rate
// limit to expire. Errors include a hint.
type Forge interface {
	EditRecords
	Tracker
	CheckRecords
	// FindPull returns the newest pull request from branch into base, in any state, or nil. It includes pull requests whose
	// branch was deleted, and excludes those from forks.
	FindPull(ctx context.Context, branch, base string) (*PullRequest, error)
	// FetchPull returns the pull request with that number, in any state.
	FetchPull(ctx context.Context, number int64) (*PullDetails, error)
	CreatePull(ctx context.Context, branch, base, title, body string) (*PullRequest, error)
	EditPull(ctx context.Context, pull *PullRequest, title, body string) error
	// ListComments returns the published comments, oldest first, without the forge's system notes. The summary of a review
	// with a Verdict is included even if its body is empty.
	ListComments(ctx context.Context, pull *PullRequest) ([]Comment, error)
	// AddNotes adds line comments to the diff at pull.Head, in as few writes as the forge allows.
	AddNotes(ctx context.Context, pull *PullRequest, notes []Note) error
	// ReplyToComment replies in the thread of parent, or in the conversation if parent is not a line comment.
	ReplyToComment(ctx context.Context, pull *PullRequest, parent *Comment, body string) error
	// EditComment replaces the body of a comment in the conversation.
	EditComment(ctx context.Context, pull *PullRequest, comment *Comment, body string) error
	// FetchAccount returns the account that owns the token.
	FetchAccount(ctx context.Context) (Account, error)
	// FindPusher returns the account that created or pushed commit according to the forge's records, or "". The commit's own
	// author field is ignored.
	FindPusher(ctx context.Context, pull *PullRequest, commit events.Hash) (login string, err error)
	// FetchIssue returns an open or closed issue. It returns [ErrNotFound] if number does not exist or is a pull request.
	FetchIssue(ctx context.Context, number int64) (*Issue, error)
}

// PullState is the state of a pull request.
type PullState string

// The PullState values.
const (
	Open   PullState = "open"
	Merged PullState = "merged"
	Closed PullState = "closed"
)

// PullRequest is a pull request, or a merge request on GitLab.
type PullRequest struct {
	Number      int64
	URL         string
	State       PullState
	Title, Body string
	// Head is the newest commit. HeadRef is a ref or hash by which git can fetch Head after the branch is deleted.
	Head    events.Hash
	HeadRef string
	// EndedBy is the account that merged or closed the pull request.
	EndedBy string
	// MergeCommit is the base branch's tip after the merge. It is zero before the merge, or if the forge does not report it.
	MergeCommit events.Hash
}

// PullDetails is a pull request with its origin.
type PullDetails struct {
	PullRequest
	// Author is the account that opened the pull request. Base is the branch that it would be merged into.
	Author, Base string
	// Branch is the source branch, or empty if that is in another repository.
	Branch string
}

// Comment is a comment in a pull request's conversation, in a review's summary, or on a line.
type Comment struct {
	// ID is unique in the pull request, and never changes.
	ID     string
	Author string
	Body   string
	// Path is empty unless the comment is on a file. Line is 1-based in the file at Commit, and zero for a whole file or a
	// removed line.
	Path   string
	Line   int
	Commit events.Hash
	// Thread is the forge-specific thread identifier that ReplyToComment uses. Comments of one thread have the same Path and
	// Thread. It is empty for a comment in a conversation that has no threads.
	Thread string
	// Review is the review in which Author submitted the comment. It is zero unless that review has a Verdict.
	Review Review
}

// Review is a set of comments that one account submitted together.
type Review struct {
	ID      int64
	Verdict Verdict
}

// Verdict is a reviewer's decision on a pull request.
type Verdict string

// The Verdict values.
const (
	Approved         Verdict = "approved"
	ChangesRequested Verdict = "changes requested"
)

// Account is a user of a forge.
type Account struct {
	Login string
	// IsBot is true if the forge reports that the account is not a person's.
	IsBot bool
}

// Note is a comment to post on a line that the pull request adds or changes.
type Note struct {
	Path string
	Line int
	Body string
}

// Address identifies a repository and its forge's API.
type Address struct {
	Driver *Driver
	// API is the root of the API, such as https://api.github.com, https://HOST/api/v3, https://HOST/api/v4 or https://HOST/api/v1.
	API string
	// Repository is OWNER/NAME, with any subgroups.
	Repository string
}
