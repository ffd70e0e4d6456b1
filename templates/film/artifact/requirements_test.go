package artifact

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var sampleRequirements = []Requirement{{"R1", "It rains.", "rain"}, {"R2", "No dialogue.", "silent"}}

func TestRequirementsSheetReplacesItsNotes(t *testing.T) {
	text := BuildRequirementsSheet(sampleRequirements, []string{"Make it blue.", "Shorter."}).String()
	actual := ReadRequirements(BuildRequirementsSheet(ReadRequirements(text), []string{"Shorter."}).String())
	if expected := append(slices.Clone(sampleRequirements), Requirement{"N1", "Shorter.", NoteSource}); !slices.Equal(actual, expected) {
		t.Errorf("the requirements are %v, expected %v", actual, expected)
	}
}

func TestReadVerdictsReturnsOneForEachRequirement(t *testing.T) {
	verdicts := ReadVerdicts("| Verdict | ID | Where | Evidence |\n|-|\n| **Met** | r1 | yard/02; depot | Wet. |\n| met | R9 | all | |\n", sampleRequirements)
	if actual, expected := fmt.Sprint(verdicts), "[{{R1 It rains. rain} met [yard/02 depot] Wet.} {{R2 No dialogue. silent}  [] }]"; actual != expected {
		t.Errorf("the verdicts are %s, expected %s", actual, expected)
	}
}

// FuzzReadVerdicts checks that each requirement gets one verdict, and that formatting and parsing preserves a valid result.
func FuzzReadVerdicts(f *testing.F) {
	f.Add("| Id | Verdict | Where |\n| R1 | unmet | a/01, (b |\n| r2 |\n")
	f.Fuzz(func(t *testing.T, text string) {
		verdicts := ReadVerdicts(text, sampleRequirements)
		reparsedVerdicts := ReadVerdicts(BuildVerdictsSheet(verdicts).String(), sampleRequirements)
		for i, requirement := range sampleRequirements {
			if result := verdicts[i].Result; verdicts[i].Requirement != requirement || result.IsValid() != reparsedVerdicts[i].Result.IsValid() || result.IsValid() && !strings.Contains(strings.ToLower(text), string(result)) {
				t.Fatalf("the verdict for %s is %+v, and %+v after formatting", requirement.ID, verdicts[i], reparsedVerdicts[i])
			}
		}
	})
}
