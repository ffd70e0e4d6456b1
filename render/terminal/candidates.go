package terminal

import (
	"fmt"

	"spiral/events"
	"spiral/events/query"
)

var styleByCandidateStatus = map[query.CandidateStatus]Style{query.CandidateInUse: Green, query.CandidateRejected: Red, query.CandidatePending: Yellow}

// PrintCandidates prints each candidate of set with its verdict. files is empty, or has the path of each candidate's file.
func (p *Printer) PrintCandidates(set *query.CandidateSet, files []string) {
	const indent = "   "
	for i, candidate := range set.Candidates {
		review, detail := candidate.Review, candidate.Review.Describe()
		if !review.Verdict.IsZero() {
			detail += " (" + review.Verdict.Short() + ")"
		}
		p.writeLine(p.applyStyle(Bold, fmt.Sprintf("%d.", candidate.Number)), p.applyStyle(styleByCandidateStatus[candidate.Status], string(candidate.Status)),
			p.applyStyle(Faint, "· "+events.TruncateLine(detail, maxTextLength)))
		for _, reason := range review.Reasons {
			p.printParagraph(indent+"-", Plain, events.TruncateLine(reason, maxTextLength))
		}
		if candidate.PersonReason != "" {
			p.printParagraph(indent+"-", Plain, "A person rejected it: "+events.TruncateLine(candidate.PersonReason, maxTextLength))
		}
		p.printParagraph(indent, Faint, events.TruncateLine(review.Observation, maxTextLength))
		if len(files) > 0 {
			p.PrintLine(Plain, "%s %s", indent, files[i])
		}
	}
	for _, reference := range set.Compared {
		p.printParagraph("compared with", Faint, events.TruncateLine(reference.Label, maxTextLength))
	}
}
