// Package testreport reads per-test results from the output of test commands, and compares the results of two commits.
//
// It supports go test, node:test, TAP, jest, vitest, mocha, pytest and cargo test. It fails safe: a failure that it cannot
// attribute to named tests is reported as a problem, which no comparison excuses.
package testreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events/lazy"
)

// Counts is the number of executions of the tests that share a name, in one run. A skipped test does not count.
type Counts struct{ Executed, Failed int }

// Report is the result of one run of the build and test commands.
type Report struct {
	CountsByTest map[string]Counts
	// Problem describes the first failure that cannot be attributed to named tests, or is empty.
	Problem string
}

type status int

const (
	skipped status = iota
	passed
	failed
)

// unnamedTests is the name under which the passing tests are counted that a runner reports only as a total.
const unnamedTests = "(tests that the output does not name)"

// parser collects the results in the output of one command.
type parser struct {
	countsByTest map[string]Counts
	failureCount int
	// incompleteReason explains why the named failures may not be the only cause of a non-zero exit code.
	incompleteReason string
}

func (p *parser) addResult(name string, result status) {
	counts := p.countsByTest[name]
	switch result {
	case skipped:
		return
	case failed:
		counts.Failed++
		p.failureCount++
	case passed:
	}
	counts.Executed++
	p.countsByTest[name] = counts
}

func (p *parser) addUnnamedPasses(count int) {
	if count > 0 {
		p.countsByTest[unnamedTests] = Counts{Executed: p.countsByTest[unnamedTests].Executed + count}
	}
}

func (p *parser) markIncomplete(format string, args ...any) {
	p.incompleteReason = cmp.Or(p.incompleteReason, fmt.Sprintf(format, args...))
}

var escapeSequencePattern = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// AddCommand adds the results in the complete output of a test command. It returns the output without the machine-readable
// reports and the lines about passing tests.
func (r *Report) AddCommand(commandLine, output string, exitCode int) string {
	if r.CountsByTest == nil {
		r.CountsByTest = map[string]Counts{}
	}
	p := parser{countsByTest: r.CountsByTest}
	lines := strings.Split(strings.ReplaceAll(escapeSequencePattern().ReplaceAllString(output, ""), "\r\n", "\n"), "\n")
	for _, parse := range []func([]string) []string{p.parseGo, p.parseJest, p.parseNodeSpec, p.parseTAP, p.parsePytest, p.parseCargo, p.parseEndMarkers} {
		lines = parse(lines)
	}
	if exitCode != 0 {
		if p.failureCount > 0 {
			p.detectHiddenFailures(commandLine, lines)
		}
		switch problem := fmt.Sprintf("`%s` exits with %d", commandLine, exitCode); {
		case p.incompleteReason != "":
			r.Problem = cmp.Or(r.Problem, problem+": "+p.incompleteReason)
		case p.failureCount == 0:
			r.Problem = cmp.Or(r.Problem, problem)
		}
	}
	return strings.Join(lines, "\n")
}

var (
	bailPattern         = lazy.Regexp(`\s(--bail|--fail-fast|--?(test\.)?failfast)\b`)
	otherFailurePattern = lazy.Regexp(`^(Jest: .*threshold.* not met|ERROR: Coverage for |FAIL Required test coverage|ℹ Error: .*coverage does not meet|⎯+ Unhandled Errors)`)
	runnerPattern       = lazy.Regexp(`^(> )?\s*(\S+=\S+ +|(npx|nyc|c8|cross-env|python3? -m) +|-\S+ +)*` +
		`((mocha|jest|vitest|ava|tape?|pytest|node( +\S+)* +(--)?test|go test|cargo test)\b|(npm|pnpm|yarn) (run )?(test|unit|spec))`)
	scriptCallPattern = lazy.Regexp(`^\s*npm (?:run )?(\S+)`)
)

// detectHiddenFailures looks for signs that the named failures stopped other tests, or are not the only failures. npm prints
// each script that it runs after "> ".
func (p *parser) detectHiddenFailures(commandLine string, lines []string) {
	scripts := []string{commandLine}
	for _, line := range lines {
		if script, isScript := strings.CutPrefix(line, "> "); isScript {
			scripts = append(scripts, script)
		} else if otherFailurePattern().MatchString(line) {
			p.markIncomplete("it also reports %q", strings.Trim(line, "⎯ "))
		}
	}
	for _, script := range scripts {
		if option := bailPattern().FindString(script); option != "" {
			p.markIncomplete("%s stops it at the first failing test", strings.TrimSpace(option))
		}
		commands := strings.Split(script, "&&")
		lastCommand := commands[len(commands)-1]
		call := scriptCallPattern().FindStringSubmatch(lastCommand)
		hasLastCommandRun := call != nil && slices.ContainsFunc(scripts, func(other string) bool { return other != script && strings.HasSuffix(" "+other, " "+call[1]) })
		if !hasLastCommandRun && slices.ContainsFunc(commands[:len(commands)-1], runnerPattern().MatchString) {
			p.markIncomplete("a failing test can keep `%s` from running, so list each command separately in `test`", strings.TrimSpace(lastCommand))
		}
	}
}
