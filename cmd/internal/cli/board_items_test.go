//go:build unix

package cli_test

import (
	"os"
	"os/exec"
	"testing"

	"spiral/events/query"
)

// initSoftwareProject creates a repository whose test fails if a note contains "broken", and a scripted council for it.
func (s shell) initSoftwareProject() shell {
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") == "" {
		s.t.Skip("to run this test, install bwrap")
	}
	code := s.cd("code")
	code.writeFile("Makefile", "test:\n\t! grep -r broken notes\n")
	code.runGit("init", "-q", "-b", "main")
	code.runGit("add", "-A")
	code.runGit("commit", "-qm", "Add a test")
	work := s.initProject("work", "--template", "software", "--repo", "code", "--model", "scripted")
	work.writeFile("departments/implement/replies.toml", `[[reply]]
summary = "A note."
files = [{path = "notes/{subject}.md", text = "{subject}\n"}]`)
	work.writeFile("departments/review/replies.toml", "[[reply]]\nrole = 'critic'\nsummary = 'It holds.'\nverdict = 'pass'\nevidence = ['verify']\nconfidence = 0.9\nunknowns = []\n")
	work.writeFile("departments/supervise/replies.toml", "[[reply]]\nsummary = 'Retry.'\nverdict = 'pass'\n")
	work.replaceInFile("spiral.toml", "from = 0.2", "from = 0.59")
	return work
}

func TestBoardOfASoftwareProject(t *testing.T) {
	t.Parallel()
	work := newShell(t).initSoftwareProject()
	work.replaceInFile("spiral.toml", "fix_cycles = 3", "fix_cycles = 0")
	work.runSpiral("commit")
	b := work.startBoard()
	b.requirePageText("/", "Ready for work")
	b.requireRefused("needs a title", "add", "title", " ")
	b.requireEvent("item.opened", "add", "title", "Say hello", "text", "For the <b>door</b>.", "criteria", "It is short\r\n\r\nIt is kind")
	b.requireEvent("item.opened", "add", "title", "Broken")
	work.requireExit(4, "run")
	b.requirePageText("/", "2 items wait for you", "Escalated 1 Broken verify", "Submitted 1 Say hello verify review short 0.")
	b.requirePageText("/margins?path=items/say-hello", "submitted", "Implement Done Verify Passed Review Passed Merge Yours", "For the <b>door</b>.", "Must: It is short Must: It is kind",
		"notes/say-hello.md", "+say-hello", "Review: pass 90% sure", "It holds. Rests on verify@1", "Evidence", "Risk short route", "Its course")
	b.requirePageText("/margins?path=items/broken", "escalated", "Verify Failed Review Later", "notes/broken.md:broken")
	work.requireContains(work.explain("say-hello").Summary, "asked for “Say hello”", "checks passed, review passed it, and it is now submitted")
	b.requirePageText("/why?path=items/say-hello", "checks passed, review passed it", "It rests on", "asked for “Say hello”")
	b.requirePageText("/ledger", "By capability", "By item", "“Say hello”")
	b.requirePageText("/dailies", "Delivered Say hello submitted", "Sent back Broken escalated verify")
	b.crawlPages()

	b.requireEvent("item.steered", "steer", "item", "say-hello", "steer", "comment", "text", "Be brief.")
	b.requireEvent("item.steered", "steer", "item", "broken", "steer", "cancel")
	b.requirePageText("/", "Implement due", "Implementing 1 Say hello", "Cancelled 1 Broken")
	b.requirePageText("/margins?state=cancelled", "Cancelled 1 Broken")
	b.requireRefused("is cancelled", "steer", "item", "broken", "steer", "comment", "text", "One more thing.")
	work.runSpiral("board", "--export", "../site")
	work.runSpiral("verify")
}

func TestItemBundleHasTheStandingProjectNotes(t *testing.T) {
	t.Parallel()
	work := newShell(t).initSoftwareProject()
	work.runSpiral("commit")
	work.runSpiral("notes", "withdraw", work.addProjectNote("Use tabs."))
	work.addProjectNote("Use British spelling.")
	work.runSpiral("work", "add", "Say hello")
	work.requireExit(4, "run")
	steps := queryJSON[query.Step](work, "export", "trajectory")
	if len(steps) < 2 {
		t.Fatalf("got %d calls, expected those of implement and review", len(steps))
	}
	for _, step := range steps {
		work.requireContains(step.Bundle, "<note path=\"\" by=\"a person\">\nUse British spelling.")
		work.requireLacks(step.Bundle, "Use tabs.")
	}
}
