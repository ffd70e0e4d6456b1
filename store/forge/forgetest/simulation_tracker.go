package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"spiral/events"
	"spiral/store/forge"
)

// trackedState is what an issue and a pull request have in common beyond their text and comments.
type trackedState struct {
	labels                         []string
	labelings                      []forge.Labeling
	createdAt, updatedAt, editedAt time.Time
}

func newTrackedState() trackedState {
	return trackedState{createdAt: time.Now(), updatedAt: time.Now()}
}

type check struct {
	forge.Check
	commit string
}

// findPullOrIssue returns nil if number does not exist.
func (s *simulation) findPullOrIssue(number int64) *pull {
	for _, p := range slices.Concat(s.pulls, s.issues) {
		if p.Number == number {
			return p
		}
	}
	return nil
}

func (s *simulation) AddLabel(login string, number int64, label string) {
	defer s.lockAndScan()()
	p := s.requirePull(login, number)
	p.labels, p.updatedAt = []string{label}, time.Now()
	p.labelings = append(p.labelings, forge.Labeling{Label: label, Login: login, Time: p.updatedAt})
}

func (s *simulation) EditIssue(login string, number int64, body string) {
	defer s.lockAndScan()()
	p := s.requirePull(login, number)
	p.Body, p.editedAt = body, time.Now()
	s.appendComment(p, comment{login: login, body: "changed the description", isSystem: true})
}

func (s *simulation) SetCheck(commit events.Hash, name string, state forge.CheckState, output string) {
	defer s.lockAndScan()()
	s.checks = slices.DeleteFunc(s.checks, func(c check) bool { return c.commit == commit.String() && c.Name == name })
	s.lastCommentID++
	s.checks = append(s.checks, check{forge.Check{Name: name, State: state, Description: output, OutputID: s.lastCommentID}, commit.String()})
}

func (s *simulation) UpdateBranch(login string, number int64) {
	defer s.lockAndScan()()
	p := s.requireOpenPull(login, number)
	_, git := s.createWorkTree(login)
	git("checkout", "--detach", p.Head.String())
	git("merge", "--no-ff", "-m", "Merge branch "+p.Base, p.baseTip)
	git("push", "origin", "HEAD:refs/heads/"+p.Branch)
	s.scanBranches(login)
}

// isSince reports whether the query parameter is absent, or is a time that is not after value.
func (c apiRequest) isSince(parameter string, value time.Time) bool {
	since, _ := time.Parse(time.RFC3339, c.URL.Query().Get(parameter))
	return !value.Before(since)
}

// listMatches returns the encoded entries that match.
func listMatches[T any](entries []T, matches func(T) bool, encode func(T) object) (results []object) {
	for _, entry := range entries {
		if matches(entry) {
			results = append(results, encode(entry))
		}
	}
	return results
}

// newChecksEndpoint lists the checks of the commit in the request's path. If field is set, the list is that field of an object.
func (s *simulation) newChecksEndpoint(field string, encode func(check) object) endpoint {
	return func(c apiRequest) (int, any) {
		status, page := paginate(c, "page", listMatches(s.checks, func(k check) bool { return k.commit == c.PathValue("commit") }, encode))
		if field != "" {
			page = object{field: page}
		}
		return status, page
	}
}

// newCheckEndpoint responds with the encoded check that the request's path names.
func (s *simulation) newCheckEndpoint(encode func(check) any) endpoint {
	return func(c apiRequest) (int, any) {
		if i := slices.IndexFunc(s.checks, func(k check) bool { return fmt.Sprint(k.OutputID) == c.PathValue("check") }); i >= 0 {
			return http.StatusOK, encode(s.checks[i])
		}
		return errorResponse(http.StatusNotFound, "Not Found")
	}
}

// listRecentComments returns the encoded conversation comments of all issues and pull requests, oldest first.
func (s *simulation) listRecentComments(encode func(*pull, comment) object) (results []object) {
	for _, p := range slices.Concat(s.pulls, s.issues) {
		isInConversation := func(r comment) bool { return !r.isSystem && !r.isSummary && r.path == "" }
		results = append(results, listMatches(p.comments, isInConversation, func(r comment) object { return encode(p, r) })...)
	}
	return results
}

func (s *simulation) addGitHubTrackerEndpoints(endpointByPattern map[string]endpoint) map[string]endpoint {
	const repoPath = "GET /repos/{owner}/{name}"
	endpointByPattern[repoPath+"/issues"] = func(c apiRequest) (int, any) {
		isListed := func(p *pull) bool { return p.State == forge.Open && c.isSince("since", p.updatedAt) }
		return paginate(c, "after", listMatches(slices.Concat(s.pulls, s.issues), isListed, encodeGitHubIssue))
	}
	endpointByPattern[repoPath+"/issues/comments"] = func(c apiRequest) (int, any) {
		return paginate(c, "page", s.listRecentComments(func(p *pull, r comment) object {
			return object{"body": r.body, "issue_url": fmt.Sprintf("%s/api/v3/repos/%s/issues/%d", s.url, s.repository, p.Number)}
		}))
	}
	endpointByPattern[repoPath+"/issues/{number}/events"] = func(c apiRequest) (int, any) {
		var results []object
		for _, labeling := range c.pull.labelings {
			results = append(results, object{"event": "labeled", "actor": encodeAccount("login", labeling.Login), "label": object{"name": labeling.Label}, "created_at": labeling.Time})
		}
		return paginate(c, "page", results)
	}
	endpointByPattern[repoPath+"/commits/{commit}/check-runs"] = s.newChecksEndpoint("check_runs", func(k check) object {
		if k.State == forge.CheckPending {
			return object{"id": k.OutputID, "name": k.Name, "status": "in_progress", "conclusion": nil}
		}
		return object{"id": k.OutputID, "name": k.Name, "status": "completed", "conclusion": statusByCheckState[k.State], "output": object{"title": nil, "annotations_count": 1}}
	})
	endpointByPattern[repoPath+"/commits/{commit}/status"] = func(apiRequest) (int, any) { return http.StatusOK, object{"state": "pending", "statuses": []object{}} }
	endpointByPattern[repoPath+"/check-runs/{check}/annotations"] = s.newCheckEndpoint(func(k check) any {
		return []object{{"path": ".github", "start_line": 1, "message": k.Description}}
	})
	endpointByPattern["POST /graphql"] = withJSONBody(s.githubQueryEditTime)
	return endpointByPattern
}

var editTimeQueryPattern = regexp.MustCompile(`repository\(owner:"(\w+)",name:"(\w+)"\)\{issueOrPullRequest\(number:(\d+)\).*lastEditedAt`)

func (s *simulation) githubQueryEditTime(_ apiRequest, input struct{ Query string }) (int, any) {
	if match := editTimeQueryPattern.FindStringSubmatch(input.Query); match != nil && match[1]+"/"+match[2] == s.repository {
		number, _ := strconv.ParseInt(match[3], 10, 64)
		if p := s.findPullOrIssue(number); p != nil {
			return http.StatusOK, object{"data": object{"repository": object{"issueOrPullRequest": object{"lastEditedAt": nullIfZero(p.editedAt)}}}}
		}
	}
	return http.StatusOK, object{"data": object{"repository": nil}, "errors": []object{{"type": "NOT_FOUND"}}}
}

func encodeGitHubIssue(p *pull) object {
	response := object{
		"number": p.Number, "html_url": p.URL, "title": p.Title, "body": nullIfZero(p.Body), "user": encodeAccount("login", p.author),
		"created_at": p.createdAt, "closed_by": encodeAccount("login", p.EndedBy),
	}
	var labels []object
	for _, label := range p.labels {
		labels = append(labels, object{"name": label})
	}
	if response["labels"] = labels; p.Branch != "" {
		response["pull_request"] = object{"html_url": p.URL}
	}
	return response
}

func (s *simulation) addGitLabTrackerEndpoints(endpointByPattern map[string]endpoint) map[string]endpoint {
	const projectPath = " /projects/{project}"
	endpointByPattern["GET"+projectPath+"/issues"] = func(c apiRequest) (int, any) {
		return paginate(c, "page", listMatches(s.issues, func(p *pull) bool { return c.isSince("updated_after", p.updatedAt) }, encodeGitLabIssue))
	}
	endpointByPattern["POST"+projectPath+"/issues/{number}/notes"] = withJSONBody(s.gitlabCreateNote)
	for _, path := range []string{"/issues/{number}", "/merge_requests/{number}"} {
		endpointByPattern["GET"+projectPath+path+"/notes"] = func(c apiRequest) (int, any) {
			notes := listMatches(c.pull.comments, func(r comment) bool { return !r.isDraft }, encodeGitLabNote)
			if c.URL.Query().Get("sort") != "asc" {
				slices.Reverse(notes)
			}
			return paginate(c, "page", notes)
		}
		endpointByPattern["GET"+projectPath+path+"/resource_label_events"] = func(c apiRequest) (int, any) {
			var results []object
			for _, labeling := range c.pull.labelings {
				results = append(results, object{"action": "add", "user": encodeAccount("username", labeling.Login), "label": object{"name": labeling.Label}, "created_at": labeling.Time})
			}
			return paginate(c, "page", results)
		}
	}
	endpointByPattern["GET"+projectPath+"/repository/commits/{commit}/statuses"] = s.newChecksEndpoint("", func(k check) object {
		status := map[forge.CheckState]string{forge.CheckPending: "running", forge.CheckPassed: "success", forge.CheckFailed: "failed"}[k.State]
		return object{"id": k.OutputID, "name": k.Name, "status": status, "description": nil, "allow_failure": false}
	})
	// The log is a JSON string here, and plain text on GitLab.
	endpointByPattern["GET"+projectPath+"/jobs/{check}/trace"] = s.newCheckEndpoint(func(k check) any { return k.Description })
	return endpointByPattern
}

func encodeGitLabIssue(p *pull) object {
	return object{
		"id": 1000 + p.Number, "iid": p.Number, "web_url": p.URL, "title": p.Title, "description": nullIfZero(p.Body),
		"author": encodeAccount("username", p.author), "labels": p.labels, "created_at": p.createdAt,
	}
}

func (s *simulation) gitlabListCommentEvents(c apiRequest) (int, any) {
	results := s.listRecentComments(func(p *pull, r comment) object {
		return object{"action_name": "commented on", "note": object{"id": r.id, "body": r.body, "noteable_iid": p.Number, "created_at": r.createdAt}}
	})
	slices.SortFunc(results, func(a, b object) int { return int(b["note"].(object)["id"].(int64) - a["note"].(object)["id"].(int64)) })
	return paginate(c, "page", results)
}
