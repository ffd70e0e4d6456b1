package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"spiral/store/code/testreport"
)

// exitCodeSeparator is between the marker and the exit code that the script prints after a failed test command.
const exitCodeSeparator = ":"

// enableReports makes j a verification, in which the test runners report every test.
func (j *job) enableReports() error {
	preloadPath := filepath.Join(j.scratchDir, "preload.cjs")
	j.isVerification = true
	j.setEnv("GOFLAGS", goFlags+" "+testreport.GoFlag)
	j.setEnv("PYTEST_ADDOPTS", testreport.PytestOptions)
	j.setEnv("NODE_OPTIONS", `--require "`+j.addMount(preloadPath, "/spiral/preload.cjs", false)+`"`)
	return os.WriteFile(preloadPath, testreport.NodePreload, 0o600)
}

// isTestCommand reports whether the command line at index is a test command. A failing test command does not stop the next one,
// because its failures may be excused.
func (j *job) isTestCommand(index int) bool { return j.isVerification && index >= len(j.Build) }

// readReport sets the report of result from the complete outputs, and returns them without the lines about passing tests.
func (j *job) readReport(result *Result, marker string, commandLines, outputs []string) []string {
	switch {
	case result.Exit < 0:
		result.Report.Problem = fmt.Sprintf("`%s` was stopped at its limit of time or output", result.Command)
	case !j.isTestCommand(len(outputs)-1) && !result.Passed:
		result.Report.Problem = fmt.Sprintf("`%s` exits with %d", result.Command, result.Exit)
	}
	outputs = slices.Clone(outputs)
	var failedCommand string
	for i := len(j.Build); i < len(outputs); i++ {
		output, exitText, _ := strings.Cut(outputs[i], marker+exitCodeSeparator)
		exitText, _, _ = strings.Cut(exitText, "\n")
		exitCode, _ := strconv.Atoi(exitText) // the text is empty after a command that passed
		if outputs[i] = result.Report.AddCommand(commandLines[i], j.relativizePaths(output), exitCode); exitCode != 0 {
			failedCommand = commandLines[i]
		}
	}
	if result.Exit > 0 {
		result.Command = cmp.Or(failedCommand, result.Command)
	}
	return outputs
}
