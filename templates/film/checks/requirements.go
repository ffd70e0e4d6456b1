package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// reviseAnswer is the alternative to events.Waive in the ASK about a requirement that is not met.
const reviseAnswer = "revise"

func readVerdicts(files []events.File) []artifact.Verdict {
	requirements, _ := findFileText(files, artifact.RequirementsPath)
	verdicts, _ := findFileText(files, artifact.VerdictsPath)
	return artifact.ReadVerdicts(verdicts, artifact.ReadRequirements(requirements))
}

// checkVerdictsCited reports each requirement without a verdict, and each citation of a scene or shot that does not exist.
func checkVerdictsCited(request *bundle.Request) (answer bundle.Answer) {
	files := listCheckedFiles(request)
	if _, hasVerdicts := findFileText(files, artifact.VerdictsPath); !hasVerdicts && !artifact.HasEveryReport(files) {
		return answer
	}
	addFinding := func(format string, args ...any) {
		answer.Findings = append(answer.Findings, events.Finding{Path: artifact.VerdictsPath, Problem: fmt.Sprintf(format, args...)})
	}
	for _, verdict := range readVerdicts(files) {
		if !verdict.Result.IsValid() {
			addFinding("%s needs a verdict: met, unmet, impossible or superseded.", verdict.ID)
		} else if verdict.Result == artifact.Met && len(verdict.Citations) == 0 {
			addFinding("%s must cite scenes or shots under Where.", verdict.ID)
		}
		for _, citation := range verdict.Citations {
			if verdict.Result == artifact.Met && !isValidCitation(files, citation) {
				addFinding("%s cites %q, which is not a scene, a SCENE/NN or %q.", verdict.ID, citation, artifact.WholeFilm)
			}
		}
	}
	return answer
}

func isValidCitation(files []events.File, citation string) bool {
	scene, number, isShot := strings.Cut(citation, "/")
	report, exists := findFileText(files, artifact.ReportPath.Expand(scene))
	return citation == artifact.WholeFilm || exists && (!isShot || slices.ContainsFunc(sheet.Parse(report).Rows, func(row []string) bool { return row[0] == number }))
}

// checkRequirementsMet opens a blocking ASK for each requirement that is not met. Any answer but a waiver raises a FLAG.
func checkRequirementsMet(request *bundle.Request) (answer bundle.Answer) {
	files := request.ListFiles(bundle.Input)
	if _, hasVerdicts := findFileText(files, artifact.VerdictsPath); !hasVerdicts {
		return answer
	}
	for _, verdict := range readVerdicts(files) {
		if verdict.Result.IsValid() && verdict.Result != artifact.Unmet && verdict.Result != artifact.Impossible {
			continue
		}
		question := fmt.Sprintf("The film does not meet the requirement %q. What should happen?", verdict.Text)
		answerText := ""
		for _, earlierQuestion := range request.Questions {
			if earlierQuestion.Question == question {
				answerText = earlierQuestion.Answer
			}
		}
		switch answerText {
		case "":
			ask := bundle.Ask{
				Question: question, Options: []string{events.Waive, reviseAnswer}, Guess: events.Waive, Blocking: true,
				Changes: fmt.Sprintf("%s %q goes on without it. %q, or your own instruction, has the Director order revisions.", cmp.Or(verdict.Evidence, "The review gave no verdict."), events.Waive, reviseAnswer),
			}
			if verdict.Source == artifact.NoteSource {
				ask.UnmetNote, ask.Guess = verdict.Text, reviseAnswer
			}
			answer.Asks = append(answer.Asks, ask)
		case events.Waive:
		default:
			answer.Flags = append(answer.Flags, bundle.Flag{
				Target: findCitedScene(files, verdict.Citations), Against: artifact.RequirementsPath, AgainstQuote: verdict.Text, Severity: events.Revise,
				Reason: fmt.Sprintf("The requirement %q is not met, and the person who was asked about it answered: %s", verdict.Text, answerText), Suggested: verdict.Evidence,
			})
		}
	}
	return answer
}

// findCitedScene returns the path of the first scene in citations, or else the path of the verdicts.
func findCitedScene(files []events.File, citations []string) string {
	for _, citation := range citations {
		scene, _, _ := strings.Cut(citation, "/")
		if _, exists := findFileText(files, screenplay.ScenePath(scene)); exists {
			return screenplay.ScenePath(scene)
		}
	}
	return artifact.VerdictsPath
}
