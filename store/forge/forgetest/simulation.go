package forgetest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spiral/store/forge"
	"spiral/store/forge/gitlab"
)

const (
	botToken   = "token-of-the-bot-that-writes"
	readToken  = "token-of-the-bot-that-reads"
	zeroHash   = "0000000000000000000000000000000000000000"
	upstreamID = 1
	forkID     = 2
)

// simulation is the state of a simulated API. Each request and each user action holds the mutex.
type simulation struct {
	t                        testing.TB
	driver                   *forge.Driver
	url, repository, bareDir string

	mutex         sync.Mutex
	requestCount  int
	lastCommentID int64
	tipByBranch   map[string]string
	pushes        []push
	pulls         []*pull
	// issues have no Branch, Base or Head.
	issues         []*pull
	checks         []check
	commitComments []string
}

type push struct{ login, branch, oldTip, newTip string }

type pull struct {
	Pull
	trackedState
	sourceID int64
	author   string
	// baseTip is the base branch's tip when the diff was last computed.
	baseTip  string
	comments []comment
	// isDiffReady is false for the first request after a push, to simulate asynchronous diff computation.
	isDiffReady bool
}

// comment is a conversation comment, line comment, review summary or system note. If it starts a thread, threadID equals id.
type comment struct {
	id, threadID, reviewID       int64
	login, body                  string
	path, commit                 string
	line                         int
	isSummary, isDraft, isSystem bool
	verdict                      forge.Verdict
	createdAt                    time.Time
}

func startSimulation(t testing.TB, driver *forge.Driver) *Host {
	root := t.TempDir()
	s := &simulation{t: t, driver: driver, repository: "studio/film"}
	newAPI := s.newGitHubAPI
	if driver == gitlab.Driver {
		s.repository, newAPI = "studio/features/film", s.newGitLabAPI
	}
	s.bareDir = filepath.Join(root, s.repository+".git")
	_, err := runGit(t, root, Bot, "init", "--bare", "--initial-branch=main", s.bareDir)
	requireNoError(t, err)
	s.runGitInBare("config", "receive.hideRefs", "refs/pull")
	s.runGitInBare("config", "--add", "receive.hideRefs", "refs/merge-requests")
	s.runGitInBare("config", "transfer.hideRefs", "refs/keep-around")
	s.runGitInBare("config", "receive.autoGC", "false")
	s.runGitInBare("config", "uploadpack.allowAnySHA1InWant", "true")

	routes := http.NewServeMux()
	routes.Handle(driver.APIPath+"/", http.StripPrefix(driver.APIPath, newAPI()))
	routes.Handle("/api/graphql", http.StripPrefix("/api", newAPI()))
	routes.Handle("/"+s.repository+".git/", s.newGitHandler(&cgi.Handler{
		Path: RequireExecutable(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(gitEnvironment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=someone"),
	}))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer s.lockAndScan()()
		routes.ServeHTTP(w, r)
	}))
	s.url = "http://" + server.Listener.Addr().String()
	server.Start()
	t.Cleanup(server.Close)
	return &Host{
		GitURL:  fmt.Sprintf("http://%s:%s@%s/%s.git", Bot, passwordForLogin(Bot), server.Listener.Addr(), s.repository),
		Address: forge.Address{Driver: driver, API: s.url + driver.APIPath, Repository: s.repository},
		Token:   botToken, ReadToken: readToken, BareDir: s.bareDir, forgeDriver: s, t: t,
	}
}

func (s *simulation) newGitHandler(backend http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		login, secret, _ := r.BasicAuth()
		if strings.Contains(r.URL.String(), "git-receive-pack") && secret != passwordForLogin(login) && secret != botToken {
			w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		// Buffer the body, because CGI does not support the chunked encoding that git uses for a large push.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
		if strings.HasSuffix(r.URL.Path, "git-receive-pack") {
			s.scanBranches(login)
		}
	}
}

// lockAndScan locks the mutex, and detects changes that a test made directly to the bare repository.
func (s *simulation) lockAndScan() (unlock func()) {
	s.mutex.Lock()
	s.scanBranches("")
	return s.mutex.Unlock
}

// scanBranches records a push by login for each branch that has moved, and updates the open pull requests.
func (s *simulation) scanBranches(login string) {
	newTipByBranch := map[string]string{}
	for line := range strings.Lines(s.runGitInBare("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")) {
		branch, tip, _ := strings.Cut(strings.TrimSpace(line), " ")
		newTipByBranch[branch] = tip
		if oldTip := s.tipByBranch[branch]; oldTip != tip {
			s.pushes = append(s.pushes, push{login, branch, oldTip, tip})
		}
	}
	for branch, oldTip := range s.tipByBranch {
		if newTipByBranch[branch] == "" {
			s.pushes = append(s.pushes, push{login, branch, oldTip, ""})
		}
	}
	s.tipByBranch = newTipByBranch
	for _, p := range s.pulls {
		if p.State == forge.Open && p.sourceID == upstreamID {
			s.updatePullHead(p, login)
		}
	}
}

func (s *simulation) updatePullHead(p *pull, login string) {
	tip := s.tipByBranch[p.Branch]
	if tip == "" || s.tipByBranch[p.Base] == "" {
		s.finishPull(p, forge.Closed, login)
		return
	}
	p.baseTip = s.tipByBranch[p.Base]
	if tip != p.Head.String() {
		p.Head, p.isDiffReady = forge.ParseHash(tip), false
		s.runGitInBare("update-ref", p.HeadRef, tip)
		s.appendComment(p, comment{login: login, body: "added commits", isSystem: true})
	}
}

func (s *simulation) finishPull(p *pull, state forge.PullState, login string) {
	p.State, p.EndedBy = state, login
	if s.driver == gitlab.Driver {
		// Simulate the state 14 days later, when GitLab has deleted the head ref and keeps the commit under a hidden ref.
		s.runGitInBare("update-ref", "refs/keep-around/"+p.Head.String(), p.Head.String())
		s.runGitInBare("update-ref", "-d", p.HeadRef)
	}
	s.appendComment(p, comment{login: login, body: string(state), isSystem: true})
}

func (s *simulation) createPull(sourceID int64, branch, base, title, body string) *pull {
	p := &pull{sourceID: sourceID, author: Bot, Branch: branch, Base: base, trackedState: newTrackedState()}
	p.Number, p.State, p.Title, p.Body = int64(len(s.pulls)+1), forge.Open, title, body
	p.URL, p.HeadRef = fmt.Sprintf("%s/%s/pull/%d", s.url, s.repository, p.Number), fmt.Sprintf("refs/pull/%d/head", p.Number)
	if s.driver == gitlab.Driver {
		p.URL, p.HeadRef = fmt.Sprintf("%s/%s/-/merge_requests/%d", s.url, s.repository, p.Number), fmt.Sprintf("refs/merge-requests/%d/head", p.Number)
	}
	s.pulls = append(s.pulls, p)
	s.updatePullHead(p, Bot)
	return p
}

func (s *simulation) isOpen(branch, base string) bool {
	return slices.ContainsFunc(s.pulls, func(p *pull) bool {
		return p.State == forge.Open && p.sourceID == upstreamID && p.Branch == branch && p.Base == base
	})
}

func (s *simulation) appendComment(p *pull, r comment) comment {
	s.lastCommentID++
	if r.id = s.lastCommentID; r.threadID == 0 {
		r.threadID = r.id
	}
	if r.path != "" && r.commit == "" {
		r.commit = p.Head.String()
	}
	// On a pull request, use a distinct minute for each review, and for each comment outside a review.
	if p.updatedAt, r.createdAt = time.Now(), time.Now(); p.Branch != "" {
		r.createdAt = p.createdAt.Add(time.Duration(cmp.Or(r.reviewID, r.id)) * time.Minute)
	}
	p.comments = append(p.comments, r)
	return r
}

// editComment replaces the body of the comment that the request's path names, and returns that comment or nil.
func (s *simulation) editComment(c apiRequest, body string) *comment {
	for _, p := range s.pulls {
		if i := slices.IndexFunc(p.comments, func(r comment) bool { return fmt.Sprint(r.id) == c.PathValue("comment") }); i >= 0 {
			p.comments[i].body = body
			return &p.comments[i]
		}
	}
	return nil
}

// runGitInBare runs git in the bare repository. It may run in a server goroutine, so it must not call t.Fatal.
func (s *simulation) runGitInBare(args ...string) string {
	out, err := runGit(s.t, s.bareDir, Bot, args...)
	if err != nil && s.t.Context().Err() == nil {
		s.t.Errorf("simulated forge: %v", err)
	}
	return out
}
