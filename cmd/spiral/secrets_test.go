//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/gateway"
	"spiral/store/credentials"
	"spiral/store/credentials/credentialstest"
	"spiral/store/keys"
)

var (
	leakedKey         = credentialstest.AnthropicKey(1)
	leakedFingerprint = string(credentials.NewFingerprint(leakedKey))
	// leakedKeySubstring is a part of leakedKey after its public prefix.
	leakedKeySubstring = leakedKey[13:33]
)

// requireText fails unless output contains each of expected, and does not contain leakedKeySubstring.
func (s shell) requireText(output string, expected ...string) {
	for _, text := range expected {
		if !strings.Contains(output, text) {
			s.Fatalf("expected %q in:\n%s", text, output)
		}
	}
	if strings.Contains(output, leakedKeySubstring) {
		s.Fatalf("the output contains the key:\n%s", output)
	}
}

// requireRefusal runs spiral with args, and fails unless it exits with code 3 and prints each of expected.
func (s shell) requireRefusal(args []string, expected ...string) {
	stdout, stderr := s.requireExit(3, "spiral", args...)
	s.requireText(stdout+stderr, expected...)
}

// requireInNoObject fails if any git object, reachable or not, contains one of texts. The search ignores case.
func (s shell) requireInNoObject(texts ...string) {
	objects := strings.ToLower(s.runGit("cat-file", "--batch-all-objects", "--batch"))
	for _, text := range texts {
		if index := strings.Index(objects, strings.ToLower(text)); index >= 0 {
			s.Fatalf("an object in %s contains %q:\n%s", s.dir, text, objects[max(index-300, 0):index])
		}
	}
}

// recordUnchecked allows leakedKey while record runs, to simulate a release that could not detect the key.
func (s shell) recordUnchecked(record func()) {
	s.runSpiral("secrets", "allow", leakedFingerprint)
	record()
	s.runGit("rm", "-q", keys.AllowlistFile)
	s.runSpiral("commit")
}

func TestInitRefusesACredential(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeFile("brief.md", "A ferry.\n\nOur key is "+leakedKey+".\n")
	s.writeFile("script.fountain", "INT. CABIN - NIGHT\n\nAnn waits.\n\nEXT. DECK - NIGHT\n\nShe types "+leakedKey+", slowly.\n")
	s.requireNoError(os.CopyFS(s.resolvePath("council"), os.DirFS(newsroomPath)))
	s.writeFile("council/departments/writer/notes.md", "Call it with\n"+leakedKey+"\n")
	for source, flags := range map[string][]string{
		"brief.md holds a credential of type anthropic-api-key on line 3":                    {"--brief", "brief.md", "--script", ferryPath},
		"script.fountain holds a credential of type anthropic-api-key on line 7":             {"--script", "script.fountain"},
		"departments/writer/notes.md holds a credential of type anthropic-api-key on line 2": {"--template", "council"},
	} {
		s.requireText(s.requireRejected(3, append([]string{"init", "film"}, flags...)...), source, "--allow-match "+leakedFingerprint)
	}
	s.requireText(s.requireRejected(2, "init", "film", "--script", ferryPath, "--allow-match", leakedKey), "16 hexadecimal digits")

	film := s.initProject("film", "--script", "script.fountain", "--allow-match", leakedFingerprint)
	film.runSpiral("run", "--take-guesses")
	film.runSpiral("secrets", "scan")
	film.runSpiral("verify")
}

func TestEveryUserCommandRefusesACredential(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.setGitIdentity()
	film := s.initFilm()
	film.requireExit(4, "spiral", "run")
	headBefore, text := film.readHead(), "First line.\nUse "+leakedKey+"."
	scene := strings.Fields(film.runGit("grep", "-l", "^INT", "script"))[0]
	film.requireRefusal([]string{"note", splitLines(film.runGit("ls-files", "look"))[0], text}, "flag.raised", "on line 2", leakedFingerprint)
	ask := decodeLines[struct{ ID string }](film, film.runSpiral("calls", "--json"))[0].ID
	film.requireRefusal([]string{"answer", ask, text}, "the answer holds", "on line 2")
	s.writeFile("draft.fountain", "INT. CABIN - NIGHT\n\n"+text+"\n")
	film.requireRefusal([]string{"import", "../draft.fountain"}, "../draft.fountain", "on line 4")

	originalText := film.readFile(scene)
	film.writeFile(scene, originalText+"\nShe waits.\n")
	film.requireRefusal([]string{"commit", "-m", text}, "artifact.committed")
	film.writeFile(scene, leakedKey+"\n"+originalText)
	film.requireRefusal([]string{"commit"}, scene, "on line 1")
	film.requireRefusal([]string{"secrets", "scan", scene}, "on line 1", leakedFingerprint)
	film.requireInNoObject(leakedKeySubstring)

	film.runGit("commit", "-qam", "Edit the scene")
	film.requireRefusal([]string{"commit"}, scene, "on line 1")
	film.requireEqual("the log's head", film.readHead(), headBefore)
	film.runSpiral("secrets", "allow", leakedFingerprint)
	film.runSpiral("commit")
	film.requireText(film.readFile(keys.AllowlistFile), leakedFingerprint)
	film.requireCleanCheckout()
	film.writeFile(scene, credentialstest.GitHubToken(1)+"\n"+originalText)
	film.requireRefusal([]string{"commit"}, "github-pat")
}

func TestBoardRefusesACredential(t *testing.T) {
	t.Parallel()
	board := newShell(t).runNewsroom().startBoard(t)
	board.requireRefused("anthropic-api-key", "answer", "event", board.findFirstAsk(), "text", "Use "+leakedKey)
	board.requireInNoObject(leakedKeySubstring)
}

func TestCredentialInOlderEventsIsNotPushedExportedOrSentToAModel(t *testing.T) {
	t.Parallel()
	server := newShell(t)
	server.runGit("init", "-q", "--bare", "-b", "main", "paper.git")
	team := newTeam(t, server.resolvePath("paper.git"))
	owner := team.owner
	owner.recordUnchecked(func() {
		owner.writeFile("pitches/ferry.md", "The ferry.\nIts key is "+leakedKey+".\n")
		owner.runSpiral("commit")
	})
	owner.runSpiral("run", "--take-guesses")
	var prompts strings.Builder
	for _, servedCall := range owner.ListExchanges() {
		prompts.WriteString(servedCall.System + servedCall.User)
	}
	owner.requireText(prompts.String(), "Its key is (withheld: anthropic-api-key).")

	owner.requireRefusal([]string{"publish", team.url}, "nothing was pushed", "pitches/ferry.md in commit", "on line 2", "spiral reinit")
	owner.requireRefusal([]string{"sync"}, "nothing was pushed")
	owner.requireRefusal([]string{"secrets", "scan"}, "pitches/ferry.md in commit", leakedFingerprint)
	owner.requireRefusal([]string{"board", "--export", "../site"}, "nothing was exported")
	owner.requireRefusal([]string{"export", "trajectory"}, "nothing was exported")
	owner.runSpiral("reinit", "--yes")
	server.cd("paper.git").requireInNoObject(leakedKeySubstring)
	team.auditRemote()
}

func TestHookSpoolsNoCommitWithACredential(t *testing.T) {
	t.Parallel()
	requireProgram(t, "ssh-keygen")
	team := newTeamWithHook(t)
	owner, server := team.owner, team.owner.cd(team.url)
	keyFiles, err := filepath.Glob(filepath.Join(owner.root, "home", "spiral", "keys", "ann-lee-*"))
	owner.requireNoError(err)
	for _, message := range []string{"Tested with " + leakedKey, "Tested"} {
		owner.runGit("-c", "gpg.format=ssh", "-c", "user.signingKey="+keyFiles[0], "commit", "-q", "-S", "--allow-empty", "-m", message)
		owner.requireExit(1, "git", "push", "-q", "--no-verify")
		owner.runGit("reset", "-q", "--hard", "origin/main")
		if isSpooled := server.runGit("for-each-ref", gateway.DeniedRef) != ""; isSpooled == strings.Contains(message, leakedKey) {
			t.Errorf("after the message %.12q, spooled is %v", message, isSpooled)
		}
	}
}

func TestCredentialsInCodeAreRedactedInPrompts(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeFile("shop/client.py", "KEY = \""+leakedKey+"\"\n")
	s.writeFile("shop/.env", "DATABASE_PASSWORD=correct-horse-battery\n")
	_, work := s.initCodeAndProject("true")
	const repliesPath = "departments/implement/replies.toml"
	work.writeFile(repliesPath, "[[reply]]\nturn = 1\ncalls = [{tool = 'repo_read', path = 'client.py'}, {tool = 'repo_read', path = '.env'}]\n\n"+work.readFile(repliesPath))
	work.runSpiral("commit")
	work.requireRefusal([]string{"work", "add", "Rotate", "--body", "Use " + leakedKey}, "item.opened")
	work.runSpiral("work", "add", "Describe the client", "--path", "client.py", "--path", ".env")
	work.requireExit(4, "spiral", "run")
	work.requireInNoObject(leakedKeySubstring, "correct-horse-battery")
	work.requireText(work.runGit("cat-file", "--batch-all-objects", "--batch"), `KEY = "(withheld: anthropic-api-key)"`, "(withheld: credential-file)")
}

func TestAbsorbDiscardReportsTheRemovedCredential(t *testing.T) {
	t.Parallel()
	team := newTeamWithoutHook(t)
	plainClone := team.cloneRemote()
	plainClone.setGitIdentity()
	plainClone.writeFile("pitches/ferry.md", leakedKey+"\n")
	plainClone.runGit("commit", "-qam", "Add a key")
	plainClone.runGit("push", "-q")
	team.owner.requireRefusal([]string{"absorb"}, "pitches/ferry.md in commit", "spiral absorb --discard")
	team.owner.requireText(team.owner.runSpiral("absorb", "--discard"), "Removed 1 foreign commit", "Rotate each")
}
