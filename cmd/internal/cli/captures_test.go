package cli_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"spiral/events"
)

// translationCouncil has no Producer and no allowlists.
const translationCouncil = `
-- council/spiral.toml --
format = 3
model = "scripted"
departments = ["writer", "translator"]
[[gate]]
name = "published"
requires = ["docs/{language}/{page}.md"]
-- council/departments/writer/SKILL.md --
---
name: writer
description: Writes pages.
---
-- council/departments/writer/subscriptions.toml --
[[task]]
name = "write"
paths = ["outlines/{page}.md"]
target = "docs/en/{page}.md"
-- council/departments/writer/replies.toml --
[[reply]]
when = ["edited"]
files = [{ path = "docs/en/{page}.md", text = "The edited {page} page.\n" }]
[[reply]]
files = [{ path = "docs/en/{page}.md", text = "The {page} page.\n" }]
-- council/departments/translator/SKILL.md --
---
name: translator
description: Translates pages.
---
-- council/departments/translator/subscriptions.toml --
[[task]]
name = "translate"
paths = ["style.md", "docs/en/{page}.md", "languages/{language}.md"]
target = "docs/{language}/{page}.md"
-- council/departments/translator/replies.toml --
[[reply]]
subject = "language=fr"
files = [{ path = "docs/fr/{page}.md", text = "La page {page}.\n" }]
[[reply]]
files = [{ path = "docs/{language}/{page}.md", text = "{page} in {language}\n" }]
-- council/outlines/intro.md --
What it is.
-- council/outlines/usage.md --
How to run it.
-- council/languages/en.md --
English
-- council/languages/fr.md --
French
`

func (s shell) initTranslationCouncil() shell {
	extractArchive(s, txtar.Parse([]byte(translationCouncil)))
	return s.initProject("manual", "--template", "council")
}

// runAndListWakes runs the council, and returns the sorted tasks that woke, separated by spaces.
func (s shell) runAndListWakes() string {
	s.t.Helper()
	previousCount := len(s.listEvents())
	s.runSpiral("run")
	type wake struct{ Task string }
	loggedEvents := queryJSON[struct {
		Type    events.Type
		Payload struct {
			wake
			Batch []wake
		}
	}](s, "log")
	var tasks []string
	for _, event := range loggedEvents[:len(loggedEvents)-previousCount] {
		for _, wake := range append(event.Payload.Batch, event.Payload.wake) {
			if event.Type == events.WakeRecorded && wake.Task != "" {
				tasks = append(tasks, strings.TrimPrefix(wake.Task, "translator/translate/"))
			}
		}
	}
	slices.Sort(tasks)
	return strings.Join(slices.Compact(tasks), " ")
}

func TestSeveralCapturesWakeOnlyTheMatchingSubjects(t *testing.T) {
	t.Parallel()
	s := newShell(t).initTranslationCouncil()
	requireRun := func(expectedWakes, expectedFiles string) {
		t.Helper()
		s.requireEqual("wakes", s.runAndListWakes(), expectedWakes)
		s.requireEqual("files", strings.Join(splitLines(strings.NewReplacer("docs/", "", ".md", "").Replace(s.runGit("ls-files", "docs"))), " "), expectedFiles)
	}
	s.runSpiral("run", "--dry-run")
	requireRun("language=fr/page=intro language=fr/page=usage writer/write/intro writer/write/usage", "en/intro en/usage fr/intro fr/usage")
	s.requireEqual("translation", s.readFile("docs/fr/usage.md"), "La page usage.\n")

	s.writeFile("languages/de.md", "German\n")
	s.runSpiral("commit")
	requireRun("language=de/page=intro language=de/page=usage", "de/intro de/usage en/intro en/usage fr/intro fr/usage")
	s.requireEqual("translation", s.readFile("docs/de/intro.md"), "intro in de\n")

	s.writeFile("outlines/intro.md", "What it is, edited.\n")
	s.runSpiral("commit")
	requireRun("language=de/page=intro language=fr/page=intro writer/write/intro", "de/intro de/usage en/intro en/usage fr/intro fr/usage")

	s.requireNoError(os.Remove(s.resolvePath("outlines/usage.md")))
	s.runSpiral("commit")
	requireRun("language=de/page=usage language=fr/page=usage writer/write/usage", "de/intro en/intro fr/intro")

	s.requireNoError(os.Remove(s.resolvePath("languages/fr.md")))
	s.runSpiral("commit")
	requireRun("language=fr/page=intro", "de/intro en/intro")

	// A list in the target replaces the language files as the source of the values.
	s.replaceInFile("departments/translator/subscriptions.toml", "docs/{language}/", "docs/{language=es,it}/")
	s.runSpiral("commit")
	requireRun("language=de/page=intro language=es/page=intro language=it/page=intro", "en/intro es/intro it/intro")
	s.runSpiral("verify")
}
