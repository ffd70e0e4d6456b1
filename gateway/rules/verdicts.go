package rules

import (
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/events/patch"
	"spiral/events/work"
)

// checkVerdictGrounds enforces [CheckGrounds] since format 3. A verdict's record is that of the change, so the rule reads the diff
// from the verdict's own commit.
func (c *checker) checkVerdictGrounds(item *work.Item, verdict *events.Verdict) *Violation {
	if c.council.Format < 3 {
		return nil
	}
	diff, err := c.Files(events.RecordDir + "/" + bundle.FormatRecordFileName(0))
	if err != nil || c.Record != item.Change.Record {
		return NewViolation(Evidence, "the record of a verdict must be the record of the change that it judges")
	}
	return CheckGrounds(patch.Parse(string(diff)), verdict.Verdict, item.ListCitedEvidence(verdict.Evidence))
}

// maxSuggestedLocations is the number of changed locations that a rejection lists.
const maxSuggestedLocations = 8

// CheckGrounds returns a violation unless some of citedEvidence bears on the change whose diff is files. A pass needs a line that
// the change touches. A failure needs any line of a changed file, or a failed check.
func CheckGrounds(files patch.Patch, result events.VerdictResult, citedEvidence []events.Evidence) *Violation {
	bearsOnChange := func(evidence events.Evidence) bool {
		if evidence.Kind != events.CodeCitation {
			return result == events.Fail && !evidence.Passed && evidence.Kind != events.Unchanged
		}
		_, isTouched := files.FindChangedLine(evidence.Path, evidence.Line, evidence.Line)
		return isTouched || result == events.Fail && files.FindFile(evidence.Path) != nil
	}
	if slices.ContainsFunc(citedEvidence, bearsOnChange) {
		return nil
	}
	return NewViolation(Evidence, "no evidence bears on the change: %s", DescribeGrounds(files))
}

// DescribeGrounds states what CheckGrounds requires of a verdict on files.
func DescribeGrounds(files patch.Patch) string {
	return "`evidence` must have, as PATH:LINE, a changed line that the verdict rests on, such as one in " +
		strings.Join(files.ListChangedLines(maxSuggestedLocations), ", ") + "; a failing verdict may instead cite another line of a changed file, or a failed check"
}
