package forgetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"spiral/events"
	"spiral/store/forge"
	"spiral/store/forge/gitlab"
)

func (s *simulation) requirePull(login string, number int64) *pull {
	p := s.findPullOrIssue(number)
	if !slices.Contains(userLogins, login) || p == nil {
		s.t.Fatalf("unknown account %q, or unknown pull request or issue %d", login, number)
	}
	return p
}

func (s *simulation) requireOpenPull(login string, number int64) *pull {
	p := s.requirePull(login, number)
	if p.State != forge.Open {
		s.t.Fatalf("pull request %d is %s", number, p.State)
	}
	return p
}

func (s *simulation) AddComment(login string, number int64, path string, line int, body string) {
	defer s.lockAndScan()()
	p := s.requirePull(login, number)
	if path != "" && s.findChange(p, path) == nil {
		s.t.Fatalf("pull request %d does not change %s", number, path)
	}
	s.appendComment(p, comment{login: login, path: path, line: line, body: body})
}

func (s *simulation) AddDraftComment(login string, number int64, path string, line int, body string) {
	defer s.lockAndScan()()
	p := s.requirePull(login, number)
	review := s.appendComment(p, comment{login: login, isSummary: true, isDraft: true})
	s.appendComment(p, comment{login: login, path: path, line: line, body: body, reviewID: review.id, isDraft: true})
}

func (s *simulation) SubmitReview(login string, number int64, verdict forge.Verdict, summary string, lineComments ...forge.Note) {
	defer s.lockAndScan()()
	p, reviewID := s.requirePull(login, number), s.lastCommentID+int64(len(lineComments))+1
	for _, note := range lineComments {
		s.appendComment(p, comment{login: login, path: note.Path, line: note.Line, body: note.Body, reviewID: reviewID})
	}
	if s.driver != gitlab.Driver || summary != "" {
		s.appendComment(p, comment{login: login, body: summary, isSummary: true, verdict: verdict})
	}
	if body := gitlabSystemNoteByVerdict[verdict]; s.driver == gitlab.Driver && body != "" {
		s.appendComment(p, comment{login: login, body: body, isSystem: true, reviewID: reviewID})
	}
}

func (s *simulation) Close(login string, number int64) {
	defer s.lockAndScan()()
	s.finishPull(s.requireOpenPull(login, number), forge.Closed, login)
}

func (s *simulation) MergePull(login string, number int64, style MergeStyle) {
	defer s.lockAndScan()()
	p := s.requireOpenPull(login, number)
	_, git := s.createWorkTree(login)
	git("checkout", "--detach", p.baseTip)
	switch style {
	case Merge:
		git("merge", "--no-ff", "-m", fmt.Sprintf("Merge pull request #%d from %s", number, p.Branch), p.Head.String())
	case Squash:
		git("merge", "--squash", p.Head.String())
		git("commit", "--allow-empty", "-m", fmt.Sprintf("%s (#%d)", p.Title, number))
	case Rebase:
		// Force new commits, as a forge does even when it could fast-forward, so that signatures are lost.
		git("rebase", "--force-rebase", p.baseTip, p.Head.String())
	default:
		s.t.Fatalf("unknown merge style %q", style)
	}
	git("push", "origin", "HEAD:refs/heads/"+p.Base)
	s.finishPull(p, forge.Merged, login)
	p.MergeCommit = forge.ParseHash(s.runGitInBare("rev-parse", "refs/heads/"+p.Base))
	if p.sourceID == upstreamID {
		git("push", "origin", ":refs/heads/"+p.Branch)
	}
	s.scanBranches(login)
}

func (s *simulation) CommitSuggestion(login string, number int64, path, newText string) {
	defer s.lockAndScan()()
	p := s.requireOpenPull(login, number)
	s.commitFile(login, p.Branch, path, newText, "Apply suggestions from code review")
}

func (s *simulation) AddReadme() {
	defer s.lockAndScan()()
	s.commitFile(userLogins[0], "main", "README.md", readme, "Initial commit")
}

const readme = "# film\n"

func (s *simulation) commitFile(login, branch, path, text, message string) {
	dir, git := s.createWorkTree(login)
	if tip := s.tipByBranch[branch]; tip != "" {
		git("checkout", "--detach", tip)
	}
	file := filepath.Join(dir, filepath.FromSlash(path))
	requireNoError(s.t, os.MkdirAll(filepath.Dir(file), 0o755))
	requireNoError(s.t, os.WriteFile(file, []byte(text), 0o644))
	git("add", "--all", "--force")
	git("commit", "-m", message)
	git("push", "origin", "HEAD:refs/heads/"+branch)
	s.scanBranches(login)
}

func (s *simulation) createWorkTree(login string) (dir string, git func(args ...string)) {
	dir = s.t.TempDir()
	git = func(args ...string) {
		_, err := runGit(s.t, dir, login, args...)
		requireNoError(s.t, err)
	}
	git("clone", "--shared", "--no-checkout", "--config", "gc.auto=0", s.bareDir, ".")
	return dir, git
}

func (s *simulation) OpenFromFork(branch, base string) {
	defer s.lockAndScan()()
	s.createPull(forkID, branch, base, "From a fork", "")
}

// firstIssueNumber keeps issue numbers distinct from pull request numbers, which share one sequence on GitHub.
const firstIssueNumber = 1001

func (s *simulation) OpenIssue(login, title, body string) forge.Issue {
	defer s.lockAndScan()()
	issue := forge.Issue{Number: int64(firstIssueNumber + len(s.issues)), Title: title, Body: body, Author: login}
	issue.URL = fmt.Sprintf("%s/%s/issues/%d", s.url, s.repository, issue.Number)
	if s.driver == gitlab.Driver {
		issue.URL = fmt.Sprintf("%s/%s/-/issues/%d", s.url, s.repository, issue.Number)
	}
	s.issues = append(s.issues, &pull{Number: issue.Number, URL: issue.URL, State: forge.Open, Title: title, Body: body, author: login, trackedState: newTrackedState()})
	return issue
}

func (s *simulation) ListPulls() (pulls []Pull) {
	defer s.lockAndScan()()
	for _, p := range s.pulls {
		listedPull := p.Pull
		listedPull.EndedBy, listedPull.MergeCommit = "", events.Hash{}
		pulls = append(pulls, listedPull)
	}
	return pulls
}

func (s *simulation) ListChangedFiles(number int64) (paths []string) {
	defer s.lockAndScan()()
	for _, change := range s.listChanges(s.requirePull(userLogins[0], number)) {
		paths = append(paths, change.NewPath)
	}
	slices.Sort(paths)
	return paths
}
