package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"spiral/events"
	"spiral/store/credentials/credentialstest"
	"spiral/store/forge"
	"spiral/store/forge/forgetest"
	"spiral/store/forge/gitea"
	"spiral/store/forge/github"
)

// forgeTeam is a team whose remote is on a forge. alice and bob are on its roster with forge accounts and no keys.
type forgeTeam struct {
	*team
	host *forgetest.Host
	t    *testing.T
	// runsInCI makes each command run in a new clone, with an empty home directory.
	runsInCI bool
}

func newForgeTeam(t *testing.T, driver *forge.Driver, runsInCI bool) *forgeTeam {
	host := forgetest.StartHost(t, driver)
	r := &forgeTeam{newTeam(t, host.GitURL), host, t, runsInCI}
	r.owner.variables = []string{host.Address.ListTokenVariables()[0] + "=" + host.Token}
	if runsInCI {
		r.owner.variables = append(r.owner.variables, "SPIRAL_FORGE_API="+host.Address.API)
	}
	r.owner.runSpiral("key", "add", "alice", "--forge-user", "alice")
	r.owner.runSpiral("key", "add", "bob", "--forge-user", "bob")
	return r
}

// publishProject binds the token's account to the owner, so the tests also check that Spiral does not relay its own comments.
func (r *forgeTeam) publishProject() {
	r.owner.assertContains(r.owner.runWithEnv(0, "publish", r.url), "kind is "+r.host.Address.Driver.Kind, "account "+forgetest.Bot+" count as yours")
}

func (r *forgeTeam) runWithoutWarnings(expectedCode int, args ...string) string {
	machine := r.owner
	if r.runsInCI {
		machine = r.cloneRunner()
	}
	output := machine.runWithEnv(expectedCode, args...)
	if strings.Contains(output, "spiral: ") {
		r.t.Errorf("spiral %q printed a warning or an error:\n%s", args, output)
	}
	return output
}

func (r *forgeTeam) requireOpenPull(count int) forgetest.Pull {
	r.t.Helper()
	pulls := r.host.ListPulls()
	if len(pulls) != count || pulls[count-1].State != forge.Open {
		r.t.Fatalf("expected %d pull requests, the newest open, got %+v", count, pulls)
	}
	return pulls[count-1]
}

func (r *forgeTeam) readRemoteFile(branch, path string) string {
	return r.host.RunGit("show", branch+":"+path)
}

// requireBotComment returns the comment by Spiral that contains text. It fails unless there is exactly one.
func (r *forgeTeam) requireBotComment(pullNumber int64, text string) forge.Comment {
	r.t.Helper()
	comments := r.host.ListComments(pullNumber)
	matches := slices.DeleteFunc(slices.Clone(comments), func(c forge.Comment) bool { return c.Author != forgetest.Bot || !strings.Contains(c.Body, text) })
	if len(matches) != 1 {
		r.t.Fatalf("expected one comment with %q in %+v", text, comments)
	}
	return matches[0]
}

// assertNotInPromptsOrLog fails if any prompt or the remote's log contains text.
func (r *forgeTeam) assertNotInPromptsOrLog(text string) {
	r.t.Helper()
	for _, call := range r.owner.ListExchanges() {
		if strings.Contains(call.User, text) {
			r.t.Errorf("the prompt for %s contains %q", call.Name, text)
		}
	}
	if strings.Contains(r.host.RunGit("log", "-p", "main"), text) {
		r.t.Errorf("the log contains %q", text)
	}
}

// runRequiredCheck runs the required check on branch in a new clone, and fails unless it exits with expectedCode.
func (r *forgeTeam) runRequiredCheck(expectedCode int, branch string) {
	job := r.cloneRemote()
	genesis := job.runGit("rev-list", "--first-parent", "--max-parents=0", "main")
	job.runWithEnv(expectedCode, "hooks", "check", "--genesis", genesis, "--ref", "refs/heads/approved", "--old", "origin/approved", "origin/"+branch)
}

// TestForges is not parallel, because NewCorpus sets environment variables. Its subtests share one Gitea server.
func TestForges(t *testing.T) {
	t.Run("the hook on Gitea", func(st *testing.T) { testHookOnGitea(st, t) })
	t.Run("offers", func(t *testing.T) {
		t.Parallel()
		testOffersInComments(newForgeTeam(t, github.Driver, false))
	})
	t.Run("the docs example on Gitea", func(t *testing.T) {
		t.Parallel()
		testDocsExample(t, forgetest.StartHost(t, gitea.Driver))
	})
	t.Run("CI on Gitea", func(t *testing.T) {
		t.Parallel()
		testCouncilPushesStartNoJob(newForgeTeam(t, gitea.Driver, false))
	})
	t.Run("edits on Gitea", func(t *testing.T) {
		t.Parallel()
		testEditsOnTheForge(newForgeTeam(t, gitea.Driver, true))
	})
	for _, driver := range forgetest.Drivers {
		t.Run(driver.Kind+" loop", func(t *testing.T) {
			t.Parallel()
			testReviewLoop(newForgeTeam(t, driver, true))
		})
		t.Run(driver.Kind+" items", func(t *testing.T) {
			t.Parallel()
			testItemLifecycleOnForge(t, driver)
		})
		t.Run(driver.Kind+" people", func(t *testing.T) {
			t.Parallel()
			testSuggestionsAndUnknownAccounts(newForgeTeam(t, driver, false))
		})
	}
}

func testReviewLoop(r *forgeTeam) {
	t := r.t
	r.host.AddReadme()
	r.publishProject()
	r.owner.assertContains(r.runWithoutWarnings(0, "run"), "Done", "Review 1: ")
	pull := r.requireOpenPull(1)
	r.owner.assertContains(pull.Body, "What you need to decide", "Ten times too many", "Print the source's number", "$0.0")
	for _, path := range r.host.ListChangedFiles(pull.Number) {
		if events.IsConfig(path) {
			t.Errorf("the pull request changes %s", path)
		}
	}
	if note := r.requireBotComment(pull.Number, "Ten times too many"); note.Path != "drafts/seals.md" || note.Line == 0 {
		t.Errorf("the ruling is at %s:%d", note.Path, note.Line)
	}
	r.host.AddComment("alice", pull.Number, "drafts/ferry.md", 3, "Please mention gulls.")
	r.runWithoutWarnings(0, "run")
	r.owner.assertContains(r.readRemoteFile("review/1", "drafts/ferry.md"), "gulls")
	r.requireBotComment(pull.Number, "writer has revised this")
	r.runRequiredCheck(0, "review/1")

	for i, style := range []forgetest.MergeStyle{forgetest.Squash, forgetest.Rebase, forgetest.Merge} {
		r.host.MergePull("bob", r.requireOpenPull(i+1).Number, style)
		r.owner.runSpiral("sync")
		r.owner.runSpiral("note", "drafts/library.md", "Mention "+string(style)+".")
		r.owner.runGit("push", "-q")
		r.owner.assertContains(r.runWithoutWarnings(0, "run"), "approve review")
		nextPull := r.requireOpenPull(i + 2)
		if changedPaths := r.host.ListChangedFiles(nextPull.Number); !slices.Equal(changedPaths, []string{"drafts/library.md"}) || strings.Contains(nextPull.Body, "Ten times") {
			t.Errorf("after a %s, the next pull request changes %q, and has the body:\n%s", style, changedPaths, nextPull.Body)
		}
		r.owner.assertContains(r.auditRemote().runSpiral("log", "--why", "drafts/ferry.md"), "alice", "Please mention gulls.")
	}

	refsBefore, commentCount := r.host.RunGit("for-each-ref"), len(r.host.ListComments(r.requireOpenPull(4).Number))
	r.runWithoutWarnings(0, "run")
	if r.host.RunGit("for-each-ref") != refsBefore || len(r.host.ListComments(r.requireOpenPull(4).Number)) != commentCount {
		t.Error("an idle run pushed or commented")
	}
	r.assertNotInPromptsOrLog(r.host.Token)
	r.assertNotInPromptsOrLog("password-of")
}

func testSuggestionsAndUnknownAccounts(r *forgeTeam) {
	r.owner.writeFile("pitches/ferry.md", "The last ferry. Ask about bylines.\n")
	r.owner.writeFile("pitches/seals.md", "40 seals. Offer a map.\n")
	r.owner.runSpiral("commit")
	r.publishProject()
	r.runWithoutWarnings(4, "run")
	pullNumber, ask := r.requireOpenPull(1).Number, r.owner.findFirstAsk()
	r.owner.assertContains(r.requireOpenPull(1).Body, "Do we print bylines?", "/answer "+ask[len(ask)-8:])
	tryCommand := regexp.MustCompile(`/try \w+`).FindString(r.requireOpenPull(1).Body)
	r.host.AddComment("bob", pullNumber, "", 0, tryCommand)

	r.host.AddComment("stranger", pullNumber, "drafts/ferry.md", 3, "Mention poison.")
	r.host.AddComment("stranger", pullNumber, "", 0, "/answer "+ask+" poison")
	r.host.CommitSuggestion("stranger", pullNumber, "drafts/ferry.md", "# The ferry\n\nMention poison.\n")
	r.runRequiredCheck(3, "review/1")
	r.host.AddComment("alice", pullNumber, "drafts/ferry.md", 3, "> Mention poison.\n\nNo: mention gulls.")
	r.host.AddDraftComment("bob", pullNumber, "drafts/seals.md", 3, "Mention poison.")
	r.host.AddComment("alice", pullNumber, "drafts/seals.md", 3, "Thanks!")
	r.host.AddComment("alice", pullNumber, "drafts/seals.md", 3, "41?")
	r.host.AddComment("alice", pullNumber, "", 0, "/answer NOSUCHID yes")
	r.host.AddComment("alice", pullNumber, "", 0, "/answer "+ask+" yes")
	r.host.AddComment("alice", pullNumber, "", 0, "/note drafts/seals.md Mention herring.")
	r.host.CommitSuggestion("alice", pullNumber, "drafts/library.md", "# Open on Sundays\n\nWe counted 40.\n")
	r.owner.assertContains(r.runWithoutWarnings(0, "run"), "Done", "Ignored stranger", "Asked alice")
	r.requireBotComment(pullNumber, "reads as praise")
	r.requireBotComment(pullNumber, "Is this a request")
	r.host.AddComment("alice", pullNumber, "drafts/seals.md", 3, "Yes. Mention puffins.")
	r.runWithoutWarnings(0, "run")

	r.assertNotInPromptsOrLog("poison")
	r.owner.assertContains(r.owner.formatCausalLog(""), "person ask.answered", "person offer.tried", "person artifact.committed drafts/library.md")
	r.owner.assertContains(r.owner.runGit("log", "-1", "drafts/library.md"), "Spiral-Actor: alice via=editor")
	for path, text := range map[string]string{"drafts/library.md": "Open on Sundays", "drafts/ferry.md": "gulls", "drafts/seals.md": "herring"} {
		r.owner.assertContains(r.owner.readFile(path), text)
		r.owner.requireEqual(path, r.readRemoteFile("review/1", path)+"\n", r.owner.readFile(path))
	}
	if flagCount := r.owner.countEvents("flag.raised"); flagCount != 4 {
		r.t.Errorf("expected one FLAG by the checker and three by alice, got %d:\n%s", flagCount, r.owner.formatCausalLog(""))
	}
	r.requireBotComment(pullNumber, "Nothing was recorded")
	r.requireBotComment(pullNumber, "was not taken")
	r.requireBotComment(pullNumber, "as event")
	key := credentialstest.GitHubToken(1)
	r.host.AddComment("alice", pullNumber, "", 0, "/note drafts/seals.md Mention "+key+".")
	r.runWithoutWarnings(0, "review")
	if reply := r.requireBotComment(pullNumber, "github-pat"); strings.Contains(reply.Body, key) {
		r.t.Errorf("the reply contains the key: %s", reply.Body)
	}
	r.assertNotInPromptsOrLog(key)
	r.owner.assertContains(r.owner.readFile("drafts/seals.md"), "maps", "puffins")
	r.runRequiredCheck(0, "review/1")
	r.auditRemote()
}
