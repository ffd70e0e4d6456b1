package testreport

import (
	"slices"
	"strconv"
	"strings"

	"spiral/events/lazy"
)

// nameSeparator separates the file, the suites and the title in a test's name.
const nameSeparator = " > "

// suiteStack tracks the open suites of a format that nests tests by indentation.
type suiteStack struct {
	*parser
	suites []openSuite
}

type openSuite struct {
	name                      string
	indent                    int
	hasTests, hasFailingTests bool
}

func (s *suiteStack) openSuite(indent int, name string) {
	s.suites = append(slices.DeleteFunc(s.suites, func(suite openSuite) bool { return suite.indent >= indent }), openSuite{name: name, indent: indent})
}

// fileFailurePattern matches the names under which node:test, node-tap and ava report that a whole file failed.
var fileFailurePattern = lazy.Regexp(`^\S+\.[cm]?[jt]sx?( exited .*)?$|^(Uncaught exception|Unhandled rejection|No tests found|Internal error) in |^Exited because `)

// closeTest adds the result of a test or suite. A suite counts only if it fails although none of its tests does.
func (s *suiteStack) closeTest(indent int, name string, result status) {
	var closedSuite openSuite
	for len(s.suites) > 0 && s.suites[len(s.suites)-1].indent >= indent {
		closedSuite, s.suites = s.suites[len(s.suites)-1], s.suites[:len(s.suites)-1]
	}
	var names []string
	for i := range s.suites {
		suite := &s.suites[i]
		names, suite.hasTests, suite.hasFailingTests = append(names, suite.name), true, suite.hasFailingTests || result == failed
	}
	switch {
	case closedSuite.hasTests && (result != failed || closedSuite.hasFailingTests):
	case result == failed && len(names) == 0 && fileFailurePattern().MatchString(name):
		s.markIncomplete("%s fails outside its tests", name)
	default:
		s.addResult(strings.Join(append(names, name), nameSeparator), result)
	}
}

var (
	nodeSuitePattern     = lazy.Regexp(`^( *)▶ (.*)$`)
	nodeResultPattern    = lazy.Regexp(`^( *)([✔✖﹣⚠]) (.*) \([0-9.e-]+ms\)( # .*)?$`)
	nodeTotalsPattern    = lazy.Regexp(`^ℹ tests \d+$`)
	nodeCancelledPattern = lazy.Regexp(`^[ℹ#] cancelled [1-9]`)
)

// parseNodeSpec reads the spec reporter of node:test.
func (p *parser) parseNodeSpec(lines []string) (remainingLines []string) {
	if slices.ContainsFunc(lines, nodeCancelledPattern().MatchString) {
		p.markIncomplete("a timeout or a failing hook cancels tests")
	}
	if !slices.ContainsFunc(lines, nodeTotalsPattern().MatchString) {
		return lines
	}
	stack := suiteStack{parser: p}
	for i, line := range lines {
		if match := nodeSuitePattern().FindStringSubmatch(line); match != nil {
			stack.openSuite(len(match[1]), match[2])
			continue
		}
		// The details at the end repeat each failure after its location.
		if match := nodeResultPattern().FindStringSubmatch(line); match != nil && (i == 0 || !strings.HasPrefix(lines[i-1], "test at ")) {
			result := map[string]status{"✔": passed, "✖": failed}[match[2]]
			if match[4] != "" {
				result = skipped
			}
			if stack.closeTest(len(match[1]), match[3], result); result == passed {
				continue
			}
		}
		remainingLines = append(remainingLines, line)
	}
	return remainingLines
}

var (
	tapResultPattern  = lazy.Regexp(`^( *)(ok|not ok)(?: +\d+)?(?: +-)?(?: +(.*?))??( +# *(?i:skip|todo)\b.*| +# time=.*)?$`)
	tapPlanPattern    = lazy.Regexp(`^1\.\.(\d+)( +#.*)?$`)
	tapSubtestPattern = lazy.Regexp(`^( *)# Subtest: (.*)$`)
)

// parseTAP reads the Test Anything Protocol. Without subtests, a comment names the assertions that follow it, as in tape.
func (p *parser) parseTAP(lines []string) (remainingLines []string) {
	if !slices.ContainsFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "TAP version ") || tapPlanPattern().MatchString(line)
	}) {
		return lines
	}
	stack, hasSubtests := suiteStack{parser: p}, slices.ContainsFunc(lines, tapSubtestPattern().MatchString)
	plannedCount, resultCount := 0, 0
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if match := tapSubtestPattern().FindStringSubmatch(line); match != nil {
			stack.openSuite(len(match[1]), match[2])
			continue
		}
		if match := tapResultPattern().FindStringSubmatch(line); match != nil {
			result, end := selectTAPStatus(match[2], match[4]), findDiagnosticsEnd(lines, i)
			if stack.closeTest(len(match[1]), match[3], result); match[1] == "" {
				resultCount++
			}
			if result != passed {
				remainingLines = append(remainingLines, lines[i:end+1]...)
			}
			i = end
			continue
		}
		if match := tapPlanPattern().FindStringSubmatch(line); match != nil {
			count, _ := strconv.Atoi(match[1]) // an overflow yields a count that matches no run
			plannedCount += count
		} else if comment, isComment := strings.CutPrefix(line, "# "); isComment && !hasSubtests {
			stack.openSuite(-1, comment)
		} else if strings.HasPrefix(strings.TrimSpace(line), "Bail out!") {
			p.markIncomplete("the run bails out")
		}
		remainingLines = append(remainingLines, line)
	}
	if plannedCount != resultCount {
		p.markIncomplete("the TAP output has %d results, and plans %d", resultCount, plannedCount)
	}
	return remainingLines
}

func selectTAPStatus(verdict, directive string) status {
	switch {
	case directive != "" && !strings.Contains(directive, "# time="):
		return skipped
	case verdict == "ok":
		return passed
	}
	return failed
}

// findDiagnosticsEnd returns the index of the last line of the YAML block after the result at index, or index if there is none.
func findDiagnosticsEnd(lines []string, index int) int {
	if index+1 == len(lines) || strings.TrimSpace(lines[index+1]) != "---" {
		return index
	}
	indent := strings.TrimSuffix(lines[index+1], "---")
	for end := index + 2; end < len(lines) && (lines[end] == "" || strings.HasPrefix(lines[end], indent)); end++ {
		if lines[end] == indent+"..." {
			return end
		}
	}
	return index
}
