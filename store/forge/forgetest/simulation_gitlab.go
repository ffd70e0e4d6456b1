package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"spiral/store/forge"
)

func (s *simulation) newGitLabAPI() http.Handler {
	const projectPath, pullPath = " /projects/{project}", " /projects/{project}/merge_requests/{number}"
	return s.newAPIHandler(s.addGitLabTrackerEndpoints(map[string]endpoint{
		"GET" + projectPath + "/merge_requests":                             s.gitlabListPulls,
		"POST" + projectPath + "/merge_requests":                            withJSONBody(s.gitlabCreatePull),
		"GET" + pullPath:                                                    s.gitlabGetPull,
		"PUT" + pullPath:                                                    withJSONBody(s.gitlabEditPull),
		"GET" + pullPath + "/diffs":                                         func(c apiRequest) (int, any) { return paginate(c, "page", s.listChanges(c.pull)) },
		"GET" + pullPath + "/discussions":                                   gitlabListThreads,
		"POST" + pullPath + "/discussions":                                  withJSONBody(s.gitlabStartThread),
		"POST" + pullPath + "/discussions/{thread}/notes":                   withJSONBody(s.gitlabCreateReply),
		"POST" + pullPath + "/notes":                                        withJSONBody(s.gitlabCreateNote),
		"GET" + projectPath + "/issues/{number}":                            gitlabGetIssue,
		"GET" + projectPath + "/repository/commits/{commit}/merge_requests": s.listPullsForCommit(encodeGitLabPull),
		"POST" + projectPath + "/repository/commits/{commit}/discussions":   withJSONBody(s.createCommitComment),
		"GET" + projectPath + "/events":                                     s.gitlabListEvents,
		"GET" + projectPath + "/repository/merge_base":                      s.gitlabGetMergeBase,
		"PUT" + pullPath + "/notes/{comment}":                               withJSONBody(s.gitlabEditNote),
		"GET /user":                                                         func(apiRequest) (int, any) { return http.StatusOK, object{"id": 1, "username": Bot, "bot": false} },
		"GET /version":                                                      func(apiRequest) (int, any) { return http.StatusOK, object{"version": "18.5.0"} },
	}), func(apiRequest) (int, any) {
		return errorResponse(http.StatusUnauthorized, "401 Unauthorized")
	}, func(c apiRequest) (int, any) {
		c.header.Set("Retry-After", "0")
		c.header.Set("RateLimit-Remaining", "0")
		return errorResponse(http.StatusTooManyRequests, "Retry later")
	}, func(r *http.Request) string { return r.PathValue("project") })
}

var gitlabSystemNoteByVerdict = map[forge.Verdict]string{forge.Approved: "approved this merge request", forge.ChangesRequested: "requested changes"}

var closeCommandPattern = regexp.MustCompile(`(?m)^/close$`)

// applyQuickActions executes /close, the only simulated GitLab quick action, and returns text without it.
func (s *simulation) applyQuickActions(p *pull, text string) string {
	text = strings.ReplaceAll(text, "\r", "")
	if closeCommandPattern.MatchString(text) {
		s.finishPull(p, forge.Closed, Bot)
	}
	return strings.TrimSpace(closeCommandPattern.ReplaceAllString(text, ""))
}

func encodeGitLabPull(p *pull) object {
	response := object{
		"id": 1000 + p.Number, "iid": p.Number, "web_url": p.URL, "state": p.State, "title": p.Title, "description": p.Body, "sha": p.Head,
		"source_branch": p.Branch, "target_branch": p.Base, "source_project_id": p.sourceID, "target_project_id": upstreamID, "created_at": p.createdAt,
		"author": encodeAccount("username", p.author), "labels": p.labels,
	}
	switch p.State {
	case forge.Open:
		response["state"] = "opened"
	case forge.Merged:
		response["merge_user"], response["merge_commit_sha"] = encodeAccount("username", p.EndedBy), p.MergeCommit
	case forge.Closed:
		response["closed_by"] = encodeAccount("username", p.EndedBy)
	}
	return response
}

func (s *simulation) gitlabListPulls(c apiRequest) (int, any) {
	var results []object
	for _, p := range slices.Backward(s.pulls) {
		if response := encodeGitLabPull(p); (c.matchesFilter("state", "all") || c.matchesFilter("state", fmt.Sprint(response["state"]))) &&
			c.matchesFilter("source_branch", p.Branch) && c.matchesFilter("target_branch", p.Base) && c.isSince("updated_after", p.updatedAt) {
			results = append(results, response)
		}
	}
	return paginate(c, "page", results)
}

func (s *simulation) gitlabGetPull(c apiRequest) (int, any) {
	response, p := encodeGitLabPull(c.pull), c.pull
	if response["diff_refs"] = nil; p.isDiffReady {
		response["diff_refs"] = object{"base_sha": s.findMergeBase(p.baseTip, p.Head.String()), "start_sha": p.baseTip, "head_sha": p.Head}
	}
	p.isDiffReady = true
	return http.StatusOK, response
}

func (s *simulation) gitlabCreatePull(_ apiRequest, input struct {
	Branch             string `json:"source_branch"`
	Base               string `json:"target_branch"`
	Title, Description string
}) (int, any) {
	if input.Title == "" || s.tipByBranch[input.Branch] == "" || s.tipByBranch[input.Base] == "" {
		return errorResponse(http.StatusBadRequest, "400 Bad request - a title and both branches are required")
	}
	if s.isOpen(input.Branch, input.Base) {
		return http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch"}}
	}
	p := s.createPull(upstreamID, input.Branch, input.Base, input.Title, "")
	p.Body = s.applyQuickActions(p, input.Description)
	return http.StatusCreated, encodeGitLabPull(p)
}

func (s *simulation) gitlabEditPull(c apiRequest, input pullUpdate) (int, any) {
	input.applyToPull(c.pull)
	c.pull.Body = s.applyQuickActions(c.pull, c.pull.Body)
	return http.StatusOK, encodeGitLabPull(c.pull)
}

func encodeGitLabNote(r comment) object {
	response := object{"id": r.id, "type": nil, "body": r.body, "author": encodeAccount("username", r.login), "system": r.isSystem, "created_at": r.createdAt}
	if r.path != "" {
		response["type"], response["position"] = "DiffNote", object{"head_sha": r.commit, "old_path": r.path, "new_path": r.path, "new_line": nullIfZero(r.line)}
	}
	return response
}

func gitlabThreadID(r comment) string { return fmt.Sprintf("%040x", r.threadID) }

func gitlabListThreads(c apiRequest) (int, any) {
	var threads []object
	for _, firstComment := range c.pull.comments {
		var notes []object
		for _, r := range c.pull.comments {
			if r.threadID == firstComment.id && !r.isDraft {
				notes = append(notes, encodeGitLabNote(r))
			}
		}
		if notes != nil {
			threads = append(threads, object{"id": gitlabThreadID(firstComment), "individual_note": firstComment.path == "" && len(notes) == 1, "notes": notes})
		}
	}
	return paginate(c, "page", threads)
}

// gitlabStartThread accepts only an added line, since GitLab also requires the old line number of an unchanged line.
func (s *simulation) gitlabStartThread(c apiRequest, input struct {
	Body     string
	Position struct {
		fileChange
		Type  string `json:"position_type"`
		Base  string `json:"base_sha"`
		Start string `json:"start_sha"`
		Head  string `json:"head_sha"`
		Line  int    `json:"new_line"`
	}
}) (int, any) {
	p, position := c.pull, input.Position
	file := s.findChange(p, position.NewPath)
	if position.Type != "text" || position.Head != p.Head.String() || position.Start != p.baseTip || position.Base != s.findMergeBase(p.baseTip, position.Head) ||
		!s.isInDiff(p, file, position.Line, 0) || *file != position.fileChange {
		return errorResponse(http.StatusBadRequest, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
	}
	r := s.appendComment(p, comment{login: Bot, body: s.applyQuickActions(p, input.Body), path: position.NewPath, line: position.Line})
	return http.StatusCreated, object{"id": gitlabThreadID(r), "notes": []object{encodeGitLabNote(r)}}
}

func (s *simulation) gitlabCreateReply(c apiRequest, input struct{ Body string }) (int, any) {
	for _, r := range c.pull.comments {
		if gitlabThreadID(r) != c.PathValue("thread") {
			continue
		}
		if r.isSystem {
			return errorResponse(http.StatusBadRequest, "400 Bad request - Discussion can not be replied to.")
		}
		r.login, r.body, r.reviewID = Bot, s.applyQuickActions(c.pull, input.Body), 0
		return http.StatusCreated, encodeGitLabNote(s.appendComment(c.pull, r))
	}
	return errorResponse(http.StatusNotFound, "404 Discussion Not Found")
}

func (s *simulation) gitlabCreateNote(c apiRequest, input struct{ Body string }) (int, any) {
	return http.StatusCreated, encodeGitLabNote(s.appendComment(c.pull, comment{login: Bot, body: s.applyQuickActions(c.pull, input.Body)}))
}

func (s *simulation) gitlabEditNote(c apiRequest, input struct{ Body string }) (int, any) {
	if r := s.editComment(c, s.applyQuickActions(c.pull, input.Body)); r != nil {
		return http.StatusOK, encodeGitLabNote(*r)
	}
	return errorResponse(http.StatusNotFound, "404 Not found")
}

func (s *simulation) gitlabListEvents(c apiRequest) (int, any) {
	if c.URL.Query().Get("action") == "commented" {
		return s.gitlabListCommentEvents(c)
	}
	var results []object
	for _, p := range slices.Backward(s.pushes) {
		if c.matchesFilter("action", "pushed") && c.URL.Query().Get("after") < time.Now().Format(time.DateOnly) {
			results = append(results, object{"action_name": "pushed to", "author_username": p.login, "push_data": object{
				"ref_type": "branch", "ref": p.branch, "commit_from": nullIfZero(p.oldTip), "commit_to": nullIfZero(p.newTip),
			}})
		}
	}
	return paginate(c, "page", results)
}

func (s *simulation) gitlabGetMergeBase(c apiRequest) (int, any) {
	if refs := c.URL.Query()["refs[]"]; len(refs) == 2 {
		if base := s.findMergeBase(refs[0], refs[1]); base != "" {
			return http.StatusOK, object{"id": base}
		}
	}
	return errorResponse(http.StatusBadRequest, "Could not find ref")
}

func gitlabGetIssue(c apiRequest) (int, any) {
	if c.pull.Branch != "" {
		return errorResponse(http.StatusNotFound, "404 Not found")
	}
	return http.StatusOK, encodeGitLabIssue(c.pull)
}
