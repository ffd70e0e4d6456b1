//go:build unix

package codebase

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"spiral/events"
	"spiral/events/config"
	"spiral/gateway/gatewaytest"
	"spiral/store/code/changes"
	"spiral/store/git"
	"spiral/store/keys"
)

// textByPath is the files of a commit. An empty text deletes the file.
type textByPath map[string]string

const (
	libraryText = "price=10\n"
	// tapRunner prints a TAP result for each test file. A test that exits with 77 is skipped.
	tapRunner = `for f in tests/*.sh; do n=$((n+1)); r=0; (. ./$f) || r=$?
case $r in 0) echo "ok - ${f#tests/} case";; 77) echo "ok - ${f#tests/} case # SKIP";; *) echo "not ok - ${f#tests/} case"; e=1;; esac; done; echo 1..$n; exit ${e:-0}
`
	// toggleCommand fails on every second call in a test, because $STATE outlives the work tree.
	toggleCommand = "if [ -e $STATE ]; then rm $STATE; false; else : > $STATE; fi\n"
)

var imperfectBase = textByPath{
	"lib.sh": libraryText, "run.sh": tapRunner, "tests/price.sh": ". ./lib.sh\n[ $price = 10 ]\n", "tests/tax.sh": ". ./lib.sh\n[ -n \"$tax\" ]\n",
}

// openRepository commits baseFiles and then changedFiles, and opens the repository with `sh run.sh` as its test command.
func openRepository(t *testing.T, landing config.LandingMode, baseFiles, changedFiles textByPath) (*Codebase, *changes.Change) {
	repository, change := git.Git{Dir: t.TempDir()}, new(changes.Change)
	runGit := func(args ...string) string {
		output, err := repository.Run(t.Context(), append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		gatewaytest.Must(t, err)
		return strings.TrimSpace(output)
	}
	commitFiles := func(files textByPath, commit *events.Hash) {
		for name, text := range files {
			path := filepath.Join(repository.Dir, name)
			gatewaytest.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			if gatewaytest.Must(t, os.WriteFile(path, []byte(text), 0o644)); text == "" {
				gatewaytest.Must(t, os.Remove(path))
			}
		}
		runGit("add", "-A")
		runGit("commit", "--allow-empty", "-qm", "Edit")
		gatewaytest.Must(t, commit.UnmarshalText([]byte(runGit("rev-parse", "HEAD"))))
	}
	runGit("init", "-q")
	commitFiles(baseFiles, &change.Base)
	commitFiles(changedFiles, &change.Head)
	command := fmt.Sprintf("STATE=%s/state sh run.sh", t.TempDir())
	code, err := Open(t.Context(), repository.Dir, t.TempDir(), &config.Work{Landing: landing, Verify: config.Verify{Test: []string{command}, Timeout: time.Minute, Retries: 2}}, new(keys.Secrets))
	gatewaytest.Must(t, err)
	t.Cleanup(code.Close)
	code.DisableSandbox() // the only commands are the scripts of this file
	return code, change
}

func addFiles(files, extraFiles textByPath) textByPath {
	files = maps.Clone(files)
	maps.Copy(files, extraFiles)
	return files
}

func describeVerdict(outcome Outcome) string {
	switch {
	case outcome.Passed:
		return "pass: " + outcome.Summary
	case len(outcome.Holds) > 0:
		return "hold: " + outcome.Summary
	}
	return "fail: " + outcome.Summary
}

func assertVerdict(t *testing.T, outcome Outcome, err error, expectedPattern string) {
	t.Helper()
	if gatewaytest.Must(t, err); !regexp.MustCompile(expectedPattern).MatchString(describeVerdict(outcome)) {
		t.Errorf("outcome = %q, expected %q; output:\n%s", describeVerdict(outcome), expectedPattern, outcome.Output)
	}
}

func TestChangeIsComparedWithItsBase(t *testing.T) {
	flakyBase := addFiles(imperfectBase, textByPath{"tests/flaky.sh": toggleCommand})
	// In lateFlakyBase the first run passes, and no test fails that would cause a second one.
	lateFlakyBase := addFiles(flakyBase, textByPath{"tests/tax.sh": "true\n"})
	unnamedBase := textByPath{"lib.sh": libraryText, "run.sh": "sh tests/price.sh\n", "tests/price.sh": imperfectBase["tests/price.sh"]}
	fixtureBase := addFiles(imperfectBase, textByPath{"tests/formats.sh": ". ./lib.sh\n[ -z \"$formats\" ] || [ -e testdata/$formats.golden ]\n"})
	harmlessEdit, newPrice := textByPath{"lib.sh": libraryText + "true\n"}, textByPath{"lib.sh": "price=12\n"}
	for name, test := range map[string]struct {
		baseFiles, changedFiles textByPath
		expected                string
	}{
		"failure of the base":     {imperfectBase, harmlessEdit, `^pass: No new failure.* Failing on the base too: tax.sh case\.$`},
		"fixed test":              {imperfectBase, textByPath{"lib.sh": libraryText + "tax=1\n"}, `^pass: Passed.* Fixed: tax.sh case\.$`},
		"fixed by its own edit":   {imperfectBase, textByPath{"tests/tax.sh": "true\n"}, `^hold: .*commands: tests/tax.sh\.$`},
		"new failure":             {imperfectBase, newPrice, `^fail: newly failing: price.sh case\.`},
		"known flaky test":        {flakyBase, harmlessEdit, `^pass: .*Flaky on the base too: flaky.sh case\.`},
		"newly found flaky test":  {lateFlakyBase, harmlessEdit, `^pass: .*Flaky on the base too: flaky.sh case\.`},
		"flaky in every retry":    {addFiles(lateFlakyBase, textByPath{"tests/flaky.sh": "echo >> $STATE; case $(wc -l < $STATE) in *[2-5]) false;; esac\n"}), harmlessEdit, `^pass: .*Flaky on the base too: flaky.sh case\.`},
		"flaky test now broken":   {flakyBase, textByPath{"tests/flaky.sh": "false\n"}, `^fail: newly failing: flaky.sh case\.`},
		"added flaky test":        {imperfectBase, textByPath{"tests/new.sh": toggleCommand}, `^fail: new and flaky: new.sh case\.`},
		"test made flaky":         {imperfectBase, textByPath{"lib.sh": libraryText + "case $f in *price*) [ -e $STATE ] || { : > $STATE; price=0; };; esac\n"}, `^hold: .*fail in some runs: price.sh case`},
		"added test":              {imperfectBase, textByPath{"tests/new.sh": "true\n", "tests/price.sh": imperfectBase["tests/price.sh"] + "[ $price -gt 0 ]\n"}, `^pass`},
		"added fixture":           {fixtureBase, textByPath{"lib.sh": libraryText + "formats=new\n", "testdata/new.golden": "new\n"}, `^hold: .*with the base's, newly failing: formats.sh case`},
		"deleted test":            {imperfectBase, textByPath{"tests/price.sh": ""}, `^hold: .*missing.*: price.sh case`},
		"deleted failing test":    {imperfectBase, textByPath{"tests/tax.sh": ""}, `^hold: .*missing.*: tax.sh case`},
		"skipped by the code":     {imperfectBase, textByPath{"lib.sh": "exit 77\n"}, `^hold: .*missing.*: price.sh case, tax.sh case`},
		"new expectation":         {imperfectBase, addFiles(newPrice, textByPath{"tests/price.sh": ". ./lib.sh\n[ $price = 12 ]\n"}), `^hold: .*with the base's, newly failing: price.sh case`},
		"emptied test":            {imperfectBase, textByPath{"tests/price.sh": "true\n"}, `^hold: .*rewrites existing tests or their commands: tests/price.sh`},
		"command replaced":        {imperfectBase, addFiles(newPrice, textByPath{"run.sh": "true\n"}), `^fail: With the base's tests and commands, newly failing: price.sh case`},
		"unattributed failure":    {imperfectBase, textByPath{"run.sh": "echo 'not ok - tax.sh case'; echo 1..2; exit 1\n"}, `^fail: .*has 1 results, and plans 2`},
		"unnamed, harmless":       {unnamedBase, harmlessEdit, `^pass: Passed .* sh run.sh., with confinement by none\.$`},
		"unnamed, early exit":     {unnamedBase, textByPath{"lib.sh": "exit 0\n"}, `^hold: .*not run to their end: tests/price.sh`},
		"unnamed, command broken": {unnamedBase, addFiles(newPrice, textByPath{"run.sh": "true\n"}), `^hold: .*with the base's, .* exits with 1`},
	} {
		t.Run(name, func(t *testing.T) {
			code, change := openRepository(t, config.FastForward, test.baseFiles, test.changedFiles)
			outcome, err := code.VerifyChange(t.Context(), "item", change)
			assertVerdict(t, outcome, err, test.expected)
		})
	}
}

func TestPullRequestNamesARewrittenTestWithoutAHold(t *testing.T) {
	code, change := openRepository(t, config.PullRequest, imperfectBase, textByPath{"tests/price.sh": "true\n"})
	outcome, err := code.VerifyChange(t.Context(), "item", change)
	assertVerdict(t, outcome, err, `^pass: .*rewritten in: tests/price.sh\.`)
}

func TestBasePassesWithAFewNamedFailures(t *testing.T) {
	for runner, expected := range map[string]string{
		tapRunner: `^pass: .* Failing: tax.sh case\.$`, "exit 3\n": `^fail: .* exits with 3\.$`,
		"for i in $(seq 11); do echo not ok - t$i; done; echo 1..11; exit 1\n": `^fail: 11 of its 11 tests fail`,
	} {
		code, change := openRepository(t, config.PullRequest, addFiles(imperfectBase, textByPath{"run.sh": runner}), nil)
		var subjects []string
		code.OnProgress = func(progress Progress) { subjects = append(subjects, progress.Subject) }
		outcome, err := code.VerifyBase(t.Context(), "item", change.Base)
		if assertVerdict(t, outcome, err, expected); len(subjects) == 0 || subjects[0] != "item, the base "+change.Base.Short() {
			t.Errorf("progress = %q, expected the item and its base", subjects)
		}
	}
}

func TestProofIgnoresTheFailuresOfTheBase(t *testing.T) {
	for testText, expected := range map[string]string{"true\n": `^fail: They pass without it too`, ". ./lib.sh\n[ -n \"$unit\" ]\n": `^pass: .*newly failing: unit.sh case\.$`} {
		code, change := openRepository(t, config.PullRequest, imperfectBase, textByPath{"lib.sh": libraryText + "unit=kg\n", "tests/unit.sh": testText})
		outcome, err := code.ProveChange(t.Context(), "item", change)
		assertVerdict(t, outcome, err, expected)
	}
}

func TestOutcomesOmitTheLinesOfCredentialFiles(t *testing.T) {
	const line = "DATABASE=orchard-7"
	baseFiles := textByPath{".env": line + "\n", "run.sh": "echo \"not ok - $(cat .env)\"; echo 1..1; exit 1\n"}
	code, change := openRepository(t, config.PullRequest, baseFiles, textByPath{"lib.sh": libraryText})
	for name, runChecks := range map[string]func() (Outcome, error){
		"base":   func() (Outcome, error) { return code.VerifyBase(t.Context(), "item", change.Base) },
		"change": func() (Outcome, error) { return code.VerifyChange(t.Context(), "item", change) },
		"proof":  func() (Outcome, error) { return code.ProveChange(t.Context(), "item", change) },
	} {
		outcome, err := runChecks()
		if gatewaytest.Must(t, err); strings.Contains(fmt.Sprint(outcome), line) || !strings.Contains(outcome.Output, keys.RedactedPrefix) {
			t.Errorf("outcome of the %s = %+v, expected the line of .env to be redacted", name, outcome)
		}
	}
}
