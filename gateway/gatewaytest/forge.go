package gatewaytest

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"spiral/events"
	"spiral/events/query"
	"spiral/gateway/review"
	"spiral/store/forge"
)

// BotLogin is the account that owns the token of a Forge.
const BotLogin = "bot"

// Forge is an in-memory forge.Forge for a bare repository. It is not safe for concurrent use.
type Forge struct {
	Pulls []*Pull
	// WriteCount is the number of write requests received.
	WriteCount int
	// ReplyErr, if set, is the result of ReplyToComment.
	ReplyErr error

	// The work item operations are nil. Their tests use package forgetest.
	forge.Tracker
	forge.CheckRecords

	editRecords
	server         *Project
	pusherByCommit map[string]string
}

// Pull is a pull request into the approved branch.
type Pull struct {
	forge.PullRequest
	Branch   string
	Comments []forge.Comment
	// RepliedIDs lists the parent of each reply by Spiral, in order.
	RepliedIDs []string
}

// MergeStyle is a way to merge a pull request.
type MergeStyle string

// The merge styles.
const (
	Squash      MergeStyle = "squash"
	Rebase      MergeStyle = "rebase"
	MergeCommit MergeStyle = "merge"
)

// NewForge returns a forge without pull requests that hosts server.
func NewForge(server *Project) *Forge {
	return &Forge{server: server, pusherByCommit: map[string]string{}}
}

// FetchPull returns ErrNotFound, because only work items look up a pull request by number.
func (*Forge) FetchPull(context.Context, int64) (*forge.PullDetails, error) {
	return nil, forge.ErrNotFound
}

func (f *Forge) FindPull(_ context.Context, branch, _ string) (*forge.PullRequest, error) {
	for _, pull := range slices.Backward(f.Pulls) {
		if pull.Branch == branch {
			pullRequest := pull.PullRequest
			err := pullRequest.Head.UnmarshalText([]byte(f.server.RunGit("rev-parse", pull.HeadRef)))
			return &pullRequest, err
		}
	}
	return nil, nil
}

func (f *Forge) CreatePull(ctx context.Context, branch, base, title, body string) (*forge.PullRequest, error) {
	f.WriteCount++
	number := int64(len(f.Pulls) + 1)
	f.Pulls = append(f.Pulls, &Pull{
		Number: number, URL: fmt.Sprint("https://forge.invalid/pulls/", number), State: forge.Open,
		Title: title, Body: body, HeadRef: "refs/heads/" + branch, Branch: branch,
	})
	return f.FindPull(ctx, branch, base)
}

func (f *Forge) EditPull(_ context.Context, pull *forge.PullRequest, title, body string) error {
	f.WriteCount++
	f.Pulls[pull.Number-1].Title, f.Pulls[pull.Number-1].Body = title, body
	return nil
}

func (f *Forge) ListComments(_ context.Context, pull *forge.PullRequest) ([]forge.Comment, error) {
	return slices.Clone(f.Pulls[pull.Number-1].Comments), nil
}

func (f *Forge) AddNotes(_ context.Context, pull *forge.PullRequest, notes []forge.Note) error {
	f.WriteCount++
	for _, note := range notes {
		f.Pulls[pull.Number-1].AddComment(forge.Comment{Author: BotLogin, Body: note.Body, Path: note.Path, Line: note.Line})
	}
	return nil
}

func (f *Forge) ReplyToComment(_ context.Context, pull *forge.PullRequest, parent *forge.Comment, body string) error {
	if f.WriteCount++; f.ReplyErr != nil {
		return f.ReplyErr
	}
	storedPull, reply := f.Pulls[pull.Number-1], forge.Comment{Author: BotLogin, Body: body}
	if parent != nil {
		reply.Path, reply.Line = parent.Path, parent.Line
		storedPull.RepliedIDs = append(storedPull.RepliedIDs, parent.ID)
	}
	storedPull.AddComment(reply)
	return nil
}

func (f *Forge) EditComment(_ context.Context, pull *forge.PullRequest, comment *forge.Comment, body string) error {
	f.WriteCount++
	comments := f.Pulls[pull.Number-1].Comments
	comments[slices.IndexFunc(comments, func(c forge.Comment) bool { return c.ID == comment.ID })].Body = body
	return nil
}

func (*Forge) FetchAccount(context.Context) (forge.Account, error) {
	return forge.Account{Login: BotLogin}, nil
}

func (f *Forge) FindPusher(_ context.Context, _ *forge.PullRequest, commit events.Hash) (string, error) {
	return f.pusherByCommit[commit.String()], nil
}

func (*Forge) FetchIssue(context.Context, int64) (*forge.Issue, error) { return nil, forge.ErrNotFound }

// AddComment adds comment with a new ID, and returns that ID. The comments on one line form a thread.
func (p *Pull) AddComment(comment forge.Comment) string {
	comment.ID = strconv.Itoa(len(p.Comments) + 1)
	if comment.Path != "" {
		comment.Thread = strconv.Itoa(comment.Line)
	}
	p.Comments = append(p.Comments, comment)
	return comment.ID
}

// RequirePull fails the test unless there are count pull requests and the newest is in the given state. It returns the newest.
func (f *Forge) RequirePull(count int, state forge.PullState) *Pull {
	f.server.t.Helper()
	if len(f.Pulls) != count {
		f.server.t.Fatalf("got %d pull requests, expected %d", len(f.Pulls), count)
	}
	pull := f.Pulls[count-1]
	if pull.State != state {
		f.server.t.Fatalf("pull request %d is %s, expected %s", count, pull.State, state)
	}
	return pull
}

// ListChangedFiles returns the paths that pull changes, one on each line.
func (f *Forge) ListChangedFiles(pull *Pull) string {
	return f.server.RunGit("diff", "--name-only", review.ApprovedBranch+"..."+pull.HeadRef)
}

// CommitSuggestion pushes a commit of one file to the branch of pull as login, and returns the commit's hash.
func (f *Forge) CommitSuggestion(login string, pull *Pull, path, text string) string {
	clone := f.server.CloneBranch(pull.Branch)
	clone.CommitWithGit(path, text)
	clone.RunGit("push", "--quiet")
	commit := clone.RunGit("rev-parse", "HEAD")
	f.pusherByCommit[commit] = login
	return commit
}

// MergePull merges pull as login, and deletes its branch.
func (f *Forge) MergePull(login string, pull *Pull, style MergeStyle) {
	clone, head := f.server.CloneBranch(review.ApprovedBranch), "origin/"+pull.Branch
	switch style {
	case Squash:
		clone.RunGit("merge", "--squash", head)
		clone.RunGit("commit", "--message=Squash")
	case Rebase:
		clone.RunGit("cherry-pick", "--allow-empty", "HEAD.."+head)
	case MergeCommit:
		clone.RunGit("merge", "--no-ff", "--message=Merge", head)
	}
	pull.State, pull.EndedBy, pull.HeadRef = forge.Merged, login, fmt.Sprintf("refs/pull/%d/head", pull.Number)
	clone.RunGit("push", "--quiet", "origin", review.ApprovedBranch, head+":"+pull.HeadRef, ":"+pull.Branch)
}

// Close closes the pull request as login, without a merge.
func (p *Pull) Close(login string) { p.State, p.EndedBy = forge.Closed, login }

// PlainFormatter is a review.Formatter without markup.
type PlainFormatter struct{}

func (PlainFormatter) FormatTitle(review *query.Review) string {
	return fmt.Sprint("Review ", review.Number)
}
func (PlainFormatter) FormatBody(*query.Review, forge.Links) string { return "The council's work." }
func (PlainFormatter) FormatReadme(overview *query.Overview, _ forge.Links) string {
	return fmt.Sprintln("Approved:", overview.IsApproved)
}
func (PlainFormatter) FormatGuide() string { return "" }
func (PlainFormatter) FormatNote(dispute *query.Dispute, _ forge.Links) string {
	return dispute.Flag.Reason
}
func (PlainFormatter) FormatReply(prefix, text string) string { return prefix + " " + text }
func (PlainFormatter) DescribeError(err error) string         { return err.Error() }
