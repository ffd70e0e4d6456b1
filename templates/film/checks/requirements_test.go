package checks

import (
	"strings"
	"testing"

	"spiral/events/bundle"
)

func newVerdictRequest(verdictRow string) *bundle.Request {
	return &bundle.Request{Parts: []bundle.Part{
		newInputPart("script/pier.fountain", "EXT. PIER - NIGHT\n"),
		newInputPart("continuity/reports/pier.md", "| Shot | Length |\n| 01 | 4s |\n"),
		newInputPart("brief/requirements.md", "| Id | Requirement |\n| R1 | It rains. |\n"),
		newInputPart("brief/verdicts.md", "| Id | Verdict | Where | Evidence |\n"+verdictRow+"\n"),
	}}
}

func TestVerdictsMustCiteExistingScenesAndShots(t *testing.T) {
	for row, expected := range map[string]string{
		"| R1 | met | pier/01, pier, all |": "",
		"| R1 | impossible | |":             "",
		"| R2 | met | all |":                "R1 needs a verdict",
		"| R1 | probably | all |":           "R1 needs a verdict",
		"| R1 | met | |":                    "R1 must cite",
		"| R1 | met | pier/02 |":            `R1 cites "pier/02"`,
		"| R1 | met | yard |":               `R1 cites "yard"`,
	} {
		findings := checkVerdictsCited(newVerdictRequest(row)).Findings
		if expected == "" && len(findings) > 0 || expected != "" && (len(findings) != 1 || !strings.HasPrefix(findings[0].Problem, expected)) {
			t.Errorf("%q has the findings %+v, expected %q", row, findings, expected)
		}
	}
}

func TestOnlyUnmetRequirementOpensAsk(t *testing.T) {
	for result, expectedAskCount := range map[string]int{"met": 0, "superseded": 0, "unchecked": 0, "unmet": 1, "impossible": 1, "": 1} {
		answer := checkRequirementsMet(newVerdictRequest("| R1 | " + result + " | pier/01 | It is dry. |"))
		if len(answer.Asks) != expectedAskCount || len(answer.Flags) > 0 {
			t.Errorf("the verdict %q results in %+v, expected %d ASKs", result, answer, expectedAskCount)
		}
	}
}

func TestAnswerOtherThanWaiveRaisesFlagOnCitedScene(t *testing.T) {
	request := newVerdictRequest("| R1 | unmet | yard, pier/01 | It is dry. |")
	ask := checkRequirementsMet(request).Asks[0]
	if !ask.Blocking || !strings.Contains(ask.Question, "It rains.") || !strings.Contains(ask.Changes, "It is dry.") {
		t.Errorf("the ASK is %+v, expected a blocking ASK with the requirement and the evidence", ask)
	}
	for answerText, expectedFlagCount := range map[string]int{"waive": 0, "revise": 1, "add a storm": 1} {
		request.Questions = []bundle.Question{{Question: ask.Question, Answer: answerText}}
		answer := checkRequirementsMet(request)
		if len(answer.Asks) > 0 || len(answer.Flags) != expectedFlagCount {
			t.Fatalf("the answer %q results in %+v, expected %d FLAGs", answerText, answer, expectedFlagCount)
		}
		for _, flag := range answer.Flags {
			if flag.Target != "script/pier.fountain" || flag.AgainstQuote != "It rains." || !strings.HasSuffix(flag.Reason, answerText) {
				t.Errorf("the answer %q raises %+v", answerText, flag)
			}
		}
	}
}
