package forgetest

import (
	"net/http"
	"net/url"
	"slices"

	"spiral/store/forge"
)

// editDriver performs the actions of a user who edits files in a forge's web interface.
type editDriver interface {
	// CommitFile replaces a file's text in a commit on branch.
	CommitFile(login, branch, path, newText string)
	// CreateBranch creates branch at the tip of base.
	CreateBranch(login, branch, base string)
	// OpenPull opens a pull request, and returns its number.
	OpenPull(login, branch, base, title string) int64
	// ListCommitComments returns the bodies that forge.Forge.CommentOnCommit has posted, oldest first.
	ListCommitComments() []string
}

func (s *simulation) CommitFile(login, branch, path, newText string) {
	defer s.lockAndScan()()
	s.commitFile(login, branch, path, newText, "Update "+path)
}

func (s *simulation) CreateBranch(login, branch, base string) {
	defer s.lockAndScan()()
	s.runGitInBare("branch", branch, base)
	s.scanBranches(login)
}

func (s *simulation) OpenPull(login, branch, base, title string) int64 {
	defer s.lockAndScan()()
	p := s.createPull(upstreamID, branch, base, title, "")
	p.author = login
	return p.Number
}

func (s *simulation) ListCommitComments() []string {
	defer s.lockAndScan()()
	return slices.Clone(s.commitComments)
}

// listPullsForCommit lists the pull requests whose head or merge result is the commit in the request's path.
func (s *simulation) listPullsForCommit(encodePull func(*pull) object) endpoint {
	return func(c apiRequest) (int, any) {
		var results []object
		commit := forge.ParseHash(c.PathValue("commit"))
		for _, p := range s.pulls {
			if p.Head == commit || p.MergeCommit == commit {
				results = append(results, encodePull(p))
			}
		}
		return paginate(c, "page", results)
	}
}

func (s *simulation) createCommitComment(c apiRequest, input struct{ Body string }) (int, any) {
	if commit := c.PathValue("commit"); input.Body == "" || s.findMergeBase(commit, commit) == "" {
		return errorResponse(http.StatusUnprocessableEntity, "A body and an existing commit are required")
	}
	s.commitComments = append(s.commitComments, input.Body)
	return http.StatusCreated, object{}
}

func (g *giteaDriver) CommitFile(login, branch, path, newText string) {
	g.commitFile(login, branch, path, newText)
}

// commitFile returns the hash of the new commit.
func (g *giteaDriver) commitFile(login, branch, path, newText string) string {
	contentsPath := (&url.URL{Path: "/contents/" + path}).EscapedPath()
	var existingFile struct{ SHA string }
	method := http.MethodPut
	if g.callRepoAPI(login, http.MethodGet, contentsPath+"?ref="+url.QueryEscape(branch), nil, &existingFile) != nil {
		method = http.MethodPost
	}
	var response struct{ Commit struct{ SHA string } }
	g.mustCallRepoAPI(login, method, contentsPath, object{"branch": branch, "sha": existingFile.SHA, "content": []byte(newText), "message": "Update " + path}, &response)
	return response.Commit.SHA
}

func (g *giteaDriver) CreateBranch(login, branch, base string) {
	// Retry, because Gitea finds base only after it has processed the first push.
	requireNoError(g.t, retryUntilSuccess(func() error {
		return g.callRepoAPI(login, http.MethodPost, "/branches", object{"new_branch_name": branch, "old_ref_name": base}, nil)
	}))
}

func (g *giteaDriver) OpenPull(login, branch, base, title string) int64 {
	var response giteaPull
	g.mustCallRepoAPI(login, http.MethodPost, "/pulls", object{"head": branch, "base": base, "title": title}, &response)
	return response.Number
}

func (g *giteaDriver) ListCommitComments() (bodies []string) {
	for _, issue := range slices.Backward(listGiteaItems[struct{ Body string }](g, "/issues?type=issues&created_by="+Bot+"&")) {
		bodies = append(bodies, issue.Body)
	}
	return bodies
}
