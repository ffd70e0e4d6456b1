package markdown

import (
	"fmt"
	"strings"
	"unicode"

	"spiral/events"
	"spiral/events/query"
	"spiral/events/routing"
	"spiral/events/work"
	"spiral/store/code/changes"
	"spiral/store/forge"
)

// FormatItemPullRequest returns the title and body of a work item's pull request: the request, the change, the risk, and each
// verdict with its evidence. For a person's pull request, body is the comment that reports the review.
func FormatItemPullRequest(item *query.ItemDetail) (title, body string) {
	var p pageBuilder
	if title = events.SanitizeLine(item.Title, work.MaxTitleLength); item.IsReviewOnly {
		p.writeLine("**Review of %s:** %s", item.Head, summarizeReview(item))
		p.writeItemEvidence(item)
		p.writeLine("\n---\nModels wrote the verdicts. Spiral does not push to this branch or merge it. %s has the rest.", FormatCode("spiral work show "+item.Name))
		return title, p.String()
	}
	p.writeLine("**Change:** %s", EscapeText(item.Summary, 4*longTextLimit))
	if _, _, isIssue := forge.ParseIssue(item.Source); isIssue && !strings.ContainsFunc(item.Source, unicode.IsSpace) {
		p.writeLine("\nCloses %s", item.Source)
	} else if item.Body != "" {
		p.writeLine("\n**Asked for:** %s", EscapeText(item.Body, 4*longTextLimit))
	}
	if len(item.Criteria) > 0 {
		p.writeHeading("Acceptance criteria")
	}
	for _, criterion := range item.Criteria {
		p.writeLine("- Must: %s", EscapeText(criterion, longTextLimit))
	}
	p.writeItemEvidence(item)
	authors := "A model wrote this"
	if item.IsShared {
		authors = "A model and people wrote this"
	}
	p.writeLine("\n---\n%s, with %s. A comment from an account on the project's roster has it revised. Merge in any style; %s has the rest.",
		authors, events.FormatCount(item.FixCycles, "fix cycle"), FormatCode("spiral work show "+item.Name))
	return title, p.String() + "\n" + changes.FormatTrailer(item.Name) + "\n"
}

// summarizeReview returns the outcome of the review of a person's pull request, as Markdown.
func summarizeReview(item *query.ItemDetail) string {
	verification := "it passes the repository's checks"
	for _, evidence := range item.Evidence {
		if evidence.Kind == events.Checks && evidence.IsHeld() {
			verification = "its verification needs a person's attention"
		} else if evidence.Kind == events.Checks && !evidence.Passed {
			return "the repository's checks fail, so no model has reviewed it."
		}
	}
	var failedSteps []string
	for _, verdict := range item.Verdicts {
		if verdict.Verdict.Verdict == events.Fail {
			failedSteps = append(failedSteps, FormatCode(string(verdict.Step)))
		}
	}
	if len(failedSteps) > 0 {
		return verification + ", and it fails " + strings.Join(failedSteps, " and ") + "."
	}
	return verification + ", and no review fails it."
}

// writeItemEvidence writes the risk of item, its evidence, and each verdict.
func (p *pageBuilder) writeItemEvidence(item *query.ItemDetail) {
	p.writeHeading(fmt.Sprintf("Risk %s, so the %s route", routing.FormatScore(item.Score), EscapeText(item.RouteName, shortTextLimit)))
	for _, factor := range item.Factors {
		p.writeLine("- **%s** (%+.2f): %s", strings.ReplaceAll(factor.Name, "_", " "), factor.Points, EscapeText(factor.Reason, longTextLimit))
	}
	p.writeHeading(fmt.Sprintf("Evidence for version %d, at %s", item.Version, FormatCode(item.Head.Short())))
	evidenceNameByID := item.MapEvidenceNames()
	for _, evidence := range item.Evidence {
		if evidence.Kind != events.CodeCitation {
			p.writeLine("- %s: %s", FormatCode(evidence.Name), EscapeText(evidence.Summary, 2*longTextLimit))
		}
	}
	for _, verdict := range item.Verdicts {
		p.writeLine("- **%s: %s**, with confidence %.2f. %s", EscapeText(string(verdict.Step), shortTextLimit), verdict.Verdict.Verdict, *verdict.Confidence, EscapeText(verdict.Summary, 2*longTextLimit))
		for _, id := range verdict.Evidence {
			p.writeLine("  - Cites %s", FormatCode(evidenceNameByID[id]))
		}
		for _, finding := range verdict.Findings {
			p.writeLine("  - Finds in %s: %s", FormatCode(finding.Path), EscapeText(finding.Problem, longTextLimit))
		}
		for _, unknown := range verdict.Unknowns {
			p.writeLine("  - Could not tell: %s", EscapeText(unknown, longTextLimit))
		}
	}
}
