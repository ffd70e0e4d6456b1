package testreport

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"spiral/events/lazy"
)

// jestReport is the JSON report of jest and vitest. [NodePreload] makes mocha print the same format.
type jestReport struct {
	RuntimeErrorCount int `json:"numRuntimeErrorTestSuites"`
	Files             []struct {
		Name, Status string
		Tests        []struct{ FullName, Status string } `json:"assertionResults"`
	} `json:"testResults"`
}

// parseJest reads each JSON report, which is one line. Without one, it reads jest's text.
func (p *parser) parseJest(lines []string) (remainingLines []string) {
	for _, line := range lines {
		var report jestReport
		if start := strings.Index(line, `{"num`); start < 0 || json.Unmarshal([]byte(line[start:]), &report) != nil || report.Files == nil {
			remainingLines = append(remainingLines, line)
			continue
		}
		if report.RuntimeErrorCount > 0 {
			p.markIncomplete("a test file or a hook fails, or the run stops early")
		}
		for _, file := range report.Files {
			previousFailureCount := p.failureCount
			for _, test := range file.Tests {
				p.addResult(file.Name+nameSeparator+strings.TrimSpace(test.FullName), map[string]status{"passed": passed, "failed": failed}[test.Status])
			}
			if file.Status == "failed" && p.failureCount == previousFailureCount {
				p.markIncomplete("%s fails outside its tests", file.Name)
			}
		}
	}
	if len(remainingLines) == len(lines) {
		p.parseJestText(lines)
	}
	return remainingLines
}

var (
	jestFilePattern   = lazy.Regexp(`^ ?(?:PASS|FAIL) +(?:\./)?(.+?)(?: \([0-9.]+ m?s\))?$`)
	jestTotalsPattern = lazy.Regexp(`^Tests: +(?:(\d+) failed, )?(?:\d+ skipped, )?(?:\d+ todo, )?(?:(\d+) passed, )?\d+ total$`)
)

// parseJestText reads jest's default reporter, which names only the failing tests. A script that sets NODE_OPTIONS prints it.
func (p *parser) parseJestText(lines []string) {
	var file string
	var failingTests []string
	for _, line := range lines {
		title, isFailure := strings.CutPrefix(line, "  ● ")
		if match := jestFilePattern().FindStringSubmatch(line); match != nil {
			file = match[1]
		} else if name := file + nameSeparator + strings.ReplaceAll(title, " › ", " "); isFailure && title != "Console" && !slices.Contains(failingTests, name) {
			failingTests = append(failingTests, name)
		} else if match := jestTotalsPattern().FindStringSubmatch(line); match != nil {
			failedCount, _ := strconv.Atoi(match[1]) // an absent count is zero
			passedCount, _ := strconv.Atoi(match[2])
			if p.addUnnamedPasses(passedCount); failedCount != len(failingTests) {
				p.markIncomplete("jest counts %d failing tests, and reports %d failures", failedCount, len(failingTests))
			}
			for _, name := range failingTests {
				p.addResult(name, failed)
			}
			failingTests = nil
		}
	}
}
