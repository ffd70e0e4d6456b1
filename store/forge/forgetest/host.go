// Package forgetest provides a test with one empty repository on a forge that listens on loopback: a real Gitea, or a simulation
// of GitHub's or GitLab's API backed by a real bare repository. The simulations return three items a page, and answer every
// seventh request with a rate limit that expires immediately.
package forgetest

import (
	"os"
	"strings"
	"testing"

	"spiral/store/forge"
	"spiral/store/forge/gitea"
	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
	"spiral/store/proc"
)

// Bot is the account that owns a Host's Token and GitURL.
const Bot = "bot"

// userLogins lists the accounts with write access to the repository. Tests omit "stranger" from a project's roster.
var userLogins = []string{"alice", "bob", "stranger"}

// Drivers lists the forges that Start supports.
var Drivers = forge.Drivers{github.Driver, gitlab.Driver, gitea.Driver}

// MergeStyle is a pull request merge method.
type MergeStyle string

// The MergeStyle values.
const (
	Merge  MergeStyle = "merge"
	Squash MergeStyle = "squash"
	Rebase MergeStyle = "rebase"
)

// Pull is a pull request read directly from the host. EndedBy and MergeCommit are not set.
type Pull struct {
	forge.PullRequest
	Branch, Base string
}

// Host is one repository on a test forge. Its methods act as "alice", "bob" or "stranger", return after the forge has processed
// the action, and fail the test on error.
type Host struct {
	// GitURL contains the bot's password, which differs from Token.
	GitURL  string
	Address forge.Address
	Token   string
	// ReadToken is the bot's read-only token.
	ReadToken string
	// BareDir is the repository's directory. If the test runs as root, Gitea's repository and hooks belong to the user nobody:
	// pass it with --git-dir, as RunGit does, or git reports dubious ownership.
	BareDir string
	forgeDriver
	t testing.TB
}

// forgeDriver performs user actions on a real or simulated forge.
type forgeDriver interface {
	editDriver
	trackerDriver
	// AddComment comments on a line of a file at the pull request's head, or in the conversation if path is empty.
	AddComment(login string, number int64, path string, line int, body string)
	// AddDraftComment writes a comment on a line, in a review that is never submitted.
	AddDraftComment(login string, number int64, path string, line int, body string)
	// SubmitReview submits a review with a summary and line comments. verdict may be empty.
	SubmitReview(login string, number int64, verdict forge.Verdict, summary string, lineComments ...forge.Note)
	// MergePull merges a pull request and deletes its branch.
	MergePull(login string, number int64, style MergeStyle)
	// Close closes a pull request and keeps its branch.
	Close(login string, number int64)
	// CommitSuggestion replaces a file's text in a commit on the pull request's branch, as the web interface does.
	CommitSuggestion(login string, number int64, path, newText string)
	// AddReadme creates main with one commit, as a forge does when it initializes a repository.
	AddReadme()
	// OpenFromFork opens a pull request from a fork that belongs to "stranger".
	OpenFromFork(branch, base string)
	// OpenIssue creates an issue as login.
	OpenIssue(login, title, body string) forge.Issue
	// ListPulls lists every pull request, oldest first.
	ListPulls() []Pull
	// ListChangedFiles lists the paths in a pull request's diff, sorted.
	ListChangedFiles(number int64) []string
}

// StartHost creates a repository that is removed when the test ends.
func StartHost(t testing.TB, driver *forge.Driver) *Host {
	t.Helper()
	if driver == gitea.Driver {
		return startGitea(t)
	}
	return startSimulation(t, driver)
}

// ListComments lists a pull request's comments as Spiral reads them.
func (h *Host) ListComments(number int64) []forge.Comment {
	h.t.Helper()
	client, err := h.Address.Connect(h.Token)
	requireNoError(h.t, err)
	comments, err := client.ListComments(h.t.Context(), &forge.PullRequest{Number: number})
	requireNoError(h.t, err)
	return comments
}

// RunGit runs git in the forge's bare repository, and returns the trimmed output.
func (h *Host) RunGit(args ...string) string {
	h.t.Helper()
	out, err := runGit(h.t, "", Bot, append([]string{"--git-dir", h.BareDir}, args...)...)
	requireNoError(h.t, err)
	return out
}

func runGit(t testing.TB, dir, author string, args ...string) (string, error) {
	out, err := proc.Run(t.Context(), proc.Command{Path: "git", Args: args, Dir: dir, Env: append(gitEnvironment(),
		"GIT_AUTHOR_NAME="+author, "GIT_AUTHOR_EMAIL="+emailForLogin(author), "GIT_COMMITTER_NAME=Forge", "GIT_COMMITTER_EMAIL="+emailForLogin("noreply"))})
	return strings.TrimSpace(string(out)), err
}

func gitEnvironment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
}

func emailForLogin(login string) string { return login + "@example.com" }

func passwordForLogin(login string) string { return "password-of-" + login }

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// RequireExecutable returns the path of the named executable. If it is missing, the test is skipped, or fails under CI.
func RequireExecutable(t testing.TB, name string) string {
	t.Helper()
	path, err := proc.FindProgram(name)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal("CI must run this test: install " + name)
	} else if err != nil {
		t.Skip("to run this test, install " + name)
	}
	return path
}
