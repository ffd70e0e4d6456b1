//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/store/keys"
)

// cloneReachable clones url through git's transport, which sends only the objects that are reachable from a branch.
func cloneReachable(t *testing.T, url string) shell {
	s := newShell(t)
	s.runGit("clone", "-q", "--no-local", "--branch", "main", url, "clone")
	return s.cd("clone")
}

func (s shell) readGenesis() string {
	return s.runGit("rev-list", "--max-parents=0", "--first-parent", "refs/spiral/main")
}

var eventIDPattern = regexp.MustCompile(`evt_\w+`)

func TestReinitKeepsAFilmAndRemovesItsSecrets(t *testing.T) {
	t.Parallel()
	const password = "Zanzibar-Lighthouse-77"
	film := newShell(t).initFilm()
	film.requireExit(4, "spiral", "run")
	scenes := strings.Fields(film.runGit("grep", "-l", "-e", "^INT", "-e", "^EXT", "script"))
	film.recordUnchecked(func() {
		film.writeFile(scenes[0], film.readFile(scenes[0])+"\nShe types "+leakedKey+" and then "+password+".\n")
		film.writeFile("contracts/ann.md", "Ann is paid 40,000.\n")
		film.runSpiral("commit", scenes[0], "contracts/ann.md", "-m", "Add the password "+password)
		film.runSpiral("run", "--take-guesses")
	})
	shots := splitLines(film.runGit("ls-files", "shots"))
	film.runSpiral("freeze", shots[0])
	film.runSpiral("note", shots[len(shots)-1], "a close-up on an 85mm")
	oldHead, callSheet, ledger := film.readHead(), film.runSpiral("calls", "--json"), film.runSpiral("ledger", "--by", "department", "--json")
	film.requireNoError(os.CopyFS(film.resolvePath("../control"), os.DirFS(film.dir)))

	reinitArgs := []string{"reinit", "--path", "contracts", "--text", password}
	film.requireRefusal(reinitArgs, "Rotate each secret", scenes[0], "contracts/ann.md", "--yes")
	_, stderr := film.requireExit(1, "spiral", "reinit", "--yes", "--text", password+"8")
	film.requireText(stderr, "text 1 to remove was not found")
	film.requireEqual("the log's head", film.readHead(), oldHead)
	film.runSpiral(append(reinitArgs, "--yes")...)

	film.requireCleanCheckout()
	film.runSpiral("verify")
	film.requireText(film.runGit("show", "-s", film.readGenesis()), oldHead)
	freshClone := cloneReachable(t, film.dir)
	freshClone.requireInNoObject(leakedKeySubstring, password, "Ann is paid")
	freshClone.runSpiral("verify")
	freshClone.runSpiral("dailies", "--all")
	freshClone.runSpiral("show", scenes[0])
	film.requireText(film.runSpiral("log", "--why", shots[0]), "camera", "(carried over)")
	film.requireEqual("the call sheet's ids", strings.Join(eventIDPattern.FindAllString(film.runSpiral("calls", "--json"), -1), " "), strings.Join(eventIDPattern.FindAllString(callSheet, -1), " "))
	film.requireEqual("the ledger", film.runSpiral("ledger", "--by", "department", "--json"), ledger)
	film.requireText(film.runSpiral("freeze", shots[0]), "already")

	// A run on the new log must handle the open note as a run on the old log does, and do nothing else.
	controlProject := film.cd("../control")
	for _, project := range []shell{film, controlProject} {
		project.runSpiral("run", "--take-guesses")
	}
	film.requireEqual("the tasks that woke", film.listWakes(film.readGenesis()), controlProject.listWakes(oldHead))
	film.requireText(film.readFile(shots[len(shots)-1]), "85mm")
	film.requireEqual("the shot", film.readFile(shots[len(shots)-1]), controlProject.readFile(shots[len(shots)-1]))

	// A log that reinit created can be replaced again.
	film.runSpiral("reinit", "--yes")
	headBefore := film.readHead()
	film.runSpiral("run", "--take-guesses")
	film.requireEqual("the log after an idle run", film.readHead(), headBefore)
}

// listWakes returns the sorted subjects of the wake events after sinceCommit.
func (s shell) listWakes(sinceCommit string) string {
	stdout, _ := s.requireExit(0, "sh", "-c", "git log --format=%s "+sinceCommit+"..refs/spiral/main | grep ': wake for' | sort")
	return stdout
}

func TestReinitReplacesTheRemoteAndOtherClonesFollow(t *testing.T) {
	t.Parallel()
	team := newTeamWithHook(t)
	owner := team.owner
	owner.runSpiral("hooks", "workflow", "gitea")
	owner.recordUnchecked(func() {
		owner.writeFile("pitches/ferry.md", "The ferry.\n\nIts key is "+leakedKey+".\n\nIt sails\nat\nnight.\n")
		owner.runSpiral("commit")
		owner.runSpiral("run", "--take-guesses")
		owner.runSpiral("fork", "other")
		owner.runSpiral("--timeline", "other", "sync")
	})
	member := team.addBob()
	member.setGitIdentity()
	member.runSpiral("--timeline", "other", "sync")
	member.runSpiral("note", "drafts/seals.md", "Mention puffins.")
	member.writeFile("pitches/library.md", "An unpushed event.\n")
	member.runSpiral("commit")
	member.writeFile("pitches/regatta.md", "A plain commit.\n")
	member.runGit("add", "pitches")
	member.runGit("commit", "-qm", "Pitch the regatta")
	member.replaceInFile("pitches/ferry.md", "night", "dawn")
	member.writeFile("scratch.txt", "Untracked.\n")

	oldHead, callCount := owner.readHead(), len(owner.ListExchanges())
	owner.requireRefusal([]string{"reinit", "--yes"}, "--allow-reinit")
	owner.requireEqual("the log's head", owner.readHead(), oldHead)
	owner.runSpiral("hooks", "install", team.url, "--allow-reinit")
	owner.requireText(owner.runSpiral("reinit", "--yes"), "fork/other", "approved", "--follow")
	owner.requireRefusal([]string{"reinit", "--yes"}, "--allow-reinit")
	owner.runSpiral("run", "--take-guesses")
	if extraCalls := owner.ListExchanges()[callCount:]; len(extraCalls) > 0 {
		t.Errorf("the run repeated the call for %s, and %d more", extraCalls[0].Name, len(extraCalls)-1)
	}
	freshClone := cloneReachable(t, team.url)
	freshClone.requireInNoObject(leakedKeySubstring)
	genesis := owner.readGenesis()
	for _, branch := range []string{"origin/main", "origin/approved"} {
		freshClone.requireText(freshClone.runGit("show", branch+":.gitea/workflows/spiral-check.yml"), genesis)
	}
	owner.runSpiral("hooks", "check", "--genesis", genesis, "--old", oldHead, owner.readHead())

	memberHead := member.readHead()
	member.requireRefusal([]string{"--timeline", "other", "sync", "--restore"}, "has replaced the remote's log")
	member.requireEqual("the member's log", member.readHead(), memberHead)
	member.requireText(member.runSpiral("reinit", "--follow"), "pitches/ferry.md, pitches/library.md, pitches/regatta.md", "1 unpushed action")
	member.requireEqual("the merged edit", member.readFile("pitches/ferry.md"), "The ferry.\n\nIts key is (withheld: anthropic-api-key).\n\nIt sails\nat\ndawn.\n")
	member.requireEqual("the other edits", member.readFile("pitches/library.md")+member.readFile("pitches/regatta.md")+member.readFile("scratch.txt"), "An unpushed event.\nA plain commit.\nUntracked.\n")
	member.runSpiral("commit")
	member.runSpiral("sync")
	owner.runSpiral("run", "--take-guesses")
	owner.requireText(owner.readFile("drafts/seals.md"), "puffins")
	cloneReachable(t, team.url).requireInNoObject(leakedKeySubstring)
	team.auditRemote()
}

func TestReinitKeepsOpenQuestionsAndAnswers(t *testing.T) {
	t.Parallel()
	model := loadRecordedFilm(t)
	model.recording.AddAsk("look generator bible", bundle.Ask{Question: "Is there grain?", Changes: "Every frame.", Options: []string{"yes", "no"}, Guess: "no", Blocking: true})
	film := newLocalProject(model, model.serveRequest)
	film.runWithEnv(4, "run")
	film.runSpiral("answer", film.findFirstAsk(), "classical")
	film.runSpiral("reinit", "--yes")
	film.runSpiral("answer", film.findFirstAsk(), "no")
	film.runToCompletion()
	film.CheckNothingServedTwice(t)
	film.checkLedger(localRates)
}

func TestReinitKeepsTheAnswersOfAnInterruptedWake(t *testing.T) {
	t.Parallel()
	film, run := startRunStalledInBatch(t, events.Resolver)
	run.stopWithSignal(syscall.SIGKILL)
	film.runSpiral("reinit", "--yes")
	// Continue in a new clone, which has none of the old log's objects.
	film.shell = shell{t, film.root, cloneReachable(t, film.dir).dir}
	film.runToCompletion()
	film.CheckNothingServedTwice(t)
	film.runSpiral("show", "shots/010-bakery/01.md")
}

func TestReinitKeepsAPendingProposalAndAPersonsEdit(t *testing.T) {
	t.Parallel()
	const shot = "shots/wheelhouse/04.md"
	film := newShell(t).initFilm()
	film.runSpiral("run", "--take-guesses")
	film.replaceInFile(shot, "Move: static", "Move: crane")
	film.runSpiral("commit")
	film.runSpiral("run")
	film.replaceInFile("script/wheelhouse.fountain", "Bring the key.", "Bring the lamp.")
	film.runSpiral("commit")
	film.requireExit(4, "spiral", "run")
	film.runSpiral("reinit", "--yes")

	film = shell{t, film.root, cloneReachable(t, film.dir).dir}
	stdout, _ := film.requireExit(4, "spiral", "run")
	film.requireText(stdout, "because a person wrote it")
	ask := film.findFirstAsk()
	film.requireText(film.runSpiral("show", ask), "Bring the lamp")
	film.runSpiral("answer", ask, "accept")
	film.runSpiral("run")
	film.requireText(film.readFile(shot), "Bring the lamp")
}

func TestReinitCarriesWorkItems(t *testing.T) {
	t.Parallel()
	code, work := newShell(t).initCodeAndProject("true")
	work.recordUnchecked(func() { work.runSpiral("work", "add", "First note", "--body", "Use "+leakedKey) })
	work.requireExit(4, "spiral", "run")
	work.runSpiral("work", "add", "Second note")
	itemBefore := work.runSpiral("work", "show", "first", "--json")
	work.requireText(work.runSpiral("reinit", "--yes"), "spiral allow")
	work.runSpiral("allow", "--yes")

	work.requireEqual("the item", work.runSpiral("work", "show", "first", "--json"), strings.ReplaceAll(itemBefore, leakedKey, keys.RedactedPrefix+"anthropic-api-key)"))
	cloneReachable(t, work.dir).requireInNoObject(leakedKeySubstring)
	code.runGit("merge", "-q", "spiral/first-note")
	work.requireExit(4, "spiral", "run")
	if landedCount, callCount := work.countCommitSubjects(`: land first-note`), work.countCommitSubjects(`^implement: reserve`); landedCount != 1 || callCount != 1 {
		t.Errorf("after reinit, %d items landed and implement was called %d times: expected 1 of each", landedCount, callCount)
	}
	work.runSpiral("verify")
}

func TestReinitAcceptsLogsOfOlderFormats(t *testing.T) {
	t.Parallel()
	bundles, err := filepath.Glob("testdata/stored/format-*.bundle")
	if err != nil || len(bundles) == 0 {
		t.Fatalf("found %d bundles: %v", len(bundles), err)
	}
	for _, bundle := range bundles {
		t.Run(filepath.Base(bundle), func(t *testing.T) {
			t.Parallel()
			source, err := filepath.Abs(bundle)
			s := newShell(t)
			s.requireNoError(err)
			s.runGit("clone", "-q", "--branch", "main", source, "project")
			project := s.cd("project")
			project.runGit("remote", "remove", "origin")
			callSheet := project.runSpiral("calls", "--json")
			project.requireText(project.runSpiral("reinit", "--yes", "--new-owner", "new"), "the log format rises")
			project.runSpiral("verify")
			project.requireEqual("the call sheet", project.runSpiral("calls", "--json"), callSheet)
			project.runSpiral("upgrade", "--dry-run")
		})
	}
}
