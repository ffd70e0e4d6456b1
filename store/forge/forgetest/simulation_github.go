package forgetest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"spiral/store/forge"
)

const (
	githubMaxBodyLength = 65_536
	githubVersion       = "3.18.0"
)

var githubStateByVerdict = map[forge.Verdict]string{"": "COMMENTED", forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED"}

func (s *simulation) newGitHubAPI() http.Handler {
	const repoPath = " /repos/{owner}/{name}"
	return s.newAPIHandler(s.addGitHubTrackerEndpoints(map[string]endpoint{
		"GET" + repoPath + "/pulls":                       s.githubListPulls,
		"POST" + repoPath + "/pulls":                      withJSONBody(s.githubCreatePull),
		"GET" + repoPath + "/pulls/{number}":              githubGetPull,
		"PATCH" + repoPath + "/pulls/{number}":            withJSONBody(githubEditPull),
		"GET" + repoPath + "/issues/{number}":             func(c apiRequest) (int, any) { return http.StatusOK, encodeGitHubIssue(c.pull) },
		"GET" + repoPath + "/issues/{number}/comments":    githubListComments(func(r comment) bool { return !r.isSummary && r.path == "" }),
		"GET" + repoPath + "/pulls/{number}/comments":     githubListComments(func(r comment) bool { return r.path != "" }),
		"GET" + repoPath + "/pulls/{number}/reviews":      githubListComments(func(r comment) bool { return r.isSummary }),
		"POST" + repoPath + "/issues/{number}/comments":   withJSONBody(s.githubCreateComment),
		"POST" + repoPath + "/pulls/{number}/comments":    withJSONBody(s.githubCreateReply),
		"POST" + repoPath + "/pulls/{number}/reviews":     withJSONBody(s.githubCreateReview),
		"GET" + repoPath + "/commits/{commit}/pulls":      s.listPullsForCommit(encodeGitHubPull),
		"POST" + repoPath + "/commits/{commit}/comments":  withJSONBody(s.createCommitComment),
		"GET" + repoPath + "/activity":                    s.githubListActivity,
		"GET" + repoPath + "/compare/{range}":             s.githubCompareCommits,
		"PATCH" + repoPath + "/issues/comments/{comment}": withJSONBody(s.githubEditComment),
		"GET /user": func(apiRequest) (int, any) { return http.StatusOK, object{"login": Bot, "type": "User"} },
		"GET /meta": func(apiRequest) (int, any) { return http.StatusOK, object{"installed_version": githubVersion} },
	}), func(c apiRequest) (int, any) {
		c.header.Set("X-GitHub-Enterprise-Version", githubVersion)
		return errorResponse(http.StatusUnauthorized, "Bad credentials")
	}, s.githubRateLimit, func(r *http.Request) string { return r.PathValue("owner") + "/" + r.PathValue("name") })
}

// githubRateLimit alternates between the primary and the secondary rate limit.
func (s *simulation) githubRateLimit(c apiRequest) (int, any) {
	if s.requestCount%2 == 0 {
		c.header.Set("Retry-After", "0")
		return errorResponse(http.StatusForbidden, "You have exceeded a secondary rate limit.")
	}
	c.header.Set("X-RateLimit-Remaining", "0")
	c.header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Unix(), 10))
	return errorResponse(http.StatusForbidden, "API rate limit exceeded")
}

func githubValidationError(message string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}
}

func encodeGitHubPull(p *pull) object {
	response := object{
		"number": p.Number, "html_url": p.URL, "state": "open", "title": p.Title, "body": nullIfZero(p.Body), "merged_at": nil,
		"user":             encodeAccount("login", p.author),
		"merge_commit_sha": strings.Repeat("7", len(zeroHash)), // GitHub reports a test merge commit before the merge.
		"head":             object{"ref": p.Branch, "sha": p.Head, "repo": object{"id": p.sourceID}},
		"base":             object{"ref": p.Base, "sha": p.baseTip, "repo": object{"id": upstreamID}},
	}
	if p.State != forge.Open {
		response["state"] = "closed"
	}
	if p.State == forge.Merged {
		response["merged_at"], response["merge_commit_sha"] = p.comments[len(p.comments)-1].createdAt, p.MergeCommit
	}
	return response
}

// githubListPulls includes pull requests from forks, as GitHub does for a fork with the same owner.
func (s *simulation) githubListPulls(c apiRequest) (int, any) {
	var results []object
	state := cmp.Or(c.URL.Query().Get("state"), "open")
	for _, p := range slices.Backward(s.pulls) {
		if response := encodeGitHubPull(p); (state == "all" || state == response["state"]) &&
			c.matchesFilter("head", c.PathValue("owner")+":"+p.Branch) && c.matchesFilter("base", p.Base) {
			results = append(results, response)
		}
	}
	return paginate(c, "page", results)
}

func githubGetPull(c apiRequest) (int, any) {
	if c.pull.Branch == "" {
		return errorResponse(http.StatusNotFound, "Not Found")
	}
	response := encodeGitHubPull(c.pull)
	if response["merged"] = c.pull.State == forge.Merged; c.pull.State == forge.Merged {
		response["merged_by"] = encodeAccount("login", c.pull.EndedBy)
	}
	return http.StatusOK, response
}

func (s *simulation) githubCreatePull(_ apiRequest, input struct{ Head, Base, Title, Body string }) (int, any) {
	head := s.tipByBranch[input.Head]
	switch base := s.findMergeBase(head, s.tipByBranch[input.Base]); {
	case base == "" || input.Title == "":
		return githubValidationError("A title is required, and branches with history in common")
	case base == head:
		return githubValidationError("No commits between " + input.Base + " and " + input.Head)
	case s.isOpen(input.Head, input.Base):
		return githubValidationError("A pull request already exists for " + input.Head)
	case utf8.RuneCountInString(input.Body) > githubMaxBodyLength:
		return githubValidationError("Body is too long")
	}
	return http.StatusCreated, encodeGitHubPull(s.createPull(upstreamID, input.Head, input.Base, input.Title, input.Body))
}

func githubEditPull(c apiRequest, input pullUpdate) (int, any) {
	if input.Body != nil && utf8.RuneCountInString(*input.Body) > githubMaxBodyLength {
		return githubValidationError("Body is too long")
	}
	input.applyToPull(c.pull)
	return githubGetPull(c)
}

func encodeGitHubComment(p *pull, r comment) object {
	response := object{"id": r.id, "user": encodeAccount("login", r.login), "body": r.body}
	switch {
	case r.isSummary && r.isDraft:
		response["state"] = "PENDING"
	case r.isSummary:
		response["state"], response["submitted_at"] = githubStateByVerdict[r.verdict], r.createdAt
	default:
		response["created_at"] = r.createdAt
	}
	if r.path != "" {
		response["path"], response["side"], response["subject_type"], response["pull_request_review_id"] = r.path, "RIGHT", "line", nullIfZero(r.reviewID)
		response["original_line"], response["original_commit_id"], response["commit_id"], response["line"] = r.line, r.commit, p.Head, nil
		if r.line == 0 {
			response["subject_type"], response["original_line"] = "file", 1
		} else if r.commit == p.Head.String() {
			response["line"] = r.line
		}
	}
	if r.threadID != r.id {
		response["in_reply_to_id"] = r.threadID
	}
	return response
}

func githubListComments(shouldInclude func(comment) bool) endpoint {
	return func(c apiRequest) (int, any) {
		var results []object
		for _, r := range c.pull.comments {
			if !r.isSystem && shouldInclude(r) {
				results = append(results, encodeGitHubComment(c.pull, r))
			}
		}
		return paginate(c, "page", results)
	}
}

func (s *simulation) githubCreateComment(c apiRequest, input struct{ Body string }) (int, any) {
	if input.Body == "" || utf8.RuneCountInString(input.Body) > githubMaxBodyLength {
		return githubValidationError("Body is blank or too long")
	}
	return http.StatusCreated, encodeGitHubComment(c.pull, s.appendComment(c.pull, comment{login: Bot, body: input.Body}))
}

func (s *simulation) githubEditComment(c apiRequest, input struct{ Body string }) (int, any) {
	if r := s.editComment(c, input.Body); r != nil {
		return http.StatusOK, object{"id": r.id, "body": r.body}
	}
	return errorResponse(http.StatusNotFound, "Not Found")
}

func (s *simulation) githubCreateReply(c apiRequest, input struct {
	Body      string
	InReplyTo int64 `json:"in_reply_to"`
}) (int, any) {
	for _, r := range c.pull.comments {
		if r.id == input.InReplyTo && r.threadID == r.id && r.path != "" {
			r.login, r.body, r.reviewID = Bot, input.Body, 0
			return http.StatusCreated, encodeGitHubComment(c.pull, s.appendComment(c.pull, r))
		}
	}
	return githubValidationError("in_reply_to must be a comment that starts a thread")
}

func (s *simulation) githubCreateReview(c apiRequest, input struct {
	Commit      string `json:"commit_id"`
	Event, Body string
	Comments    []struct {
		Path, Side, Body string
		Line             int
	}
}) (int, any) {
	if input.Event == "COMMENT" && input.Body == "" {
		return githubValidationError("A review that comments needs a body")
	}
	for _, note := range input.Comments {
		if note.Side != "RIGHT" || !s.isInDiff(c.pull, s.findChange(c.pull, note.Path), note.Line, 3) {
			return http.StatusUnprocessableEntity, object{"message": "Unprocessable Entity", "errors": []string{"Line could not be resolved"}}
		}
	}
	review := s.appendComment(c.pull, comment{login: Bot, body: input.Body, isSummary: true, isDraft: input.Event == ""})
	for _, note := range input.Comments {
		s.appendComment(c.pull, comment{login: Bot, body: note.Body, path: note.Path, line: note.Line, commit: input.Commit, reviewID: review.id})
	}
	return http.StatusOK, encodeGitHubComment(c.pull, review)
}

func (s *simulation) githubListActivity(c apiRequest) (int, any) {
	var results []object
	for _, p := range slices.Backward(s.pushes) {
		if ref := "refs/heads/" + p.branch; c.matchesFilter("ref", ref) {
			results = append(results, object{"ref": ref, "before": cmp.Or(p.oldTip, zeroHash), "after": cmp.Or(p.newTip, zeroHash), "actor": encodeAccount("login", p.login)})
		}
	}
	return paginate(c, "after", results)
}

func (s *simulation) githubCompareCommits(c apiRequest) (int, any) {
	base, head, _ := strings.Cut(c.PathValue("range"), "...")
	status := "diverged"
	switch mergeBase := s.findMergeBase(base, head); {
	case mergeBase == "":
		return errorResponse(http.StatusNotFound, "Not Found")
	case base == head:
		status = "identical"
	case mergeBase == base:
		status = "ahead"
	case mergeBase == head:
		status = "behind"
	}
	return http.StatusOK, object{"status": status}
}
