package checks

import (
	"fmt"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

// ComputeOverrun returns how far cut exceeds the running time in terms, or zero.
func ComputeOverrun(cut, terms string) artifact.Seconds {
	limit := artifact.ReadTermsLimit(terms)
	if limit == 0 {
		return 0
	}
	return max(0, artifact.ReadRunningTime(sheet.Parse(cut))-limit)
}

func checkRunningTime(request *bundle.Request) bundle.Answer {
	files := listCheckedFiles(request)
	cut, _ := findFileText(files, artifact.CutPath)
	terms, _ := findFileText(files, artifact.TermsPath)
	overrun, limit := ComputeOverrun(cut, terms), artifact.ReadTermsLimit(terms)
	if overrun == 0 {
		return bundle.Answer{}
	}
	return bundle.Answer{Flags: []bundle.Flag{{
		Target: artifact.CutPath, Against: artifact.TermsPath, Severity: events.Revise,
		Reason:    TooLong.formatReason(fmt.Sprintf("the cut runs %s, and the brief allows %s.", (limit + overrun).FormatClock(), limit.FormatClock())),
		Suggested: fmt.Sprintf("Lose %s without losing a line.", overrun.FormatClock()),
		Quote:     findLineContaining(cut, "Running time"),
	}}}
}
