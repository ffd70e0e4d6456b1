package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/sheet"
)

// maxRequirements limits the sentences of a brief that the rules list.
const maxRequirements = 200

// ListProjectNotes returns the standing notes on the whole film, oldest first.
func ListProjectNotes(request *bundle.Request) (notes []string) {
	for _, note := range request.ListFiles(bundle.Note) {
		if note.Path == "" {
			notes = append(notes, note.Text)
		}
	}
	return notes
}

// writeRequirements lists each sentence of the brief, since rules cannot tell a demand from a description.
func writeRequirements(w wake) taskResult {
	var requirements []artifact.Requirement
	for line := range strings.Lines(w.inputText(artifact.BriefPath)) {
		if line = strings.TrimLeft(sheet.CollapseSpaces(line), "-* "); strings.HasPrefix(line, "#") {
			continue
		}
		for _, sentence := range breakdown.SplitSentences(line) {
			if breakdown.CountWords(sentence) > 0 && len(requirements) < maxRequirements {
				requirements = append(requirements, artifact.Requirement{ID: "R" + strconv.Itoa(len(requirements)+1), Text: sentence, Source: "the brief"})
			}
		}
	}
	out := artifact.BuildRequirementsSheet(requirements, ListProjectNotes(w.Request))
	return taskResult{summary: "Listed " + events.FormatCount(len(out.Rows), "requirement") + ".", drafts: []draft{{artifact.RequirementsPath, out}}}
}

func writeVerdicts(w wake) taskResult {
	inputs := w.ListFiles(bundle.Input)
	if !artifact.HasEveryReport(inputs) {
		return taskResult{summary: "The review waits until every scene has shots.", keepsFiles: true}
	}
	var totalLength artifact.Seconds
	for _, report := range artifact.ParseInFilmOrder(inputs, artifact.ReportPath) {
		totalLength += artifact.ReadSeconds(report.Get("Length"))
	}
	verdicts := artifact.ReadVerdicts("", artifact.ReadRequirements(w.inputText(artifact.RequirementsPath)))
	for i := range verdicts {
		judgeRequirement(&verdicts[i], totalLength, artifact.FindAspectInText(w.inputText(artifact.BiblePath)))
	}
	uncheckedCount := len(slices.DeleteFunc(slices.Clone(verdicts), func(verdict artifact.Verdict) bool { return verdict.Result != artifact.Unchecked }))
	return taskResult{
		summary: fmt.Sprintf("Judged %d of %s. Rules check only a running time and an aspect ratio; the rest needs a language model.",
			len(verdicts)-uncheckedCount, events.FormatCount(len(verdicts), "requirement")),
		drafts: []draft{{artifact.VerdictsPath, artifact.BuildVerdictsSheet(verdicts)}},
	}
}

// judgeRequirement sets the verdict of a requirement that is only a "Running time" or an "Aspect ratio" field.
func judgeRequirement(verdict *artifact.Verdict, totalLength artifact.Seconds, aspect artifact.Aspect) {
	verdict.Result, verdict.Evidence = artifact.Unchecked, "Only a language model or a person can judge this."
	field, isField := sheet.ParseField(verdict.Text)
	switch limit := artifact.ReadLimit(verdict.Text); {
	case !isField:
	case limit > 0 && totalLength <= limit:
		verdict.Result, verdict.Citations, verdict.Evidence = artifact.Met, []string{artifact.WholeFilm}, "The shots are within "+limit.FormatClock()+"."
	case limit > 0:
		verdict.Evidence = "The shots run longer. The cut is trimmed and checked at the post gate."
	case strings.HasPrefix(strings.ToLower(field.Key), "aspect") && aspect > 0 && artifact.ReadAspect(field.Value) == aspect:
		verdict.Result, verdict.Citations, verdict.Evidence = artifact.Met, []string{artifact.WholeFilm}, "The look bible sets "+aspect.String()+"."
	}
}
