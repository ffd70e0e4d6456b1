package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spiral/gateway/providers/providertest"
	"spiral/store/forge"
)

func TestUnattendedRunRetriesAFailureOnlyAfterAPersonActs(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	var isFailing atomic.Bool
	var callCount atomic.Int32
	server := providertest.StartServer(t, providertest.Compatible, "", func(request providertest.Request) providertest.Script {
		if callCount.Add(1); isFailing.Load() {
			return providertest.Script{Text: "Certainly!"}
		}
		return team.serveRequest(request)
	})
	team.owner.replaceInFile("spiral.toml", `"local:writer"`, `"flaky:writer"`)
	team.owner.appendConfig(strings.ReplaceAll(formatLocalProvider(server), "local", "flaky"))
	team.owner.runSpiral("sync")
	// runJob runs one CI job in a new clone. expectsWork is whether the job must call the model and push.
	runJob := func(expectedCode int, expectsWork bool, flags ...string) string {
		t.Helper()
		job, callCountBefore := team.cloneRunner(), callCount.Load()
		headBefore := job.runGit("rev-parse", "origin/main")
		output := job.runWithEnv(expectedCode, append([]string{"run", "--unattended"}, flags...)...)
		job.runWithEnv(0, "sync")
		if hasCalled, hasPushed := callCount.Load() > callCountBefore, job.runGit("rev-parse", "origin/main") != headBefore; hasCalled != expectsWork || hasPushed != expectsWork {
			t.Fatalf("the job called the model: %t, and pushed: %t; expected %t:\n%s", hasCalled, hasPushed, expectsWork, output)
		}
		return output
	}
	isFailing.Store(true)
	runJob(1, true)
	team.owner.assertContains(runJob(4, false), "the last unattended run failed", "--retry-failed")
	runJob(1, true, "--retry-failed")
	runJob(4, false)

	isFailing.Store(false)
	runJob(4, false)
	team.owner.runSpiral("sync")
	team.owner.writeFile("pitches/ferry.md", "The last ferry.\n")
	team.owner.runSpiral("commit")
	team.owner.runSpiral("sync")
	runJob(0, true)
	runJob(0, false)
	team.cloneRemote().runSpiral("verify")
}

// ciRun is a workflow run in Gitea's API.
type ciRun struct {
	Event, Path string
	Commit      string `json:"head_sha"`
}

func (r *forgeTeam) listRuns() (runs []ciRun) {
	client, err := forge.NewClient(r.host.Address, r.host.Token)
	r.owner.requireNoError(err)
	for page := 1; ; page++ {
		request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, fmt.Sprintf("%s/repos/%s/actions/runs?page=%d", r.host.Address.API, r.host.Address.Repository, page), nil)
		r.owner.requireNoError(err)
		response, err := client.Do(request)
		r.owner.requireNoError(err)
		var list struct {
			Runs []ciRun `json:"workflow_runs"`
		}
		r.owner.requireNoError(json.NewDecoder(response.Body).Decode(&list))
		r.owner.requireNoError(response.Body.Close())
		if len(list.Runs) == 0 {
			return runs
		}
		runs = append(runs, list.Runs...)
	}
}

func (r *forgeTeam) waitForRun(workflow, commit string) {
	isMatch := func(run ciRun) bool { return strings.HasPrefix(run.Path, workflow) && run.Commit == commit }
	for deadline := time.Now().Add(time.Minute); !slices.ContainsFunc(r.listRuns(), isMatch); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("timed out waiting for workflow %s at commit %s; the runs are %+v", workflow, commit, r.listRuns())
		}
	}
}

// testCouncilPushesStartNoJob checks which pushes make Gitea start a workflow. No runner is attached, so no job executes.
func testCouncilPushesStartNoJob(r *forgeTeam) {
	r.publishProject()
	r.owner.runWithEnv(0, "hooks", "workflow", "gitea", "--runner")
	r.waitForRun("spiral-run.yml", r.owner.readHead())
	r.owner.runWithEnv(0, "run")
	r.waitForRun("spiral-check.yml", r.requireOpenPull(1).Head.String())

	// Push a person's note as a barrier: Gitea processes pushes in order, so once this push starts a run, all of the council's
	// pushes have been processed.
	r.owner.runSpiral("note", "drafts/ferry.md", "Mention gulls.")
	r.owner.runWithEnv(0, "sync")
	r.waitForRun("spiral-run.yml", r.owner.readHead())
	r.waitForRun("spiral-check.yml", r.owner.readHead())
	for _, run := range r.listRuns() {
		if author := r.host.RunGit("log", "-1", "--format=%ae", run.Commit); run.Event == "push" && !strings.HasSuffix(author, "@owner.spiral") {
			r.t.Errorf("the push of a commit by %s started %s", author, run.Path)
		}
	}
	// The workflows for GitHub and GitLab identify the council's commits by this email domain.
	r.owner.assertContains(r.host.RunGit("log", "-1", "--format=%ae", "main^"), "@department.spiral")
	r.cloneRemote().runSpiral("verify")
}
