package testreport

import (
	"strings"

	"spiral/events/lazy"
)

var (
	cargoTargetPattern = lazy.Regexp(`^ +(?:Running (?:unittests )?(\S+) \(.*/(\w+)-[0-9a-f]+(?:\.exe)?\)|Doc-tests \S+)$`)
	// cargoResultPattern omits the line number of a documentation test, which changes with any edit above it.
	cargoResultPattern  = lazy.Regexp(`^test (.+?)(?: \(line \d+\))?(?: - (?:should panic|compile fail|compile))? \.\.\. (ok|FAILED|ignored)\b`)
	cargoSummaryPattern = lazy.Regexp(`^error: \d+ targets? failed`)
)

// parseCargo reads the output of cargo test.
func (p *parser) parseCargo(lines []string) (remainingLines []string) {
	var prefix string
	unfinishedTargetCount, hasStopped := 0, false
	for _, line := range lines {
		if match := cargoTargetPattern().FindStringSubmatch(line); match != nil {
			if prefix, unfinishedTargetCount = "", unfinishedTargetCount+1; match[1] != "" {
				prefix = match[2] + " " + match[1] + nameSeparator
			}
		} else if match := cargoResultPattern().FindStringSubmatch(line); match != nil && unfinishedTargetCount > 0 {
			result := map[string]status{"ok": passed, "FAILED": failed}[match[2]]
			if p.addResult(prefix+match[1], result); result == passed {
				continue
			}
			hasStopped = hasStopped || result == failed
		} else if strings.HasPrefix(line, "test result: ") && unfinishedTargetCount > 0 {
			unfinishedTargetCount--
		} else if cargoSummaryPattern().MatchString(line) {
			hasStopped = false
		}
		remainingLines = append(remainingLines, line)
	}
	if unfinishedTargetCount > 0 {
		p.markIncomplete("a test binary ends without a result")
	} else if hasStopped {
		p.markIncomplete("cargo skips the remaining targets after a failure, so add --no-fail-fast")
	}
	return remainingLines
}
