package workflow

import (
	"encoding/base64"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/fault"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/forge/gitea"
	"spiral/store/forge/github"
	"spiral/store/forge/gitlab"
)

func TestActionlintAcceptsTheWorkflows(t *testing.T) {
	actionlint := forgetest.RequireExecutable(t, "actionlint")
	for _, driver := range []*forge.Driver{github.Driver, gitea.Driver} {
		for _, file := range generateWorkflows(t, driver, testOptions) {
			command := exec.CommandContext(t.Context(), actionlint, "-")
			command.Stdin = strings.NewReader(file.Text)
			if out, err := command.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", file.Path, err, out)
			}
		}
	}
}

func TestJobScripts(t *testing.T) {
	for _, driver := range forgetest.Drivers {
		t.Run(driver.Kind, func(t *testing.T) {
			t.Parallel()
			s := newForgeFixture(t, driver)
			checkCommand := "spiral hooks check --genesis " + s.firstCommit + " --ref refs/heads/"
			s.settings["TOKEN_VARIABLE"] = s.Address.ListTokenVariables()[0]
			requireJobResult := func(job, expectedSuffix string, expectedStatus int, values ...variables) {
				t.Helper()
				out, status := s.runJob(job, values...)
				if status != expectedStatus || !strings.HasSuffix(out, expectedSuffix+"\n") || strings.Contains(out, s.Token) {
					t.Errorf("%s exited with %d and printed\n%s\nexpected status %d and the suffix\n%s", job, status, out, expectedStatus, expectedSuffix)
				}
			}
			push, head := s.buildPushContext(s.firstCommit), s.pull.Head.String()
			requireJobResult("spiral-check", checkCommand+"main --allow-foreign --old "+s.firstCommit+" "+s.mainCommit, 0, push)
			requireJobResult("spiral-check", checkCommand+"main --allow-foreign "+s.mainCommit, 0, s.buildPushContext(strings.Repeat("0", 40)))
			requireJobResult("spiral-check", "a branch was rewritten.", 1, s.buildPushContext(strings.Repeat("1", 40)))
			requireJobResult("spiral-check", s.mainCommit, 3, push, variables{"CHECK_EXIT": "3"})
			requireJobResult("spiral-check", "can be downloaded", 1, push, variables{"SPIRAL_URL": ""})
			requireJobResult("spiral-check", "file at SPIRAL_URL", 1, push, variables{"SPIRAL_SHA256": ""})
			requireJobResult("spiral-check", "Correct one of them.", 1, push, variables{"SPIRAL_SHA256": strings.Repeat("0", 64)})
			// Merge the pull request and delete its branch, so that its head is reachable only through the pull request ref, as
			// for a fork.
			s.MergePull("alice", 1, forgetest.Squash)
			if driver.CI.BlocksPullRequestTarget {
				requireJobResult("spiral-check", checkCommand+"approved --allow-foreign --old origin/approved "+head, 0, s.buildPullRequestContext("approved"))
			} else {
				requireJobResult("spiral-check", checkCommand+"approved --allow-foreign --old "+s.firstCommit+" "+head, 0, s.buildPullRequestContext("approved"))
				requireJobResult("spiral-check", checkCommand+`"$(false)" --allow-foreign --old `+s.firstCommit+" "+head, 0, s.buildPullRequestContext(`"$(false)"`))
			}

			runOutput := "spiral allow --yes\nspiral run --unattended\nwith the keys key api="
			if driver == gitlab.Driver {
				s.settings["SPIRAL_KEYS"] = base64.StdEncoding.EncodeToString([]byte("the keys"))
			}
			requireJobResult("spiral-run", runOutput+s.Address.API+"\nspiral sync", 0)
			if pushedCommit := s.RunGit("rev-parse", "pushed"); pushedCommit != s.mainCommit {
				t.Errorf("the runner pushed %s", pushedCommit)
			}
			requireJobResult("spiral-run", runOutput+s.Address.API+"\nspiral sync", 0, variables{"RUN_EXIT": "4"})
			requireJobResult("spiral-run", runOutput+s.Address.API+"\nspiral sync", 1, variables{"RUN_EXIT": "1"})
			retryOutput := strings.Replace(runOutput, "--unattended", "--unattended --retry-failed", 1) + s.Address.API + "\nspiral sync"
			requireJobResult("spiral-run", retryOutput, 0, variables{"github.event.inputs.retry": "true", "CI_PIPELINE_SOURCE": "web"})
			requireJobResult("spiral-run", "the keys of the departments", 1, variables{"SPIRAL_KEYS": ""})
			// Check the official API URL too. No request is sent: the script only passes the URL to stubBinary.
			if officialAddress := (forge.Address{Driver: driver, API: driver.OfficialAPI}); officialAddress.IsOfficial() {
				requireJobResult("spiral-run", runOutput+"\nspiral sync", 0, variables{"github.api_url": officialAddress.API, "CI_API_V4_URL": officialAddress.API, "TOKEN_VARIABLE": officialAddress.ListTokenVariables()[0]})
			}
			s.options = testOptions
			requireJobResult("spiral-run", "belongs to another project.", 3)
		})
	}
}

func TestNoExpressionReachesAShell(t *testing.T) {
	for _, driver := range []*forge.Driver{github.Driver, gitea.Driver} {
		for name, job := range parseJobs(t, driver, testOptions) {
			for _, step := range job.Steps {
				if step.Run == "" || strings.Contains(step.Run, "${{") {
					t.Errorf("%s's %s has a step that is not plain shell", driver.Kind, name)
				}
			}
		}
	}
}

func TestKeysAreUsedOnlyOnMain(t *testing.T) {
	var approvedBranchFiles []string
	for _, driver := range forgetest.Drivers {
		for _, file := range generateWorkflows(t, driver, testOptions) {
			if forgetest.Drivers.IsNeededOnApproved(file.Path) {
				approvedBranchFiles = append(approvedBranchFiles, file.Path)
			}
			if hasKeys := strings.Contains(file.Text, "SPIRAL_KEYS"); hasKeys == forgetest.Drivers.IsNeededOnApproved(file.Path) || hasKeys && strings.Contains(file.Text, "  pull_request") {
				t.Errorf("%s is on the wrong branch for its use of SPIRAL_KEYS", file.Path)
			}
		}
		if files := generateWorkflows(t, driver, forge.CIOptions{Genesis: testOptions.Genesis}); len(files) == 0 || slices.ContainsFunc(files, func(file events.File) bool { return strings.Contains(file.Text, "spiral-run") }) {
			t.Errorf("without a runner, %s has %v", driver.Kind, files)
		}
	}
	if !slices.Contains(approvedBranchFiles, ".gitea/workflows/spiral-check.yml") {
		t.Errorf("approved holds only %v", approvedBranchFiles)
	}
}

func TestInvalidOptionsAreRejected(t *testing.T) {
	requireRejected := func(driver *forge.Driver, options forge.CIOptions) {
		files, err := GenerateFiles(driver, options)
		if hint := fault.FindRemedy(err).Hint; files != nil || hint == "" {
			t.Errorf("%s with %v returned %v", driver.Kind, options, err)
		}
	}
	requireRejected(&forge.Driver{Kind: "bitbucket"}, testOptions)
	requireRejected(github.Driver, forge.CIOptions{})
	for _, name := range []string{"", "A }}", "A\nB", "1A", "GITHUB_TOKEN", "SPIRAL_URL", "JOB_TOKEN", "PATH"} {
		requireRejected(github.Driver, forge.CIOptions{Genesis: testOptions.Genesis, Runner: true, KeyVariables: []string{name}})
	}
}
