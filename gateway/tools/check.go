package tools

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/config"
	"spiral/events/fault"
	"spiral/events/lazy"
	"spiral/store/code/sandbox"
)

const (
	maxFindingLength = 400
	// firstShellExitCode is the lowest exit code with which a shell reports a missing program or a signal.
	firstShellExitCode = 126
)

func newCheckCommand(check *config.Check) *command {
	return &command{check.ShellCommand, fmt.Sprintf("the check %q", check.Name)}
}

// NewCheckRun returns the invocation of check. [Workspace.ParseFindings] interprets the result. The invocation fails if the check
// itself is at fault.
func (w *Workspace) NewCheckRun(check *config.Check) *Invocation {
	c, checkedFiles := newCheckCommand(check), cmp.Or(w.Subscription.ExpandTarget(w.Subject), "the task's inputs")
	return w.newInvocation(c, bundle.CheckModel, check.Name, sandbox.Program{}, func(exitCode int, output string, err error) (string, error) {
		if err == nil && isCheckBroken(exitCode, output, w.hasFile) {
			err = errors.New(describeExit(exitCode, output))
		}
		result := fmt.Sprintf("exit %d\n%s", exitCode, output)
		if err == nil {
			return result, nil
		}
		return result, fault.New(fault.Failed, "%s itself failed on %s, so the work is not judged: %w", c.description, checkedFiles, err).
			WithHint("Correct the [[check]] in %s, or its script.", events.SettingsFile).WithStep(fault.Commit)
	})
}

// stackTracePattern matches a script's location in the error message of a shell, Node.js or Python.
var stackTracePattern = lazy.Regexp(events.DepartmentsDir + `/[^/\s]+/scripts/[^\s:"]+(: ?|: line |", line )\d+`)

// isCheckBroken reports whether a check's result describes a fault of the check rather than of the files.
func isCheckBroken(exitCode int, output string, hasFile func(path string) bool) bool {
	if exitCode == 0 || exitCode >= firstShellExitCode {
		return exitCode != 0
	}
	return len(parseFindingLines(output, hasFile)) == 0 && (exitCode > 1 || stackTracePattern().MatchString(output))
}

// ParseFindings returns the findings in the result of a check, or nil if the check passed. If the output names no file of the
// workspace, it returns one finding with an empty path.
func (w *Workspace) ParseFindings(result string) []events.Finding {
	exitLine, output, _ := strings.Cut(result, "\n")
	if exitLine == bundle.PassedCheckLine {
		return nil
	}
	if findings := parseFindingLines(output, w.hasFile); len(findings) > 0 {
		return findings
	}
	return []events.Finding{{Problem: events.TruncateLine(describeExit(1, output), 2*maxQuotedOutputBytes)}}
}

// findingPattern matches PATH:LINE:COLUMN: MESSAGE, with an optional LINE and COLUMN. No path in a project contains a colon.
var findingPattern = lazy.Regexp(`^\s*(?:\./)?([^:]+):(?:(\d+)(?::\d+)?(?::|\s|$))?(.*)$`)

func parseFindingLines(output string, hasFile func(path string) bool) (findings []events.Finding) {
	for line := range strings.Lines(output) {
		match := findingPattern().FindStringSubmatch(strings.TrimRight(line, "\r\n"))
		if match == nil || !hasFile(match[1]) {
			continue
		}
		problem := cmp.Or(events.TruncateLine(match[3], maxFindingLength), "the check rejects it")
		if match[2] != "" {
			problem = fmt.Sprintf("line %.9s: %s", match[2], problem)
		}
		findings = append(findings, events.Finding{Path: match[1], Problem: problem})
	}
	return findings
}
