package cli_test

import (
	"strings"
	"testing"
)

func TestRedoAppliesAChangedSkill(t *testing.T) {
	t.Parallel()
	s := newShell(t).initTranslationCouncil()
	s.writeFile("languages/de.md", "German\n")
	const skillPath, repliesPath = "departments/translator/SKILL.md", "departments/translator/replies.toml"
	const tasksPath = "departments/translator/subscriptions.toml"
	s.writeFile(repliesPath, "[[reply]]\nwhen = ['Be formal.', 'skill has changed']\nfiles = [{ path = 'docs/{language}/{page}.md', text = 'Formal.' }]\n"+s.readFile(repliesPath))
	s.writeFile(tasksPath, s.readFile(tasksPath)+"[[task]]\nname = 'greet'\nevents = ['offer.made']\n")
	s.runSpiral("commit")
	s.runSpiral("run")
	requireOutdated := func(output, expected string) {
		t.Helper()
		_, line, _ := strings.CutLast("\n"+strings.Split(output, " made with an earlier version")[0], "\n")
		s.requireEqual("outdated work", line, expected)
	}

	// Neither the allowlist nor another task's section affects the translations.
	skill := s.readFile(skillPath) + "## greet\nSay hello.\n"
	s.writeFile(skillPath, skill)
	s.writeFile("departments/translator/allowlist.toml", "writes = ['docs/{language!=en}/']\n")
	requireOutdated(s.runSpiral("commit"), "")
	s.writeFile(skillPath, skill+"## translate\nBe casual.\n")
	requireOutdated(s.runSpiral("commit"), "4 artifacts of translator were")
	s.writeFile(skillPath, skill)
	requireOutdated(s.runSpiral("commit"), "")

	s.writeFile(skillPath, skill+"## translate\nBe formal.\n")
	s.runSpiral("commit", "-m", "Ask for a formal tone")
	s.writeFile("docs/de/usage.md", "Meine Fassung.\n")
	s.runSpiral("commit")
	s.runSpiral("freeze", "docs/fr/usage.md")
	s.requireEqual("wakes before the request", s.runAndListWakes(), "")
	requireOutdated(s.runSpiral("status"), "2 artifacts of translator were")

	head := s.readHead()
	s.requireContains(s.runSpiral("redo", "--dry-run"), "2 artifacts", "2 files that a person edited or froze", "costs")
	s.requireContains(s.captureOutput(3, "redo"), "--yes")
	s.requireContains(s.requireRejected(2, "redo", "translater"), `Did you mean "translator"?`)
	s.requireEqual("head", s.readHead(), head)

	s.runSpiral("redo", "docs/fr", "--yes")
	s.requireEqual("wakes", s.runAndListWakes(), "language=fr/page=intro")
	s.requireContains(s.runSpiral("log", "--why", "docs/fr/intro.md"), "redo 1 task", "Ask for a formal tone")
	requireOutdated(s.runSpiral("status"), "1 artifact of translator was")

	s.runSpiral("thaw", "docs/fr/usage.md")
	s.runSpiral("redo", "translator", "--yes")
	s.requireEqual("wakes", s.runAndListWakes(), "language=de/page=intro language=fr/page=usage")
	s.requireEqual("files", s.readFile("docs/de/intro.md")+s.readFile("docs/de/usage.md"), "Formal.Meine Fassung.\n")
	requireOutdated(s.runSpiral("status"), "")
	s.runSpiral("verify")
}

func TestBoardShowsTheWakeGraphAndRedoesOutdatedWork(t *testing.T) {
	t.Parallel()
	s := newShell(t).initTranslationCouncil()
	s.runSpiral("run")
	s.writeFile("departments/translator/references/glossary.md", "Page: page.\n")
	s.runSpiral("commit")
	b := s.startBoard()
	b.requirePageText("/council", "translator/translate writes docs/{language!=en}/{page}.md", "Woken by writer/write, style.md, languages/{language}.md")
	b.requirePageText("/", "2 artifacts of translator were made with an earlier version")
	b.requirePageText("/redo?path=translator", "Redo 2 artifacts of translator", "costs no model call")
	b.requireRefused("has changed since", "redo", "scope", "translator", "tasks", "1")
	b.requireEvent("redo.requested", "redo", "scope", "translator", "tasks", "2")
	b.requirePageText("/redo", "nothing to redo")
}
