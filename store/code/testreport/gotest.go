package testreport

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"spiral/events/lazy"
)

var (
	// The patterns of a test are not anchored at the start, because a test's own output may lack a line break.
	goFramePattern   = lazy.Regexp(`=== (RUN|PAUSE|CONT|NAME) +(\S*)$`)
	goResultPattern  = lazy.Regexp(`--- (PASS|FAIL|SKIP): (\S+) \([0-9.]+s\)$`)
	goPackagePattern = lazy.Regexp(`^(ok  |FAIL)\t(\S+)(\t| \[)`)
)

// goPackage is the verbose output of one package, which go test prints contiguously.
type goPackage struct {
	lines []goLine
	// resultsByTest has an entry for each test that has started.
	resultsByTest map[string][]status
	currentTest   string
	// hasFinished is true if the test binary printed its verdict, which it does not do after a panic or a timeout.
	hasFinished bool
}

type goLine struct{ test, text string }

// parseGo reads the output of go test -v or go test -json.
func (p *parser) parseGo(lines []string) (remainingLines []string) {
	current := goPackage{resultsByTest: map[string][]status{}}
	for _, line := range convertGoEvents(lines) {
		match := goPackagePattern().FindStringSubmatch(line)
		if match == nil {
			current.addLine(line)
			continue
		}
		previousFailureCount := p.failureCount
		p.addGoResults(match[2], &current)
		switch {
		case match[1] != "FAIL":
		case match[3] == " [":
			p.markIncomplete("package %s does not build", match[2])
		case !current.hasFinished || p.failureCount == previousFailureCount:
			p.markIncomplete("package %s panics, times out or fails outside its tests", match[2])
		}
		remainingLines = append(append(remainingLines, current.listRelevantLines()...), line)
		current = goPackage{resultsByTest: map[string][]status{}}
	}
	if len(current.resultsByTest) > 0 {
		p.markIncomplete("the output of go test ends inside a package")
	}
	return append(remainingLines, current.listRelevantLines()...)
}

func (g *goPackage) addLine(line string) {
	// Lines that a test logs are indented, and may quote the output of another go test.
	if match := goFramePattern().FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, " ") {
		if g.currentTest = match[2]; match[1] == "RUN" && g.resultsByTest[match[2]] == nil {
			g.resultsByTest[match[2]] = []status{}
		}
		return
	}
	if match := goResultPattern().FindStringSubmatch(line); match != nil && g.resultsByTest[match[2]] != nil {
		result := map[string]status{"PASS": passed, "FAIL": failed, "SKIP": skipped}[match[1]]
		g.resultsByTest[match[2]], g.currentTest = append(g.resultsByTest[match[2]], result), ""
		g.lines = append(g.lines, goLine{match[2], line})
		return
	}
	g.hasFinished = g.hasFinished || line == "FAIL" && len(g.resultsByTest) > 0
	if line != "PASS" || len(g.resultsByTest) == 0 {
		g.lines = append(g.lines, goLine{g.currentTest, line})
	}
}

// listRelevantLines returns the lines that do not belong to a test that passed or was skipped.
func (g *goPackage) listRelevantLines() (lines []string) {
	for _, line := range g.lines {
		if results := g.resultsByTest[line.test]; len(results) == 0 || slices.Contains(results, failed) {
			lines = append(lines, line.text)
		}
	}
	return lines
}

// addGoResults adds the results of g. A failing subtest also fails its parents, which are not counted as failures.
func (p *parser) addGoResults(packagePath string, g *goPackage) {
	hasFailingSubtest := map[string]bool{}
	for name, results := range g.resultsByTest {
		for parent, _, hasParent := strings.CutLast(name, "/"); hasParent && slices.Contains(results, failed); parent, _, hasParent = strings.CutLast(parent, "/") {
			hasFailingSubtest[parent] = true
		}
	}
	for name, results := range g.resultsByTest {
		for _, result := range results {
			if hasFailingSubtest[name] {
				result = passed
			}
			p.addResult(packagePath+"."+name, result)
		}
	}
}

// convertGoEvents replaces the events of go test -json, in which packages are interleaved, with the text of each package.
func convertGoEvents(lines []string) (textLines []string) {
	outputByPackage := map[string][]string{}
	flushPackage := func(name string) {
		if output := strings.Join(outputByPackage[name], ""); output != "" {
			textLines = append(textLines, strings.Split(strings.TrimSuffix(output, "\n"), "\n")...)
		}
		delete(outputByPackage, name)
	}
	for _, line := range lines {
		var event struct{ Action, Package, ImportPath, Test, Output string }
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &event) != nil || event.Action == "" || event.Package+event.ImportPath == "" {
			textLines = append(textLines, line)
			continue
		}
		outputByPackage[event.Package] = append(outputByPackage[event.Package], event.Output)
		if event.Package == "" || event.Test == "" && slices.Contains([]string{"pass", "fail", "skip"}, event.Action) {
			flushPackage(event.Package)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outputByPackage)) {
		flushPackage(name)
	}
	return textLines
}
