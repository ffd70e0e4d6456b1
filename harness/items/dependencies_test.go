//go:build unix

package items

import (
	"testing"

	"spiral/events/bundle"
)

func TestImplementResolvesDependencies(t *testing.T) {
	const manifest = "[dependencies]\nbase = {git = 'https://git.invalid/base'}\n"
	// The mock resolver sees only a copy of the manifests, and the mock fetch publishes the lock file.
	f := newItemFixture(t, map[string]string{"status.txt": "old\n", "Cargo.toml": manifest, "Cargo.lock": ""},
		`fetch = ["cp Cargo.lock fetched.txt"]`, `resolve = ["test ! -e status.txt; printf '%s = 1\\n' {packages} >>Cargo.lock # cargo add"]`)
	f.isConfined = true
	model := newLoopModel([]bundle.ToolUse{
		{Tool: bundle.DepsResolve, Path: "Cargo.toml", Input: "--git=https://git.invalid/other"},
		{Tool: bundle.DepsResolve, Path: "Cargo.toml", Input: "one two"},
		newCommand("cat /spiral/fetched/fetched.txt"),
		newEdit("Cargo.toml", "invalid/base", "invalid/other"), newCommand("true"), newEdit("Cargo.toml", "invalid/other", "invalid/base"),
	}, []bundle.ToolUse{newEdit("status.txt", "old", "fixed")})
	f.runUntilLanded(model)
	results := model.listResults()
	for index, expectedText := range []string{"Flags, URLs and paths are refused", "[exit 0]\n[changed Cargo.lock]", "one = 1\ntwo = 1\n", "Edited", "which the base branch does not have"} {
		assertContains(t, results[index], expectedText)
	}
	assertContains(t, f.runGit("show", "main:Cargo.lock"), "one = 1\ntwo = 1")
}
