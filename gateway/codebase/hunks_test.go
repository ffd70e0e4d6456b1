package codebase

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spiral/events"
	"spiral/events/config"
	"spiral/events/patch"
	"spiral/gateway/gatewaytest"
	"spiral/store/code/changes"
	"spiral/store/credentials/credentialstest"
	"spiral/store/git"
	"spiral/store/keys"
)

func TestFormatHunks(t *testing.T) {
	gatewaytest.CleanEnvironment(t)
	directory := t.TempDir()
	runGit := func(command string) string {
		output, err := git.Git{Dir: directory}.Run(t.Context(), strings.Fields("-c user.name=a -c user.email=a@example.com "+command)...)
		gatewaytest.Must(t, err)
		return output
	}
	// commitFiles commits exactly the files in textByPath.
	commitFiles := func(textByPath map[string]string) (commit events.Hash) {
		runGit("rm -rqf --ignore-unmatch .")
		for path, text := range textByPath {
			gatewaytest.Must(t, os.WriteFile(filepath.Join(directory, path), []byte(text), 0o600))
		}
		runGit("add .")
		runGit("commit -qm Change")
		gatewaytest.Must(t, commit.UnmarshalText([]byte(strings.TrimSpace(runGit("rev-parse HEAD")))))
		return commit
	}
	commitChange := func(oldFiles, newFiles map[string]string) *changes.Change {
		change := &changes.Change{Base: commitFiles(oldFiles), Head: commitFiles(newFiles)}
		change.Patch = []byte(runGit("diff-tree -r --no-renames --patch --binary --full-index HEAD~ HEAD"))
		return change
	}
	runGit("init -q")
	keyLine := credentialstest.RandomText(1, credentialstest.Base62, 70)
	key := "-----BEGIN PRIVATE" + " KEY-----\n" + keyLine + "\n" + keyLine + "\n-----END PRIVATE KEY-----\n"
	mixedChange := commitChange(
		map[string]string{"notes.txt": key + "old\n", "from": "same\n", "dos": "a\r\nb\r\n"},
		map[string]string{"notes.txt": key + "new\n", "to": "same\n", "dos": "a\r\nc\r\n", "go.sum": strings.Repeat("hash\n", 99), "logo": "\x00", ".env": "A=" + keyLine},
	)
	firstVersion := commitChange(map[string]string{"a": "1\n", "b": "1\n", "c": "1\n"}, map[string]string{"a": "2\n", "b": "2\n", "c": "2\n", "d": "2\n", "e": "x\ny\n"})
	rebasedVersion := commitChange(map[string]string{"a": "0\n1\n", "b": "0\n1\n", "c": "1\n"}, map[string]string{"a": "0\n2\n", "b": "0\n3\n", "c": "2\n", "e": "x\nz\n"})
	code, err := Open(t.Context(), directory, t.TempDir(), &config.Work{}, new(keys.Secrets))
	gatewaytest.Must(t, err)
	defer code.Close()

	for _, test := range []struct {
		change   *changes.Change
		view     DiffView
		expected string
	}{
		{mixedChange, DiffView{}, "=== .env; new; credentials, withheld\n=== dos\n1  a\n-b\n2 +c\n=== from; deleted\n-same\n=== go.sum; new; +99 -0 lines not shown\n" +
			"=== logo; new; binary file or submodule\n=== notes.txt\n2  \n3  \n4  \n-old\n5 +new\n=== to; moved unchanged from from\n"},
		{mixedChange, DiffView{Path: "to"}, "=== to; moved unchanged from from\n1 +same\n"},
		{rebasedVersion, DiffView{Since: patch.Parse(string(firstVersion.Patch))}, "=== b; whole diff from the base\n1  0\n-1\n2 +3\n=== e; new\n1  x\n-y\n2 +z\n=== d; no longer changed\n"},
	} {
		if actual, err := code.FormatHunks(t.Context(), test.change, test.view); err != nil || actual != test.expected {
			t.Errorf("hunks:\n%s\nerror: %v\nexpected:\n%s", actual, err, test.expected)
		}
	}
}
