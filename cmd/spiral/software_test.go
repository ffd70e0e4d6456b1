package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestSoftwareScripts(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	// The local module cache is the GOPROXY for third-party modules.
	moduleCache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/software", Cmds: scriptCommands, RequireUniqueNames: true, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, isolatedEnv(env.WorkDir)...)
		sandbox := shell{t, env.WorkDir, env.WorkDir}
		sandbox.setGitIdentity()
		sandbox.writeFile("home/.config/go/env", "GOSUMDB=off\nGOFLAGS=-modcacherw\nGOPROXY=file://"+strings.TrimSpace(string(moduleCache))+"/cache/download\n")
		return nil
	}})
}

func (s shell) commitCode(subject string) {
	if _, err := os.Stat(s.resolvePath(".git")); err != nil {
		s.runGit("init", "-q", "-b", "main")
	}
	s.runGit("add", "-A")
	s.runGit("commit", "-q", "-m", subject)
}

const passingReviewReply = `[[reply]]
role = "critic"
summary = "It holds."
verdict = "pass"
evidence = ["verify"]
confidence = 0.9
unknowns = []
`

// initCodeAndProject creates a code repository whose `make test` runs testCommand, and a project with a scripted council for it.
func (s shell) initCodeAndProject(testCommand string) (code, work shell) {
	s.setGitIdentity()
	s.writeFile("shop/Makefile", "test:\n\t"+testCommand+"\n")
	s.writeFile("shop/README.md", "The shop.\n")
	s.cd("shop").commitCode("Open the shop")
	return s.cd("shop"), s.initSoftwareProject("shop")
}

func (s shell) initSoftwareProject(repo string) shell {
	work := s.initProject("work", "--template", "software", "--repo", repo, "--model", "scripted")
	work.writeFile("departments/implement/replies.toml", `[[reply]]
when = ["Deal with this now, on notes/{subject}.md:1: Be brief."]
summary = "A brief note."
files = [{path = "notes/{subject}.md", text = "Brief.\n"}]

[[reply]]
summary = "A note for @everyone, which fixes #1."
files = [{path = "notes/{subject}.md", text = "{subject}\n"}]
`)
	work.writeFile("departments/review/replies.toml", passingReviewReply)
	work.writeFile("departments/supervise/replies.toml", "[[reply]]\nsummary = 'A machine died.'\nverdict = 'pass'\n")
	work.replaceInFile("spiral.toml", "from = 0.2", "from = 0.59")
	work.runSpiral("commit")
	return work
}

func (s shell) countCommitSubjects(pattern string) int {
	return len(regexp.MustCompile("(?m)"+pattern).FindAllString(s.runGit("log", "--format=%s", "refs/spiral/main"), -1))
}

func TestPromotionOpensTheForksItemsOnMain(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	code, work := newShell(t).initCodeAndProject("true")
	work.runSpiral("fork", "trial")
	work.runSpiral("--timeline", "trial", "work", "add", "Write a note")
	work.runSpiral("--timeline", "trial", "work", "comment", "write-a-note", "Keep it short.")
	work.runSpiral("--timeline", "trial", "run")
	work.runSpiral("promote", "trial")
	if output := work.runSpiral("log", "items/write-a-note"); !strings.Contains(output, "Keep it short.") {
		t.Errorf("main lacks the fork's item or its comment:\n%s", output)
	}
	work.requireExit(4, "spiral", "run")
	code.requireEqual("the note", code.runGit("show", "spiral/write-a-note:notes/write-a-note.md"), "write-a-note")
}
