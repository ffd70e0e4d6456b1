package config

import (
	"io/fs"
	"strings"
	"testing"
)

func readOnlyScript(path string) ([]byte, error) {
	if path == "departments/a/scripts/x.sh" {
		return nil, nil
	}
	return nil, fs.ErrNotExist
}

func TestCommandMayRunOnlyScriptsAndInstalledPrograms(t *testing.T) {
	for commandLine, expectedProblem := range map[string]string{
		`sh -e departments/a/scripts/x.sh "$SPIRAL_TARGET"`:        "",
		`LIMIT=3 ./departments/a/scripts/x.sh docs/a.md 2>&1 | wc`: "",
		`test "$(wc -w < docs/a.md)" -le 60 # it's; sh docs/a.md`:  "",
		`test $(wc -w < a.md) -le $LIMIT`:                          "",
		`awk '{ print; ./x } /a|b/' docs/a.md > site/a.html`:       "",
		"cat > a.md <<END\nsee/also\nEND":                          "",
		`python3 -m json.tool data/a.json`:                         "",
		`/opt/vale/vale docs`:                                      "",
		`sh -e docs/check.sh`:                                      `runs "sh -e docs/check.sh"`,
		`true && if ! tools/check; then exit 1; fi`:                `runs "tools/check"`,
		`/usr/bin/python3 "$SPIRAL_TARGET"`:                        "runs",
		`cat docs/a.md | bash`:                                     `runs "bash"`,
		`make check`:                                               `runs "make check"`,
		`sh departments/a/scripts/../../../docs/a.md`:              "runs",
		`node departments/a/scripts/y.ts`:                          "names departments/a/scripts/y.ts, which does not exist",
		" ":                                                        "needs a `command`",
	} {
		problem := (&ShellCommand{Command: commandLine}).findShellProblem(readOnlyScript)
		if !strings.Contains(problem, expectedProblem) || (problem == "") != (expectedProblem == "") {
			t.Errorf("%s has the problem %q, expected %q", commandLine, problem, expectedProblem)
		}
	}
}

func TestServerNeedsAPrivateEndpointAndVariableNames(t *testing.T) {
	for keys, expectedProblem := range map[string]string{
		"url = 'http://[::1]:80/mcp'":                          "",
		"url = 'https://example.com/mcp'\ntoken_env = 'TOKEN'": "",
		"url = 'http://example.com/mcp'":                       "starts with https://",
		"url = 'https://me:secret@example.com'":                "without a user name or password",
		"url = 'https://example.com'\ncommand = ['a']":         "needs either",
		"url = 'https://example.com'\nenv = ['TOKEN']":         "`token_env` with `url`",
		"command = ['a']\nenv = ['TOKEN=secret']":              "not their values",
		"command = ['a']\ntimeout = 30":                        `from "1s" to "1h"`,
	} {
		var allowlist Allowlist
		if err := DecodeTOML("", "[[server]]\nname = 'a'\ntools = ['b']\n"+keys, &allowlist); err != nil {
			t.Fatal(err)
		}
		problem := allowlist.findServerProblem(&allowlist.Servers[0], Format, readOnlyScript)
		if !strings.Contains(problem, expectedProblem) || (problem == "") != (expectedProblem == "") {
			t.Errorf("%s has the problem %q, expected %q", keys, problem, expectedProblem)
		}
	}
}

func FuzzSplitCommands(f *testing.F) {
	f.Add(`A=1 sh -e "a b" | x 'c' $(y) \z # w`)
	f.Fuzz(func(t *testing.T, commandLine string) {
		for _, words := range splitCommands(commandLine) {
			if program := findProjectProgram(words); len(words) == 0 || !strings.Contains(strings.Join(words, " "), program) {
				t.Errorf("%q has the words %q and the program %q", commandLine, words, program)
			}
		}
	})
}
