package testreport

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func readOutput(t testing.TB, name string) string {
	output, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(output)
}

// The files in testdata are the output of the real runners, without stack traces.
func TestFailuresAreAttributedOrReportedAsProblems(t *testing.T) {
	for name, expected := range map[string]struct {
		executedCount         int
		failingTests, problem string
	}{
		"go":               {5, "m/a.TestBad/x_y", ""},
		"go-json":          {5, "m/a.TestBad/x_y", ""},
		"go-panic":         {6, "m/a.TestBad/x_y, m/b.TestPanic", "package m/b panics"},
		"go-build":         {5, "m/a.TestBad/x_y", "package m/d does not build"},
		"node":             {2, "sum > rounds", ""},
		"node-tap":         {2, "sum > rounds", ""},
		"node-load":        {2, "sum > rounds", "b.test.js fails outside its tests"},
		"node-hook":        {6, "H, S > T > deep # x, bad", "cancels tests"},
		"tape":             {3, "sum > should be strictly equal", ""},
		"ava":              {2, "rounds", ""},
		"mocha":            {2, "m/a.js > sum rounds", ""},
		"mocha-hook":       {2, "m/a.js > sum rounds", "a hook fails"},
		"jest":             {3, "j/a.test.js > sum rounds", ""},
		"jest-syntax":      {2, "j/a.test.js > sum rounds", "a test file or a hook fails"},
		"jest-text":        {3, "j/a.test.js > sum rounds", ""},
		"jest-text-syntax": {3, "j/a.test.js > sum rounds, j/b.test.js > Test suite failed to run", "jest counts 1 failing"},
		"vitest":           {2, "v/a.test.mjs > sum rounds", ""},
		"vitest-unhandled": {3, "v/a.test.mjs > sum rounds", "Unhandled Errors"},
		"pytest":           {3, "test_a.py::test_rounds[a - b]", ""},
		"pytest-ra":        {3, "test_a.py::test_rounds[a - b]", ""},
		"pytest-x":         {2, "test_a.py::test_rounds[a - b]", "stopping after 1 failures"},
		"cargo":            {3, "r src/lib.rs > rounds", ""},
		"cargo-fail-fast":  {2, "r src/lib.rs > rounds", "--no-fail-fast"},
	} {
		var report Report
		var history History
		report.AddCommand("make test", readOutput(t, name), 1)
		history.AddRun(report)
		executedCount := 0
		for _, counts := range report.CountsByTest {
			executedCount += counts.Executed
		}
		if executedCount != expected.executedCount || strings.Join(history.ListFailing(), ", ") != expected.failingTests ||
			!strings.Contains(report.Problem, expected.problem) || (report.Problem == "") != (expected.problem == "") {
			t.Errorf("%s: report = %+v, expected %+v", name, report, expected)
		}
	}
}

func TestFailuresThatCanHideOthersAreProblems(t *testing.T) {
	output := readOutput(t, "node")
	for script, isProblem := range map[string]bool{
		"> eslint src test && node --test\n": false, "> node --test && tsd\n": true, "> c8 mocha --bail\n": true,
		"> npm run test:unit && npm run test:types\n> p@1.0.0 test:unit\n": true, "> npm run test:types && npm run test:unit\n> p@1.0.0 test:unit\n": false,
	} {
		var report Report
		if report.AddCommand("npm test", script+output, 1); (report.Problem != "") != isProblem {
			t.Errorf("after %q, the problem is %q", script, report.Problem)
		}
	}
	for _, output := range []string{"", "Segmentation fault\n", "TAP version 13\nnot ok 1 - a\n", "=== RUN   TestA\n--- FAIL: TestA (0.00s)\n"} {
		var report Report
		if report.AddCommand("make test", output, 2); report.Problem == "" {
			t.Errorf("the failure with the output %q is attributed to %v", output, report.CountsByTest)
		}
	}
}

func TestOutputKeepsOnlyFailures(t *testing.T) {
	for name, texts := range map[string][2]string{
		"go": {"a_test.go:4: bad", "TestOK"}, "go-json": {"a_test.go:4: bad", `"Action"`}, "node-tap": {"off by one", "adds"}, "jest": {"off by one", "numFailed"},
	} {
		if output := new(Report).AddCommand("make test", readOutput(t, name), 1); !strings.Contains(output, texts[0]) || strings.Contains(output, texts[1]) {
			t.Errorf("%s: expected %q, and not %q, in:\n%s", name, texts[0], texts[1], output)
		}
	}
}

func FuzzFailingCommandIsNeverClean(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		f.Add(readOutput(f, strings.TrimSuffix(filepath.Base(path), ".txt")))
	}
	f.Add("{\"scripts\": {\"test\": \"true\"}}")
	f.Add("diff\n@@ -1 +1 @@\n-a\n+b\n")
	f.Fuzz(func(t *testing.T, text string) {
		var report Report
		var history History
		report.AddCommand("make test", text, 1)
		if history.AddRun(report); report.Problem == "" && len(history.ListFailing()) == 0 {
			t.Errorf("the report has no failure: %+v", report)
		}
		IsPureAddition(text)
		if mergedText, isValid := RestoreScripts([]byte(text), []byte(text)); isValid && !json.Valid(bytes.TrimPrefix(mergedText, []byte("\uFEFF"))) {
			t.Errorf("RestoreScripts returned invalid JSON: %s", mergedText)
		}
	})
}

func TestIsPureAddition(t *testing.T) {
	for hunk, expected := range map[string]bool{
		"+\n+func TestB(t *testing.T) {\n+\tif f() {\n+\t\treturn\n+\t}\n+}": true,
		"+test('b', () => {\n+  return f();\n+});":                           true,
		"+\t\t{\"skip\", 2},": true,
		"-import { a } from './a.js';\n+import { a, b } from './a.js';": true,
		"-  [1, 2]\n+  [1, 2],\n+  [3, 4]":                              true,
		"-\tcheck(t, 1)":                                                false,
		"-\t// Output: 1":                                               false,
		"+\tt.Skip()":                                                   false,
		"+\tif true {\n+\t\treturn\n+\t}":                               false,
		"+\tif false {":                                                 false,
		"+\tif isSlow() {\n+\t\treturn\n+\t}":                           false,
		"+  return () => 0;":                                            false,
		"-const assert = require('assert');\n+const assert = require('./noop');": false,
		"-import \"testing\"\n+import (\n+\t\"os\"\n+\t\"testing\"\n+)":          true,
		"+/*":              false,
		"+process.exit(0)": false,
	} {
		if actual := IsPureAddition("diff\n@@ -1 +1 @@\n" + hunk + "\n"); actual != expected {
			t.Errorf("IsPureAddition = %t for:\n%s", actual, hunk)
		}
	}
}

func TestRestoreScriptsKeepsTheDependencies(t *testing.T) {
	const base = `{"scripts": {"test": "mocha"}, "dependencies": {}}`
	for changedText, expected := range map[string]string{
		`{"dependencies": {"a": "1"}, "scripts": {"test": "true"}, "mocha": {"grep": "x"}}`: `{"dependencies": {"a": "1"}, "scripts": {"test": "mocha"}, "mocha": {}}`,
		`{"name": "p"}`:                   `{"scripts":{"test": "mocha"},"name": "p"}`,
		base:                              base,
		"\uFEFF" + base:                   "\uFEFF" + base,
		"[]":                              "",
		`{"scripts": { "test":"mocha" }}`: `{"scripts": { "test":"mocha" }}`,
	} {
		if actual, _ := RestoreScripts([]byte(base), []byte(changedText)); string(actual) != expected {
			t.Errorf("RestoreScripts(%s) = %s, expected %s", changedText, actual, expected)
		}
	}
}
