package workflow

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"spiral/events"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/forge/gitlab"
)

var testOptions = forge.CIOptions{Genesis: events.Hash{0xab}, Runner: true, KeyVariables: []string{"MODEL_KEY", "MODEL_KEY"}}

// stubBinary prints its arguments and checks that the clone is in the state that the real program requires.
const stubBinary = `#!/bin/sh
set -e
test "$1" != --version || exit 0
echo "spiral $*"
test "$(git symbolic-ref HEAD) $(git rev-parse --is-shallow-repository)" = "refs/heads/main false"
test ! -e from-the-pull-request
case $1 in
hooks) for last; do :; done; git cat-file -e "$last"; exit "${CHECK_EXIT:-0}" ;;
run)
	test "$(printenv "$TOKEN_VARIABLE")" = "$SPIRAL_FORGE_TOKEN"
	if grep -rq "$SPIRAL_FORGE_TOKEN" .git; then exit 9; fi
	git push --quiet origin HEAD:refs/heads/pushed 2>/dev/null
	echo "with $SPIRAL_KEYS $MODEL_KEY api=$SPIRAL_FORGE_API"
	exit "${RUN_EXIT:-0}" ;;
esac
`

// variables holds environment variables, or the values of a forge's expressions.
type variables = map[string]string

// forgeFixture is a forge with the branches main and approved, a pull request, and a download URL for stubBinary.
type forgeFixture struct {
	*forgetest.Host
	t                                       *testing.T
	dir, serverURL, firstCommit, mainCommit string
	pull                                    *forge.PullRequest
	settings                                variables
	// options pins firstCommit as the genesis commit.
	options forge.CIOptions
}

func newForgeFixture(t *testing.T, driver *forge.Driver) *forgeFixture {
	for _, program := range []string{"bash", "curl", "sha256sum"} {
		forgetest.RequireExecutable(t, program)
	}
	s := &forgeFixture{Host: forgetest.StartHost(t, driver), t: t, dir: t.TempDir()}
	s.serverURL, _, _ = strings.Cut(s.Address.API, "/api/")
	downloadServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(stubBinary)) }))
	t.Cleanup(downloadServer.Close)
	s.settings = variables{
		"SPIRAL_URL": downloadServer.URL, "SPIRAL_SHA256": fmt.Sprintf("%x", sha256.Sum256([]byte(stubBinary))),
		"SPIRAL_KEYS": "the keys", "MODEL_KEY": "key", "SPIRAL_FORGE_TOKEN": s.Token,
	}
	writeFiles(t, s.dir, generateWorkflows(t, driver, testOptions))
	out, status := runShell(t, s.dir, variables{"REMOTE": s.GitURL}, `set -e
		git init -q -b main; git config user.name alice; git config user.email alice@example.com
		git add -A; git commit -qm first; git branch approved; git commit -qm second --allow-empty
		git checkout -qb review/1 approved; echo text >from-the-pull-request; git add -A; git commit -qm review
		git push -q "$REMOTE" main; git push -q "$REMOTE" approved review/1`)
	if status != 0 {
		t.Fatal(out)
	}
	s.firstCommit, s.mainCommit = s.RunGit("rev-parse", "approved"), s.RunGit("rev-parse", "main")
	s.options = testOptions
	s.options.Genesis = forge.ParseHash(s.firstCommit)
	client, err := s.Address.Connect(s.Token)
	if err == nil {
		s.pull, err = client.CreatePull(t.Context(), "review/1", "approved", "Review", "")
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// buildPushContext returns the variables that GitHub and GitLab provide to a job for a push to main.
func (s *forgeFixture) buildPushContext(previousCommit string) variables {
	return variables{"github.event.before": previousCommit, "github.sha": s.mainCommit, "CI_COMMIT_BEFORE_SHA": previousCommit, "CI_COMMIT_SHA": s.mainCommit}
}

func (s *forgeFixture) buildPullRequestContext(base string) variables {
	const prefix = "github.event.pull_request."
	head := s.pull.Head.String()
	return variables{
		prefix + "number": "1", prefix + "base.ref": base, prefix + "base.sha": s.firstCommit, prefix + "head.sha": head, "github.sha": s.mainCommit,
		"github.event.workflow_run": "1", "github.event.workflow_run.head_sha": head,
		"CI_MERGE_REQUEST_IID": "1", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": base, "CI_MERGE_REQUEST_DIFF_BASE_SHA": s.firstCommit, "CI_COMMIT_SHA": head,
	}
}

var expressionPattern = regexp.MustCompile(`\$\{\{ (.*?) \}\}`)

// runJob runs the named job's shell script as its forge would. Later values override the fixture's settings.
func (s *forgeFixture) runJob(name string, values ...variables) (string, int) {
	allVariables := variables{
		"github.server_url": s.serverURL + "/", "github.repository": s.Address.Repository, "github.api_url": s.Address.API, "github.token": s.Token,
		"CI_SERVER_URL": s.serverURL, "CI_PROJECT_URL": s.serverURL + "/" + s.Address.Repository, "CI_API_V4_URL": s.Address.API, "CI_JOB_TOKEN": s.Token,
	}
	for _, overrides := range append([]variables{s.settings}, values...) {
		maps.Copy(allVariables, overrides)
	}
	job := parseJobs(s.t, s.Address.Driver, s.options)[name]
	if s.Address.Driver == gitlab.Driver {
		return runShell(s.t, s.t.TempDir(), allVariables, job.Script[0])
	}
	return job.Steps[0].run(s.t, allVariables)
}

type step struct {
	Env variables
	Run string
}

// run runs the step's script. context holds the values of expressions, and the variables that stubBinary reads.
func (s step) run(t *testing.T, context variables) (string, int) {
	env := variables{"CHECK_EXIT": context["CHECK_EXIT"], "RUN_EXIT": context["RUN_EXIT"], "TOKEN_VARIABLE": context["TOKEN_VARIABLE"]}
	for name, value := range s.Env {
		env[name] = expressionPattern.ReplaceAllStringFunc(value, func(match string) string {
			return evaluateExpression(t, strings.NewReplacer("vars.", "", "secrets.", "").Replace(expressionPattern.FindStringSubmatch(match)[1]), context)
		})
	}
	return runShell(t, t.TempDir(), env, s.Run)
}

type job struct {
	If     string
	Script []string
	Steps  []step
}

func parseJobs(t *testing.T, driver *forge.Driver, options forge.CIOptions) map[string]job {
	jobByName := map[string]job{}
	for _, file := range generateWorkflows(t, driver, options) {
		var workflowFile struct {
			Jobs  map[string]job
			Check job `yaml:"spiral-check"`
			Run   job `yaml:"spiral-run"`
		}
		if err := yaml.Unmarshal([]byte(file.Text), &workflowFile); err != nil {
			t.Fatalf("%s: %v", file.Path, err)
		}
		if maps.Copy(jobByName, workflowFile.Jobs); driver == gitlab.Driver {
			jobByName["spiral-check"], jobByName["spiral-run"] = workflowFile.Check, workflowFile.Run
		}
	}
	return jobByName
}

func runShell(t *testing.T, dir string, env variables, script string) (string, int) {
	command := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	out, err := command.CombinedOutput()
	if _, isExitError := errors.AsType[*exec.ExitError](err); err != nil && !isExitError {
		t.Fatal(err)
	}
	return string(out), command.ProcessState.ExitCode()
}

func generateWorkflows(t *testing.T, driver *forge.Driver, options forge.CIOptions) []events.File {
	files, err := GenerateFiles(driver, options)
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func writeFiles(t *testing.T, dir string, files []events.File) {
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(file.Text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}
