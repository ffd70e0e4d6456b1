package items

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/lazy"
	"spiral/events/patch"
	"spiral/gateway/rules"
	"spiral/harness"
)

// locationPattern matches PATH:LINE or PATH:FIRST-LAST, and any remark after it.
var locationPattern = lazy.Regexp(`^(?:\./)?(.+?):(\d{1,9})(?:-(\d{1,9}))?(?:[\s:,].*)?$`)

// validateVerdict applies the rules for a verdict before its citations have event IDs.
func (s *step) validateVerdict(ctx context.Context, answer *bundle.Answer) error {
	s.verdict = &events.Verdict{
		Version: s.item.Change.Version, Verdict: answer.Verdict, Confidence: answer.Confidence, Unknowns: answer.Unknowns, Findings: answer.Findings,
	}
	files := patch.Parse(string(s.change.Patch))
	var problems []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(answer.Evidence))) {
		if problem := s.resolveCitation(ctx, files, strings.TrimSpace(name)); problem != "" {
			problems = append(problems, problem)
		}
	}
	if len(answer.Evidence) == 0 {
		problems = append(problems, "a verdict needs evidence")
	}
	if violation := rules.CheckJudgement(s.verdict); violation != nil {
		problems = append(problems, violation.Detail)
	}
	if len(problems) > 0 {
		// State every problem and the requirement, so that one repair is enough.
		return harness.WrapViolation(rules.NewViolation(rules.Evidence, "%s; %s", strings.Join(problems, "; "), rules.DescribeGrounds(files)), s.verdict)
	}
	if s.localErr != nil {
		return nil //nolint:nilerr // localErr is returned after the answer is recorded
	}
	citedEvidence := s.item.ListCitedEvidence(s.verdict.Evidence)
	for _, citation := range s.citations {
		citedEvidence = append(citedEvidence, *citation)
	}
	return harness.WrapViolation(rules.CheckGrounds(files, answer.Verdict, citedEvidence), s.verdict)
}

// resolveCitation resolves name as a piece of evidence in the bundle, or as a location in the reviewed commit, whose diff is files.
// A range resolves to its first changed line. It returns the reason if name does not resolve.
func (s *step) resolveCitation(ctx context.Context, files patch.Patch, name string) (problem string) {
	if id, found := s.item.ResolveCitation(name); found {
		s.verdict.Evidence = append(s.verdict.Evidence, id)
		return ""
	}
	path, firstLine, lastLine := parseCitedRange(name)
	line, isTouched := files.FindChangedLine(path, firstLine, lastLine)
	if isTouched && line == 0 {
		s.addCitation(path, 0, path)
		return ""
	}
	line = cmp.Or(line, firstLine)
	location := fmt.Sprintf("%s:%d", path, line)
	text, found, err := s.code.ReadLine(ctx, s.item.Head(), location)
	// A changed line may be unreadable: it is in a credential file, or follows a deletion at the end of the file.
	if s.localErr = cmp.Or(s.localErr, err); found || isTouched || err != nil {
		s.addCitation(path, line, location+": "+text)
		return ""
	}
	_, suffix, _ := strings.Cut(name, "@")
	if version, err := strconv.Atoi(suffix); err == nil && version < s.item.Change.Version {
		return fmt.Sprintf("the evidence %q belongs to an older version of the change, which is at version %d", name, s.item.Change.Version)
	}
	return fmt.Sprintf("the evidence %q does not resolve to a line or a part of the bundle", events.TruncateLine(name, maxEntryBytes))
}

// parseCitedRange parses a location. The lines are zero if it is only a path.
func parseCitedRange(location string) (path string, firstLine, lastLine int) {
	match := locationPattern().FindStringSubmatch(location)
	if match == nil {
		return location, 0, 0
	}
	// The pattern admits only valid numbers, and an absent last line counts as zero.
	firstLine, _ = strconv.Atoi(match[2])
	lastLine, _ = strconv.Atoi(match[3])
	return match[1], firstLine, max(firstLine, lastLine)
}

func (s *step) addCitation(path string, line int, summary string) {
	s.citations = append(s.citations, &events.Evidence{
		Kind: events.CodeCitation, Commit: s.item.Head(), Passed: true, Path: path, Line: line, Summary: events.TruncateLine(s.Sanitize(summary), maxSummaryLength/4),
	})
}
