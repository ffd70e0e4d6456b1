package cli_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// Each txtar archive contains files that invalidate the newsroom's council, and a comment that matches the expected error.
func TestInvalidCouncilIsRefusedByInitCommitAndRun(t *testing.T) {
	t.Parallel()
	names, err := filepath.Glob("testdata/invalid-councils/*.txtar")
	if err != nil || len(names) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			archive, err := txtar.ParseFile(name)
			s.requireNoError(err)
			expected := regexp.MustCompile(strings.TrimSpace(string(archive.Comment)))
			requireRefusal := func(s shell, args ...string) {
				if message := s.requireRejected(1, args...); !expected.MatchString(message) {
					t.Errorf("spiral %q: expected %#q, got:\n%s", args, expected, message)
				}
			}
			s.requireNoError(os.CopyFS(s.resolvePath("council"), os.DirFS(s.findExample("newsroom"))))
			extractArchive(s.cd("council"), archive)
			requireRefusal(s, "init", "paper", "--template", "council")

			// A valid edit in the same commit is not recorded either.
			paper := s.initNewsroom()
			extractArchive(paper, archive)
			paper.writeFile("pitches/regatta.md", "The regatta is on.\n")
			requireRefusal(paper, "commit")
			paper.runGit("add", "-A")
			paper.runGit("commit", "-qm", "Break the council")
			requireRefusal(paper, "run")
		})
	}
}

func extractArchive(s shell, archive *txtar.Archive) {
	for _, file := range archive.Files {
		s.writeFile(file.Name, string(file.Data))
	}
}

// brokenCouncil is the scaffold with one or more errors in each file. Its spiral.toml has no `format`, which init inserts.
const brokenCouncil = `
-- spiral.toml --
departments = ["writer", "reviewer", "indexer", "editr"]
round_cap = "3"

[[gate]]
name = "written"
concurrency = 2

[[models]]
department = "writr"
model = "scripted"

[[models]]
role = "critic"
model = "nonesuch:x"
-- departments/writer/subscriptions.toml --
[[task]]
name = "write"
path = ["topics/{topic}.md"]
target = "articles/{topic}.md"

[[task]]
name = "title"
gate = "writen"
paths = ["topics/{topic}.md"]
target = "titles/{topic}.md"
checks = [
  "nonesuch",
]
-- departments/writer/allowlist.toml --
writes = ["articles/"]
-- departments/writer/replies.toml --
[[reply]]
summary = Hello
-- departments/reviewer/SKILL.md --
---
name: reviewer
description: a: b
---
-- departments/reviewer/subscriptions.toml --
[[task]]
name = "review"
paths = ["topics/"]
target = "articles/index.md"
-- departments/indexer/SKILL.md --
No front matter.
-- departments/indexer/subscriptions.toml --
[[task]
-- departments/editor/SKILL.md --
`

func TestValidateInitAndCommitReportEveryErrorWithItsLine(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.runSpiral("council", "new", "council")
	s.requireRejected(1, "council", "new", "council")
	s.requireContains(s.runSpiral("council", "validate", "council"), "topics/{topic}.md (written by people)\n  └─▶ writer/write\n", "└─▶ reviewer/review via articles/{topic}.md", "0 warnings")
	project := s.initProject("project", "--template", "council")
	project.requireContains(project.runSpiral("run"), "every gate has closed")

	project.replaceInFile("departments/writer/subscriptions.toml", `["topics/`, `["subjects/`)
	const warning = `departments/writer/subscriptions.toml:4: warning: nothing can wake task "write"`
	project.requireContains(project.cd("articles").runSpiral("council", "validate"), warning)
	project.requireContains(project.captureOutput(0, "commit"), warning)

	archive := txtar.Parse([]byte(brokenCouncil))
	extractArchive(s.cd("council"), archive)
	extractArchive(project, archive)
	expectedLines := []string{
		`spiral.toml:1: warning: ` + "`departments`" + ` omits "editor"`,
		`spiral.toml:1: ` + "`departments`" + ` lists "editr"`, `Did you mean "editor"?`,
		"spiral.toml:2: invalid `round_cap`",
		`spiral.toml:6: unknown setting "gate.concurrency"` + "\n  Move it above",
		`spiral.toml:9: [[models]] names "writr"`,
		`spiral.toml:14: unknown model "nonesuch:x"`,
		"departments/indexer/SKILL.md:1: missing front matter",
		"departments/indexer/subscriptions.toml:1: expected",
		"departments/reviewer/SKILL.md:3: front matter is not valid YAML",
		`departments/reviewer/subscriptions.toml:4: reviewer writes "articles/index.md", which overlaps "articles/" of writer`,
		"departments/writer/replies.toml:2: ",
		`departments/writer/subscriptions.toml:3: unknown setting "task.path"` + "\n  Did you mean \"paths\"?",
		`departments/writer/subscriptions.toml:8: task "title" names the gate "writen"`,
		`departments/writer/subscriptions.toml:10: task "title" has the target "titles/{topic}.md", which is outside`,
		`departments/writer/subscriptions.toml:12: task "title" of writer names the check "nonesuch"`,
	}
	s.requireContains(s.captureOutput(1, "council", "validate", "council"), append(expectedLines, "has 14 errors")...)
	s.requireContains(s.requireRejected(1, "init", "other", "--template", "council"), append(expectedLines, "has 14 errors")...)
	s.requireContains(project.requireRejected(1, "commit"), append(expectedLines, "missing line `format", "the builtin model supports only", "has 16 errors")...)
}

func TestTemplateFromGitURL(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.runSpiral("council", "new", "source/councils/articles")
	source := s.cd("source")
	commitAll := func() {
		source.runGit("add", "-A")
		source.runGit("-c", "user.name=Ann", "-c", "user.email=ann@example.com", "commit", "-qm", "Change")
	}
	source.runGit("init", "-q")
	s.writeFile("private.txt", "private text\n")
	s.requireNoError(os.Symlink(s.resolvePath("private.txt"), source.resolvePath("councils/articles/topics/link.md")))
	source.writeFile("councils/articles/.gitattributes", "*.md eol=crlf\n")
	source.writeFile("councils/articles/departments/writer/scripts/count", "#!/bin/sh\nwc\n")
	source.writeFile("councils/articles/departments/writer/allowlist.toml", "scripts = ['count']\n")
	commitAll()
	source.runGit("tag", "v1")
	source.replaceInFile("councils/articles/departments/writer/SKILL.md", "three", "four")
	commitAll()

	gitPath, err := exec.LookPath("git")
	s.requireNoError(err)
	backend := &cgi.Handler{Path: gitPath, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.resolvePath("."), "GIT_HTTP_EXPORT_ALL=1"}}
	const password = "dummy-password"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, sentPassword, _ := request.BasicAuth(); sentPassword != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}))
	defer server.Close()
	url := strings.Replace(server.URL, "://", "://ann:"+password+"@", 1) + "/source"

	output := s.captureOutput(0, "init", "project", "--template", url+"#v1:councils/articles")
	s.requireContains(output, "omitted 1 symbolic link or submodule: topics/link.md")
	project := s.cd("project")
	project.requireContains(project.readFile("departments/writer/SKILL.md"), "three paragraphs. State only facts that the topic's file gives.\n")
	project.requireContains(project.requireRejected(3, "run"), "spiral allow")
	project.runSpiral("upgrade", "--yes", "--template", url+"#:councils/articles")
	project.requireContains(project.readFile("departments/writer/SKILL.md"), "four")

	for fragment, expected := range map[string]string{"": "has no spiral.toml", "#v2": "cannot fetch v2", "#v1:missing": `no directory "missing"`} {
		message := s.requireRejected(1, "council", "validate", url+fragment)
		s.requireContains(message, expected)
		output += message
	}
	output += s.requireRejected(2, "council", "validate", url+"#--upload-pack=x") + project.runGit("log", "-p", "--all") + project.readFile(".git/config")
	if strings.Contains(output, password) || strings.Contains(output, "private text") {
		t.Errorf("the output or the log has the password or the linked file:\n%s", output)
	}

	source.writeFile("councils/articles/large.txt", strings.Repeat("x", 64<<20))
	commitAll()
	s.requireContains(s.requireRejected(3, "init", "large", "--template", url+"#:councils/articles"), "exceeds the limit")
}

func TestScriptedReviewerNeedsNoRubric(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.runSpiral("council", "new", "council")
	s.writeFile("council/departments/reviewer/replies.toml", `[[reply]]
role = "critic"
flags = [{ target = "articles/{topic}.md", against = "topics/{topic}.md", severity = "note", reason = "Name the source." }]
`)
	project := s.initProject("project", "--template", "council")
	project.requireContains(project.runSpiral("run"), "Name the source.")
}

func TestShellScriptWithWindowsLineEndsIsRefused(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.runSpiral("council", "new", "council")
	s.writeFile("council/spiral.toml", s.readFile("council/spiral.toml")+"\n[[check]]\nname = 'size'\ncommand = 'sh departments/writer/scripts/size.sh'\n")
	s.writeFile("council/departments/writer/scripts/size.sh", "exit 0\r\n")
	s.requireContains(s.captureOutput(1, "council", "validate", "council"), "size.sh, which has Windows line ends")
}
