package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"spiral/gateway/providers/provider"
	"spiral/gateway/providers/providertest"
	"spiral/store/forge/forgetest"
)

// testDocsExample runs examples/docs without a key, and has its pull request merged on host.
func testDocsExample(t *testing.T, host *forgetest.Host) {
	requireProgram(t, "bwrap")
	requireProgram(t, "node")
	s := newShell(t)
	s.setGitIdentity()
	manual := modelProject{s.initProject("manual", "--template", examplePath("docs")), &recordedModel{t: t}, []string{host.Address.ListTokenVariables()[0] + "=" + host.Token}}
	manual.runSpiral("key", "add", "alice", "--forge-user", "alice")
	manual.runWithEnv(0, "publish", host.GitURL)
	manual.assertContains(manual.runWithEnv(3, "run"), "needs your permission")
	manual.assertContains(manual.runWithEnv(0, "allow", "--yes"), `word-limit.sh 60`, "check-links.ts docs", "build-site.ts docs site", "outside the sandbox")
	manual.runWithEnv(4, "run")
	manual.assertContains(manual.readFile("site/en/restore.html")+manual.readFile("site/fr/backup.html"), `href="backup.html"`, "30 jours")
	manual.assertContains(manual.runSpiral("log", "--why", "docs/en/backup.md"), "facts/look_up", "retention_days = 30")
	manual.assertContains(manual.runSpiral("log", "--why", "docs/en/install.md"), "the check word-limit reported", "the check word-limit passed")

	headBeforeEdit := manual.readHead()
	manual.writeFile("docs/en/backup.md", manual.readFile("docs/en/backup.md")+"Backups are encrypted.\n")
	manual.runSpiral("commit")
	manual.runWithEnv(4, "run")
	manual.requireEqual("the changed files", manual.runGit("diff", "--name-only", headBeforeEdit, manual.readHead(), "--", "docs", "site", "verdicts"),
		"docs/en/backup.md\ndocs/fr/backup.md\nsite/en/backup.html\nsite/fr/backup.html")
	subjects := manual.runGit("log", "--format=%s", headBeforeEdit+".."+manual.readHead())
	if strings.Count(subjects, "translator: wake") != 1 || !strings.Contains(subjects, "page=backup (worked)") || strings.Contains(subjects, "install") || strings.Contains(subjects, "restore") {
		t.Errorf("the edit woke the tasks of other pages:\n%s", subjects)
	}

	pulls := host.ListPulls()
	if len(pulls) != 1 || !slices.Contains(host.ListChangedFiles(pulls[0].Number), "docs/fr/backup.md") {
		t.Fatalf("expected one pull request with the translation, got %+v", pulls)
	}
	host.MergePull("alice", pulls[0].Number, forgetest.Squash)
	manual.assertContains(manual.runWithEnv(0, "run"), "every gate has closed")
	testCloneRunsNothing(t, host.GitURL, manual.runSpiral("key", "export"))
}

// testCloneRunsNothing checks that a machine without consent starts neither the sandbox nor the MCP server.
func testCloneRunsNothing(t *testing.T, url, exportedKeys string) {
	s := newShell(t)
	s.runGit("clone", "-q", url, "manual")
	for _, program := range []string{"node", "bwrap"} {
		s.writeFile("bin/"+program, "#!/bin/sh\necho "+program+" >> "+s.resolvePath("started")+"\n")
		s.requireNoError(os.Chmod(s.resolvePath("bin/"+program), 0o700))
	}
	s.writeFile("started", "")
	clone := modelProject{s.cd("manual"), &recordedModel{t: t}, []string{"SPIRAL_KEYS=" + exportedKeys, "PATH=" + s.resolvePath("bin") + ":" + os.Getenv("PATH")}}
	clone.assertContains(clone.runWithEnv(0, "replay"), "no difference")
	clone.assertContains(clone.runWithEnv(1, "doctor"), `run the check "links"`, "MCP server")
	clone.runWithEnv(0, "run", "--dry-run")
	clone.runWithEnv(3, "run")
	s.requireEqual("the started programs", s.readFile("started"), "")
}

func TestOutsideToolWorksThroughEveryProtocol(t *testing.T) {
	t.Parallel()
	requireProgram(t, "node")
	answerRequest := func(request providertest.Request) providertest.Script {
		const arguments = `"path": "facts/look_up", "input": "{\"topic\": \"backup\"}"`
		switch {
		case strings.Contains(request.User, "retention_days = 30"):
			return providertest.Script{Text: `{"tasks": [{"task": 1, "summary": "Done.", "files": [{"path": "verdicts/backup.md", "text": "30 days"}]}]}`}
		case slices.Contains(request.Tools, "call_tool"):
			return providertest.Script{ToolCalls: []provider.ToolCall{{Name: "call_tool", Arguments: "{" + arguments + "}"}}}
		}
		return providertest.Script{Text: `{"reads": [{"tool": "call_tool", ` + arguments + `}]}`}
	}
	s := newShell(t)
	s.requireNoError(os.CopyFS(s.resolvePath("council/departments/fact-checker"), os.DirFS(examplePath("docs/departments/fact-checker"))))
	s.writeFile("council/docs/en/backup.md", "# Back up\n")
	s.writeFile("council/spiral.toml", "format = 3\ndepartments = ['fact-checker']\n[[gate]]\nname = 'done'\n")
	for _, test := range []struct {
		model, keyVariable, urlVariable string
		protocol                        providertest.Protocol
	}{
		{sonnet, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", providertest.Anthropic},
		{"openai:gpt-5.4", "OPENAI_API_KEY", "OPENAI_BASE_URL", providertest.OpenAI},
		{"gemini:gemini-3.5-flash", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", providertest.Gemini},
		{"openai:a-local-model", "OPENAI_API_KEY", "OPENAI_BASE_URL", providertest.Compatible},
		{"ollama:writer", "", "OLLAMA_HOST", providertest.Ollama},
	} {
		key, variables := "", []string{}
		if test.keyVariable != "" {
			key, variables = modelKey, []string{test.keyVariable + "=" + modelKey}
		}
		variables = append(variables, test.urlVariable+"="+providertest.StartServer(t, test.protocol, key, answerRequest))
		p := modelProject{s.initProject(string(test.protocol), "--template", "council", "--model", test.model), &recordedModel{t: t}, variables}
		p.runWithEnv(0, "allow", "--yes")
		p.runWithEnv(0, "run")
		p.requireEqual("the verdict of "+test.model, p.readFile("verdicts/backup.md"), "30 days")
	}
}
