package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"spiral/events"
	"spiral/gateway/gatewaytest"
	"spiral/gateway/rules"
	"spiral/hooks"
	"spiral/store/forge/forgetest"
	"spiral/store/forge/gitea"
)

// hookClient is a clone of the corpus's project, whose remote has the pre-receive hook.
type hookClient struct {
	shell
	*gatewaytest.Corpus
	t            *testing.T
	url, bareDir string
}

func newHookClient(t *testing.T, url, bareDir string) *hookClient {
	corpus := gatewaytest.NewCorpus(t)
	p := &hookClient{newShell(t).cd(corpus.Dir), corpus, t, url, bareDir}
	p.runGit("remote", "add", "origin", url)
	p.runGit("push", "-q", "origin", "refs/spiral/main:refs/heads/main")
	return p
}

func (p *hookClient) listServerBranches() string {
	return p.runGit("-c", "safe.directory=*", "--git-dir", p.bareDir, "for-each-ref", "refs/heads")
}

func (p *hookClient) assertViolation(entryPoint, output string, commit events.Hash, invalidCommit *gatewaytest.InvalidCommit) {
	p.t.Helper()
	if !strings.Contains(output, "(rule "+string(invalidCommit.Rule)+")") || !strings.Contains(output, commit.Short()) {
		p.t.Errorf("%s: expected commit %s and rule %s from %s, got:\n%s", invalidCommit.Name, commit.Short(), invalidCommit.Rule, entryPoint, output)
	}
}

func (p *hookClient) assertPushRefused(commit events.Hash, invalidCommit *gatewaytest.InvalidCommit) {
	_, output := p.requireExit(1, "git", "push", "origin", commit.String()+":refs/heads/main")
	p.assertViolation("the hook", output, commit, invalidCommit)
}

func TestHookAndCheckRefuseEveryInvalidCommit(t *testing.T) {
	server := newShell(t)
	server.runGit("init", "-q", "--bare", "hooked.git")
	server.runSpiral("hooks", "install", "hooked.git")
	p := newHookClient(t, server.resolvePath("hooked.git"), server.resolvePath("hooked.git"))
	branchesBefore, head := p.listServerBranches(), p.Gateway.State().Head()
	p.runGit("update-ref", "refs/heads/main", head.Commit.String())
	for _, invalidCommit := range p.InvalidCommits {
		commit := invalidCommit.WriteCommit(t, p.Gateway)
		validationErr := hooks.ValidateUpdate(t.Context(), p.Gateway.Repo, head.Genesis, hooks.Update{Ref: "refs/heads/main", Old: head.Commit, New: commit})
		p.assertViolation("the check", fmt.Sprint(validationErr), commit, &invalidCommit)
		if !invalidCommit.IsUnpushable {
			p.assertPushRefused(commit, &invalidCommit)
			continue
		}
		_, output := p.requireExit(3, "sh", "-c", fmt.Sprintf("echo %s %s refs/heads/main | spiral hooks pre-receive", head.Commit, commit))
		p.assertViolation("the hook", output, commit, &invalidCommit)
	}
	p.requireEqual("the server's branches", p.listServerBranches(), branchesBefore)

	// The server spools only the first five denials of each signer.
	p.runGit("fetch", "-q", "origin", "refs/spiral/denied")
	if denialCount := strings.Count(p.runGit("log", "-1", "--format=%B", "FETCH_HEAD"), `"rule"`); denialCount <= 5 || denialCount > 5*len(p.Gateway.State().Council().Roster) {
		t.Errorf("the server spooled %d denials, expected more than 5 and at most 5 for each signer", denialCount)
	}
	validCommit := p.ValidCommit.WriteCommit(t, p.Gateway)
	p.runSpiral("hooks", "check", "--genesis", head.Genesis.String(), "--old", head.Commit.String(), validCommit.String())
	p.requireExit(3, "spiral", "hooks", "check", "--genesis", head.Commit.String(), "--old", head.Commit.String(), validCommit.String())
	p.runGit("push", "-q", "origin", validCommit.String()+":refs/heads/main")
}

// testHookOnGitea pushes one invalid commit for each rule to Gitea. The server runs until the test parent ends.
func testHookOnGitea(t, parent *testing.T) {
	forgetest.RequireExecutable(t, "gitea")
	host := forgetest.StartHost(parent, gitea.Driver)
	// The executable must be in a directory that the server's user can read.
	dir, err := os.MkdirTemp("", "spiral-hook-")
	gatewaytest.Must(t, err)
	t.Cleanup(func() { gatewaytest.Must(t, os.RemoveAll(dir)) })
	executable, err := exec.LookPath("spiral")
	gatewaytest.Must(t, err)
	s := newShell(t)
	s.requireExit(0, "cp", executable, dir)
	s.requireExit(0, "chmod", "-R", "a+rx", dir)
	if output, _ := s.requireExit(0, filepath.Join(dir, "spiral"), "hooks", "install", host.BareDir); !strings.Contains(output, "pre-receive.d") {
		t.Errorf("the hook was not installed in pre-receive.d:\n%s", output)
	}

	p := newHookClient(t, host.GitURL, host.BareDir)
	branchesBefore := p.listServerBranches()
	var testedRules []rules.Name
	for _, invalidCommit := range p.InvalidCommits {
		if !invalidCommit.IsUnpushable && !slices.Contains(testedRules, invalidCommit.Rule) {
			testedRules = append(testedRules, invalidCommit.Rule)
			p.assertPushRefused(invalidCommit.WriteCommit(t, p.Gateway), &invalidCommit)
		}
	}
	p.requireEqual("the server's branches", p.listServerBranches(), branchesBefore)
	p.runGit("push", "-q", "origin", p.ValidCommit.WriteCommit(t, p.Gateway).String()+":refs/heads/main")
	host.RunGit("rev-parse", "--verify", "refs/spiral/denied")
}

// Git stores a push of over 100 objects as a pack, and each push in a separate quarantine directory.
func TestHookAcceptsOneOfTwoConcurrentLargePushes(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	people := []modelProject{team.owner, team.addBob()}
	for i, person := range people {
		for file := range 120 {
			person.writeFile(fmt.Sprintf("archive/%d/%d.md", i, file), fmt.Sprintln(i, file))
		}
		person.runSpiral("commit", "archive")
	}
	var pushGroup sync.WaitGroup
	var exitCodes [2]int
	for i, person := range people {
		pushGroup.Go(func() { exitCodes[i] = exitCode(person.newCommand("git", "push", "-q").Run()) })
	}
	if pushGroup.Wait(); exitCodes != [2]int{0, 1} && exitCodes != [2]int{1, 0} {
		t.Fatalf("the pushes exited with codes %v, expected exactly one to succeed", exitCodes)
	}
	people[slices.Index(exitCodes[:], 1)].runSpiral("sync")
	freshClone := team.auditRemote()
	if fileCount := len(splitLines(freshClone.runGit("ls-files", "archive"))); fileCount != 240 || strings.Contains(freshClone.runGit("log"), "tool.denied") {
		t.Errorf("the remote has %d of 240 files, or a denial for losing a race", fileCount)
	}
}
