package codebase

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"spiral/events"
	"spiral/events/routing"
	"spiral/store/code/changes"
	"spiral/store/code/sandbox"
)

// CheckSandbox returns an error if model-written code cannot be sandboxed on this machine.
func (c *Codebase) CheckSandbox(ctx context.Context) error { return c.runner.CheckAvailable(ctx) }

// DisableSandbox makes the checks run with the user's own privileges.
func (c *Codebase) DisableSandbox() { c.runner.Unconfined = true }

// Outcome is the result of the repository's own checks on a commit, with secrets redacted.
type Outcome struct {
	Passed          bool
	Summary, Output string
	Tests           events.TestResults
	// Holds lists the reasons why a change without a new failure needs a person's acceptance.
	Holds []string
}

// VerifyBase builds and tests the team's commit base for the named item. It passes if no more than a few named tests fail.
func (c *Codebase) VerifyBase(ctx context.Context, item string, base events.Hash) (Outcome, error) {
	v := &verifier{Codebase: c, item: item, base: base}
	result, err := v.recordBaseline(ctx)
	if err != nil {
		return Outcome{}, err
	}
	failingTests := v.baseline.ListFailing()
	outcome := Outcome{Output: result.Output, Tests: newTestResults(failingTests, v.baseline.ListFlaky(), nil)}
	switch testCount := len(v.baseline.RangeByTest); {
	case v.baseline.Problem != "":
		outcome.Summary = v.baseline.Problem + "."
	case len(failingTests) > fewFailureCount && 4*len(failingTests) > testCount:
		outcome.Summary = fmt.Sprintf("%d of its %d tests fail: %s.", len(failingTests), testCount, formatNames(failingTests))
	default:
		outcome.Passed, outcome.Summary = true, c.describePass(result)+describeTests("Failing", failingTests)+describeTests("Flaky", v.baseline.ListFlaky())
	}
	return c.redactOutcome(ctx, base, outcome)
}

// fewFailureCount is the number of failing tests up to which a base passes, whatever the size of its suite. More failures, in over
// a quarter of the suite, suggest that the sandbox lacks something.
const fewFailureCount = 10

// VerifyChange builds and tests the change of the named item, and compares the results with those of its base. If the change
// edits the tests or their commands, it also runs the base's version of those on the changed code.
func (c *Codebase) VerifyChange(ctx context.Context, item string, change *changes.Change) (Outcome, error) {
	v := &verifier{Codebase: c, item: item, base: change.Base}
	if err := v.loadBaseline(ctx); err != nil {
		return Outcome{}, err
	}
	head, err := v.runAndCompare(ctx, variant{description: "the change", commit: change.Head, repeatsNewTests: true})
	if err != nil {
		return Outcome{}, err
	}
	gate := &gateResult{failure: head.describeFailure()}
	if gate.failure == "" {
		if gate, err = v.runGate(ctx, change, head); err != nil {
			return Outcome{}, err
		}
	}
	outcome := Outcome{Output: head.result.Output + gate.output, Tests: newTestResults(head.Failing, head.Flaky, gate.fixedTests)}
	notes := describeTests("Flaky on the base too", head.Flaky) + describeTests("Failing on the base too", head.Failing) + describeTests("Fixed", gate.fixedTests)
	switch {
	case gate.failure != "":
		outcome.Summary = gate.failure + "." + notes
	case len(gate.holds) > 0:
		outcome.Holds, outcome.Summary = gate.holds, "Held for a person: "+strings.Join(gate.holds, "; ")+"."+notes
	default:
		outcome.Passed, outcome.Summary = true, c.describePass(head.result)+describeTests("Existing tests or commands rewritten in", gate.rewrittenPaths)+notes
		// The commit becomes a base when it lands.
		head.history.InheritFlakiness(v.baseline)
		if err := writeHistory(c.getHistoryPath(change.Head, false), &head.history); err != nil {
			return Outcome{}, err
		}
	}
	return c.redactOutcome(ctx, change.Base, outcome)
}

// ProveChange runs the change's tests without its source files. It passes if that causes a failure that the base does not have.
func (c *Codebase) ProveChange(ctx context.Context, item string, change *changes.Change) (Outcome, error) {
	v := &verifier{Codebase: c, item: item, base: change.Base}
	files, err := c.classifyChange(ctx, change)
	if err != nil {
		return Outcome{}, err
	}
	commit, err := c.FilterChange(ctx, change, func(path string) bool { return files.kindByPath[path] != routing.SourceFile })
	if err != nil {
		return Outcome{}, err
	}
	if err := v.loadBaseline(ctx); err != nil {
		return Outcome{}, err
	}
	run, err := v.runAndCompare(ctx, variant{description: "the change's tests without its code", commit: commit})
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{Output: run.result.Output, Summary: "They pass without it too, and so do not test it."}
	if failure := run.describeFailure(); failure != "" {
		outcome.Passed, outcome.Summary = true, "They fail without it, as they should: "+failure+"."
	}
	return c.redactOutcome(ctx, change.Base, outcome)
}

func (c *Codebase) describePass(result sandbox.Result) string {
	verdict := "Passed"
	if !result.Passed {
		verdict = "No new failure in"
	}
	return fmt.Sprintf("%s `%s`, with confinement by %s.", verdict, strings.Join(slices.Concat(c.runner.Build, c.runner.Test), "; "), result.Confinement)
}

const (
	// maxRecordedNames limits each list of events.TestResults, and maxSummaryNames each list in a summary.
	maxRecordedNames = 50
	maxSummaryNames  = 4
	maxNameLength    = 200
)

func newTestResults(failing, flaky, fixed []string) events.TestResults {
	return events.TestResults{Failing: truncateNames(failing, maxRecordedNames), Flaky: truncateNames(flaky, maxRecordedNames), Fixed: truncateNames(fixed, maxRecordedNames)}
}

func truncateNames(names []string, limit int) (truncatedNames []string) {
	for _, name := range names[:min(len(names), limit)] {
		truncatedNames = append(truncatedNames, events.TruncateLine(name, maxNameLength))
	}
	return truncatedNames
}

func formatNames(names []string) string {
	text := strings.Join(truncateNames(names, maxSummaryNames), ", ")
	if len(names) > maxSummaryNames {
		text += fmt.Sprintf(" and %d more", len(names)-maxSummaryNames)
	}
	return text
}

// describeTests returns a sentence with a leading space that lists names, or "" if there are none.
func describeTests(label string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return " " + label + ": " + formatNames(names) + "."
}

// acquireWorkTree locks the first work tree that no process is using. Work trees are reused, so that a checkout writes only the
// changed files.
func (c *Codebase) acquireWorkTree() (dir string, release func(), err error) {
	if err := os.MkdirAll(c.workTreeDirectory, 0o700); err != nil {
		return "", nil, err
	}
	for number := 1; ; number++ {
		dir = filepath.Join(c.workTreeDirectory, strconv.Itoa(number))
		lock := flock.New(dir + ".seat")
		if isAcquired, err := lock.TryLock(); isAcquired || err != nil {
			return dir, func() { lock.Close() }, err
		}
	}
}
