package checks

import (
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/staging"
	"spiral/templates/film/storyboard"
)

// checkDrawable reports a drawing or a staging that is missing, or that the storyboard cannot use.
func checkDrawable(request *bundle.Request) (answer bundle.Answer) {
	text, _ := findFileText(listProposedFiles(request), request.Target)
	var problems []string
	if kind := artifact.ReadDrawingKind(request.Target); kind != "" {
		if _, err := storyboard.ParseDrawing(kind, text); err != nil {
			problems = []string{"Correct the SVG: " + err.Error() + "."}
		}
	} else if _, isStaging := artifact.StagingPath.Match(request.Target); isStaging {
		problems = listStagingProblems(text, artifact.ReadShots(request.ListFiles(bundle.Input)))
	}
	const maxFindings = 20
	for _, problem := range problems[:min(len(problems), maxFindings)] {
		answer.Findings = append(answer.Findings, events.Finding{Path: request.Target, Problem: problem})
	}
	return answer
}

func listStagingProblems(text string, shots []artifact.Shot) (problems []string) {
	sections, isInScene := staging.SplitSections(text), map[string]bool{}
	for _, shot := range shots {
		for _, name := range slices.Concat(shot.Cast, shot.Props) {
			isInScene[artifact.NormalizeName(name)] = true
		}
	}
	for _, shot := range shots {
		stagedShot, shotProblems := staging.ParseShot(staging.FindLines(sections, shot.Number))
		names := slices.Concat(shot.Cast, shot.Props)
		missingNames := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return stagedShot.End.FindPlacement(name) != nil })
		if len(missingNames) > 0 && len(names) <= staging.MaxPlacements {
			shotProblems = append(shotProblems, fmt.Sprintf("expected a line under \"## %s\" for %s", shot.Number, strings.Join(missingNames, ", ")))
		}
		for _, placement := range stagedShot.End.Placements {
			if !isInScene[artifact.NormalizeName(placement.Name)] {
				shotProblems = append(shotProblems, fmt.Sprintf("%.40s is not in the Cast or the Props of any shot of this scene", placement.Name))
			}
		}
		for _, problem := range shotProblems {
			problems = append(problems, "Shot "+shot.Number+": "+problem+".")
		}
	}
	return problems
}
