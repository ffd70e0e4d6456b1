package forgetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spiral/store/forge"
	"spiral/store/forge/gitea"
)

// giteaDriver performs user actions through Gitea's API, which runs the same code as its web interface.
type giteaDriver struct {
	*giteaServer
	t    testing.TB
	name string
	// labelNames is the set of the repository's labels.
	labelNames map[string]bool
}

func startGitea(t testing.TB) *Host {
	server, name := acquireGitea(t)
	g := &giteaDriver{server, t, name, map[string]bool{}}
	requireNoError(t, g.callAPI(Bot, http.MethodPost, "/user/repos", object{"name": name, "default_branch": "main"}, nil))
	for _, login := range userLogins {
		g.mustCallRepoAPI(Bot, http.MethodPut, "/collaborators/"+login, object{"permission": "write"}, nil)
	}
	return &Host{
		GitURL:  fmt.Sprintf("http://%s:%s@%s/%s/%s.git", Bot, passwordForLogin(Bot), g.host, Bot, name),
		Address: forge.Address{Driver: gitea.Driver, API: "http://" + g.host + "/api/v1", Repository: Bot + "/" + name},
		Token:   g.token, ReadToken: g.readToken, BareDir: g.bareDir(), forgeDriver: g, t: t,
	}
}

func (g *giteaDriver) bareDir() string {
	return filepath.Join(g.dir, "repositories", Bot, g.name+".git")
}

func (g *giteaServer) callAPI(login, method, path string, body object, result any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequest(method, "http://"+g.host+"/api/v1"+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	request.SetBasicAuth(login, passwordForLogin(login))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	text, err = io.ReadAll(response.Body)
	if err = errors.Join(err, response.Body.Close()); err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return errors.Join(err, fmt.Errorf("%s %s as %s: %s: %s", method, path, login, response.Status, text))
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(text, result)
}

func (g *giteaDriver) callRepoAPI(login, method, path string, body object, result any) error {
	return g.callAPI(login, method, "/repos/"+Bot+"/"+g.name+path, body, result)
}

func (g *giteaDriver) mustCallRepoAPI(login, method, path string, body object, result any) {
	requireNoError(g.t, g.callRepoAPI(login, method, path, body, result))
}

type giteaPull struct {
	Number             int64
	URL                string `json:"html_url"`
	State, Title, Body string
	Merged             bool
	Head, Base         struct{ Label, SHA string }
}

// waitForPull returns a pull request after Gitea has processed the last push to its branch.
func (g *giteaDriver) waitForPull(number int64) (p giteaPull) {
	requireNoError(g.t, retryUntilSuccess(func() error {
		g.mustCallRepoAPI(Bot, http.MethodGet, fmt.Sprint("/pulls/", number), nil, &p)
		refTip, err := runGit(g.t, "", Bot, "--git-dir", g.bareDir(), "rev-parse", fmt.Sprintf("refs/pull/%d/head", number))
		if err != nil || p.State == "open" && refTip != p.Head.SHA {
			return fmt.Errorf("head ref of pull request %d does not match its branch", number)
		}
		return nil
	}))
	return p
}

func (g *giteaDriver) submitReview(login string, number int64, event, summary string, comments ...object) {
	g.mustCallRepoAPI(login, http.MethodPost, fmt.Sprintf("/pulls/%d/reviews", number),
		object{"event": event, "body": summary, "commit_id": g.waitForPull(number).Head.SHA, "comments": comments}, nil)
}

func (g *giteaDriver) AddComment(login string, number int64, path string, line int, body string) {
	if path == "" {
		g.mustCallRepoAPI(login, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), object{"body": body}, nil)
	} else {
		g.submitReview(login, number, "COMMENT", "", object{"path": path, "new_position": line, "body": body})
	}
}

func (g *giteaDriver) AddDraftComment(login string, number int64, path string, line int, body string) {
	g.submitReview(login, number, "PENDING", "unfinished", object{"path": path, "new_position": line, "body": body})
}

func (g *giteaDriver) SubmitReview(login string, number int64, verdict forge.Verdict, summary string, lineComments ...forge.Note) {
	var comments []object
	for _, note := range lineComments {
		comments = append(comments, object{"path": note.Path, "new_position": note.Line, "body": note.Body})
	}
	eventByVerdict := map[forge.Verdict]string{"": "COMMENT", forge.Approved: "APPROVED", forge.ChangesRequested: "REQUEST_CHANGES"}
	g.submitReview(login, number, eventByVerdict[verdict], summary, comments...)
}

func (g *giteaDriver) MergePull(login string, number int64, style MergeStyle) {
	head := g.waitForPull(number).Head.SHA
	var mergeErr error
	requireNoError(g.t, retryUntilSuccess(func() error {
		mergeErr = g.callRepoAPI(login, http.MethodPost, fmt.Sprintf("/pulls/%d/merge", number),
			object{"Do": style, "head_commit_id": head, "delete_branch_after_merge": true}, nil)
		// Retry on this message, which Gitea returns both during its conflict check and after it has found a conflict.
		if mergeErr != nil && strings.Contains(mergeErr.Error(), "try again later") {
			return mergeErr
		}
		return nil
	}))
	requireNoError(g.t, mergeErr)
}

func (g *giteaDriver) Close(login string, number int64) {
	g.waitForPull(number)
	g.mustCallRepoAPI(login, http.MethodPatch, fmt.Sprint("/pulls/", number), object{"state": "closed"}, nil)
}

func (g *giteaDriver) CommitSuggestion(login string, number int64, path, newText string) {
	commit := g.commitFile(login, g.waitForPull(number).Head.Label, path, newText)
	requireNoError(g.t, retryUntilSuccess(func() error {
		var timeline json.RawMessage
		g.mustCallRepoAPI(Bot, http.MethodGet, fmt.Sprintf("/issues/%d/timeline", number), nil, &timeline)
		if !bytes.Contains(timeline, []byte(commit)) {
			return errors.New("the suggestion is not in the timeline")
		}
		return nil
	}))
	g.waitForPull(number)
}

func (g *giteaDriver) AddReadme() {
	g.mustCallRepoAPI(Bot, http.MethodPost, "/contents/README.md", object{"branch": "main", "content": []byte(readme), "message": "Initial commit"}, nil)
}

func (g *giteaDriver) OpenFromFork(branch, base string) {
	const login = "stranger"
	g.mustCallRepoAPI(login, http.MethodPost, "/forks", object{}, nil)
	g.mustCallRepoAPI(login, http.MethodPost, "/pulls", object{"head": login + ":" + branch, "base": base, "title": "From a fork"}, nil)
}

func (g *giteaDriver) OpenIssue(login, title, body string) forge.Issue {
	var response struct {
		Number int64
		URL    string `json:"html_url"`
	}
	g.mustCallRepoAPI(login, http.MethodPost, "/issues", object{"title": title, "body": body}, &response)
	return forge.Issue{Number: response.Number, URL: response.URL, Title: title, Body: body, Author: login}
}

func listGiteaItems[T any](g *giteaDriver, path string) []T {
	allItems, err := forge.CollectItems(func(pagesRead int) (items []T, next int, err error) {
		if err = g.callRepoAPI(Bot, http.MethodGet, fmt.Sprintf("%spage=%d", path, pagesRead+1), nil, &items); len(items) > 0 {
			next = pagesRead + 1
		}
		return items, next, err
	})
	requireNoError(g.t, err)
	return allItems
}

func (g *giteaDriver) ListPulls() (pulls []Pull) {
	var repository struct{ Empty bool }
	if g.mustCallRepoAPI(Bot, http.MethodGet, "", nil, &repository); repository.Empty {
		return nil
	}
	for _, p := range slices.Backward(listGiteaItems[giteaPull](g, "/pulls?state=all&")) {
		state := forge.PullState(p.State)
		if p.Merged {
			state = forge.Merged
		}
		pulls = append(pulls, Pull{Branch: p.Head.Label, Base: p.Base.Label,
			Number: p.Number, URL: p.URL, State: state, Title: p.Title, Body: p.Body,
			Head: forge.ParseHash(p.Head.SHA), HeadRef: fmt.Sprintf("refs/pull/%d/head", p.Number)})
	}
	return pulls
}

func (g *giteaDriver) ListChangedFiles(number int64) (paths []string) {
	g.waitForPull(number)
	for _, file := range listGiteaItems[struct{ Filename string }](g, fmt.Sprintf("/pulls/%d/files?", number)) {
		paths = append(paths, file.Filename)
	}
	slices.Sort(paths)
	return paths
}
