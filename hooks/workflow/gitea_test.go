package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"spiral/store/forge"
	"spiral/store/forge/gitea"
)

// No runner is attached, so the test checks only which workflow a real Gitea starts for each event, and from which branch.
func TestGiteaStartsTheWorkflows(t *testing.T) {
	t.Parallel()
	s := newForgeFixture(t, gitea.Driver)
	s.waitForRun("push spiral-check.yml@refs/heads/main")
	s.waitForRun("push spiral-run.yml@refs/heads/main")
	s.waitForRun("pull_request spiral-check.yml@refs/pull/1/head")
	s.AddComment("alice", 1, "", 0, "a remark")
	s.waitForRun("pull_request_comment spiral-run.yml@refs/heads/main")
	s.AddComment("alice", 1, "from-the-pull-request", 1, "a remark")
	s.waitForRun("pull_request_review_comment spiral-wake.yml@" + s.pull.Head.String())
	s.Close("alice", 1)
	s.waitForRun("pull_request spiral-wake.yml@refs/pull/1/head")
	if out, status := s.runJob("spiral-wake"); status != 0 {
		t.Fatal(out)
	}
	for _, run := range s.waitForRun("workflow_dispatch spiral-run.yml@refs/heads/main") {
		if strings.Contains(run, "spiral-run.yml@") && !strings.HasSuffix(run, "@refs/heads/main") {
			t.Errorf("the runner workflow was loaded from a pull request: %s", run)
		}
	}
}

// waitForRun waits until the run expected exists, and returns every run as "EVENT FILE@REF".
func (s *forgeFixture) waitForRun(expected string) (runs []string) {
	s.t.Helper()
	client, err := forge.NewClient(s.Address, s.Token)
	if err != nil {
		s.t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); !slices.Contains(runs, expected); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("Gitea has not started %q, only %q", expected, runs)
		}
		runs = nil
		for page, hasMorePages := 1, true; hasMorePages; page++ {
			response, err := client.Get(fmt.Sprintf("%s/repos/%s/actions/runs?page=%d", s.Address.API, s.Address.Repository, page))
			if err != nil {
				s.t.Fatal(err)
			}
			var list struct {
				Runs []struct{ Event, Path string } `json:"workflow_runs"`
			}
			if err := errors.Join(json.NewDecoder(response.Body).Decode(&list), response.Body.Close()); err != nil {
				s.t.Fatal(err)
			}
			for _, run := range list.Runs {
				runs = append(runs, run.Event+" "+run.Path)
			}
			hasMorePages = len(list.Runs) > 0
		}
	}
	return runs
}
