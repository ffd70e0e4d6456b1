package artifact

import (
	"slices"
	"strconv"
	"strings"

	"spiral/templates/film/sheet"
)

// Requirement is one demand of the brief or of a note.
type Requirement struct {
	// ID is R1, R2 and so on for the brief, and N1, N2 and so on for the notes.
	ID, Text string
	// Source quotes the brief, or is NoteSource.
	Source string
}

// NoteSource is the Source of a requirement that is a note on the whole film.
const NoteSource = "a note"

// ReadRequirements parses the list of requirements.
func ReadRequirements(text string) (requirements []Requirement) {
	input := sheet.Parse(text)
	for _, row := range input.Rows {
		if requirement := (Requirement{strings.ToUpper(input.GetCell(row, "Id")), input.GetCell(row, "Requirement"), input.GetCell(row, "Source")}); requirement.ID != "" {
			requirements = append(requirements, requirement)
		}
	}
	return requirements
}

// BuildRequirementsSheet lists the brief's entries among requirements, and then each of notes word for word.
func BuildRequirementsSheet(requirements []Requirement, notes []string) sheet.Sheet {
	out := sheet.Sheet{Title: "Requirements", Columns: []string{"Id", "Requirement", "Source"}}
	for _, requirement := range requirements {
		if !strings.HasPrefix(requirement.ID, "N") {
			out.AddRow(requirement.ID, requirement.Text, requirement.Source)
		}
	}
	for i, note := range notes {
		out.AddRow("N"+strconv.Itoa(i+1), note, NoteSource)
	}
	if len(out.Rows) == 0 {
		out.Add("Listed", "none: there is no brief and no note on the whole film")
	}
	return out
}

// Result is the outcome of judging a requirement.
type Result string

// The Result values.
const (
	Met        Result = "met"
	Unmet      Result = "unmet"
	Impossible Result = "impossible"
	// Superseded means that a note replaced the requirement.
	Superseded Result = "superseded"
	// Unchecked is the builtin model's result for a requirement that rules cannot judge.
	Unchecked Result = "unchecked"
)

// IsValid reports whether r is one of the Result values.
func (r Result) IsValid() bool {
	return slices.Contains([]Result{Met, Unmet, Impossible, Superseded, Unchecked}, r)
}

// WholeFilm is the citation of every scene.
const WholeFilm = "all"

// Verdict is the judgment of one requirement.
type Verdict struct {
	Requirement
	Result Result
	// Citations are scene names, shots as SCENE/NN, or WholeFilm.
	Citations []string
	Evidence  string
}

// ReadVerdicts returns the verdict in text for each of requirements. Result is empty if text has none.
func ReadVerdicts(text string, requirements []Requirement) []Verdict {
	input, verdicts := sheet.Parse(text), make([]Verdict, len(requirements))
	for i, requirement := range requirements {
		verdicts[i].Requirement = requirement
		for _, row := range input.Rows {
			if strings.EqualFold(input.GetCell(row, "Id"), requirement.ID) {
				verdicts[i] = Verdict{requirement, Result(strings.ToLower(input.GetCell(row, "Verdict"))), sheet.SplitList(input.GetCell(row, "Where")), input.GetCell(row, "Evidence")}
			}
		}
	}
	return verdicts
}

// BuildVerdictsSheet converts verdicts to a sheet.
func BuildVerdictsSheet(verdicts []Verdict) sheet.Sheet {
	out := sheet.Sheet{Title: "Verdicts", Columns: []string{"Id", "Requirement", "Verdict", "Where", "Evidence"}}
	for _, verdict := range verdicts {
		out.AddRow(verdict.ID, verdict.Text, string(verdict.Result), strings.Join(verdict.Citations, ", "), verdict.Evidence)
	}
	if len(out.Rows) == 0 {
		out.Add("Judged", "none: there is no requirement")
	}
	return out
}
