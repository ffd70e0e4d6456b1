package testreport

import (
	"strconv"
	"strings"

	"spiral/events/lazy"
)

var (
	pytestResultPattern = lazy.Regexp(`^(PASSED|FAILED|ERROR) ([^\s\[]+(?:\[.*?\])?)(?: - .*)?$`)
	pytestTotalsPattern = lazy.Regexp(`^(?:=+ )?\d+ [a-z]+.* in [0-9.]+s\b`)
	pytestCountPattern  = lazy.Regexp(`(\d+) (passed|failed|error)`)
)

// parsePytest reads pytest's short test summary, and checks it against the totals.
func (p *parser) parsePytest(lines []string) (remainingLines []string) {
	isInSummary, namedCountByStatus := false, map[status]int{}
	for _, line := range lines {
		switch match := pytestResultPattern().FindStringSubmatch(line); {
		case strings.HasPrefix(line, "=") && strings.Contains(line, " short test summary info "):
			isInSummary = true
		case !isInSummary && (!strings.HasPrefix(line, "=") || !pytestTotalsPattern().MatchString(line)):
		case match != nil && match[1] == "PASSED":
			p.addResult(match[2], passed)
			namedCountByStatus[passed]++
			continue
		case match != nil && strings.Contains(match[2], "::"):
			p.addResult(match[2], failed)
			namedCountByStatus[failed]++
		case strings.HasPrefix(line, "!!!"):
			p.markIncomplete("pytest reports %q", strings.Trim(line, "! "))
		case pytestTotalsPattern().MatchString(line):
			p.checkPytestTotals(line, namedCountByStatus)
			isInSummary, namedCountByStatus = false, map[status]int{}
		}
		remainingLines = append(remainingLines, line)
	}
	return remainingLines
}

func (p *parser) checkPytestTotals(line string, namedCountByStatus map[status]int) {
	failedCount := 0
	for _, match := range pytestCountPattern().FindAllStringSubmatch(line, -1) {
		if count, _ := strconv.Atoi(match[1]); match[2] == "passed" { // the pattern matches only digits
			p.addUnnamedPasses(count - namedCountByStatus[passed])
		} else {
			failedCount += count
		}
	}
	if failedCount != namedCountByStatus[failed] {
		p.markIncomplete("pytest counts %d failures, and names %d tests", failedCount, namedCountByStatus[failed])
	}
}
