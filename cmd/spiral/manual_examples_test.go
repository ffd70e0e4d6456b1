//go:build unix

package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// runManualExample runs the page's first shell block that contains substring. placeholders are pairs of old and new text.
// Exit code 4, which means waiting for a person, is not a failure.
func (s shell) runManualExample(t *testing.T, page, substring string, placeholders ...string) string {
	blocks := readPage(t, "../../"+page).listCodeBlocks("sh")
	index := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, substring) })
	if index < 0 {
		t.Fatalf("%s has no example with %q", page, substring)
	}
	const prelude = `set -e
spiral() { command spiral "$@" || { code=$?; [ $code = 4 ] || exit $code; }; }
ask() { spiral calls --json | sed -n '/aspect ratio/s/^{"id":"\([^"]*\)".*/\1/p'; }
`
	out, _ := s.requireExit(0, "sh", "-c", prelude+strings.NewReplacer(placeholders...).Replace(blocks[index]))
	return out
}

func TestTheManualsFilmExamples(t *testing.T) {
	t.Parallel()
	requireProgram(t, "ffmpeg")
	s := newShell(t)
	s.writeFile("my-screenplay.fountain", twoSceneScript)
	s.requireContains(s.runManualExample(t, "README.md", "my-screenplay", " ASK ", ` "$(ask)" `, "0:42", "0:02"), "every gate has closed", "cut.mp4", "(a person)", "Verified")
	film := s.cd("film")
	answer := decodeLines[struct {
		Cause string `json:"caused_by"`
	}](film, findLine(film.runSpiral("log", "--json"), `"type":"ask.answered"`))[0]
	film.requireContains(film.runManualExample(t, "docs/forks.md", "spiral promote", "7K3QZ9XW", answer.Cause, "spiral promote", "spiral --yes promote")+film.readFile("brief/terms.md"), "4:3")
	film.runManualExample(t, "docs/agents.md", "export skills")
	film.requireContains(s.readFile("home/.claude/skills/camera/SKILL.md"), "name: camera")
	s.requireExit(0, "cp", "-R", "film/departments/camera", "camera-v8")
	film.requireContains(film.runManualExample(t, "docs/forks.md", "spiral replay", "PROVIDER:NAME", "builtin"), "no difference")
	film.requireContains(film.runManualExample(t, "docs/steering.md", "spiral autonomy")+film.runSpiral("autonomy"), "guess", "approve")
	s.runGit("init", "-q", "--bare", "film.git")
	film.runManualExample(t, "docs/teams.md", "spiral publish", "git@github.com:studio/film.git", s.resolvePath("film.git"), "spiral join", "spiral -C ../home join")
	film.requireEqual("the remote", s.cd("film.git").runGit("rev-parse", "main"), film.readHead())
}

func findLine(text, substring string) string {
	lines := splitLines(text)
	return lines[slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, substring) })]
}

func TestTheManualsSoftwareExamples(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	s := newShell(t)
	s.setGitIdentity()
	s.writeFile("myservice/Makefile", "test:\n\ttrue\n")
	s.cd("myservice").commitCode("Start")
	s.writeFile("team/implement.toml", "[[reply]]\nsummary = 'Retries.'\nfiles = [{path = 'retry.md', text = 'Five tries.'}]\n")
	s.writeFile("team/review.toml", passingReviewReply)
	script := "cd work; for d in implement review; do cp ../team/$d.toml departments/$d/replies.toml; done; spiral commit"
	s.requireContains(s.runManualExample(t, "docs/software.md", "--template software", "PROVIDER:NAME", "scripted", "../myservice", "myservice", "cd work", script), "retry-uploads-on-503 waits for you")
	s.writeFile("work/stricter.toml", "[routing]\ncaution = 6.0\n")
	s.requireContains(s.cd("work").runManualExample(t, "docs/software.md", "route replay"), "uniform", "long")
}

func TestTheManualsCouncil(t *testing.T) {
	t.Parallel()
	requireProgram(t, "bwrap")
	const page = "docs/councils.md"
	s, manual := newShell(t), readPage(t, "../../"+page)
	// Each file's path is in the paragraph above its code block.
	filePattern := regexp.MustCompile("(?s)`(my-council/[^`]+)`.*?\n```\\w+\n(.*?)```")
	walkthrough, _, _ := strings.Cut(manual.text, "## Validate and run")
	for _, match := range filePattern.FindAllStringSubmatch(walkthrough, -1) {
		s.writeFile(match[1], match[2])
	}
	s.requireContains(s.runManualExample(t, page, "spiral council validate"), "with 0 warnings", "every gate has closed", "# tea in fr")
	project := s.cd("my-project")
	project.requireContains(project.runManualExample(t, page, "echo German"), "wrote articles/de/tea.md")

	findBlock := func(language, substring string) string {
		blocks := manual.listCodeBlocks(language)
		return blocks[slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, substring) })]
	}
	project.writeFile("spiral.toml", project.readFile("spiral.toml")+findBlock("toml", "[[check]]"))
	project.writeFile("departments/writer/scripts/word-limit.sh", findBlock("shell", "wc -w"))
	project.writeFile("departments/writer/subscriptions.toml", findBlock("toml", "checks ="))
	project.runManualExample(t, page, "spiral allow")
	project.writeFile("articles/en/tea.md", strings.Repeat("word ", 201))
	project.requireContains(project.runManualExample(t, page, "spiral allow"), "more than 200 words")
}
