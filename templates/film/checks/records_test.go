package checks

import (
	"strings"
	"testing"

	"spiral/events/bundle"
)

const recordHeader = "| Entity | Aspect | Kind | Value | Passage |\n"

func TestPassageMustBeInItsScene(t *testing.T) {
	for passage, expectedFindingCount := range map[string]int{"Ann ties, the ROPE": 0, "Ann cuts the rope": 1, "": 1} {
		answer := checkPassagesExist(&bundle.Request{Subject: "pier", Parts: []bundle.Part{
			newInputPart("script/pier.fountain", "EXT. PIER - NIGHT\n\nAnn ties\nthe rope.\n"),
			{Kind: bundle.Proposed, Path: "continuity/scenes/pier.md", Text: recordHeader + "| ROPE | holder | is | ANN | " + passage + " |\n"},
		}})
		if len(answer.Findings) != expectedFindingCount {
			t.Errorf("the passage %q has the findings %+v, expected %d", passage, answer.Findings, expectedFindingCount)
		}
	}
}

func TestContradictionFlagQuotesBothScenes(t *testing.T) {
	flags := checkNoContradiction(&bundle.Request{Parts: []bundle.Part{
		newInputPart("script/a.fountain", "EXT. PIER - NIGHT\n\nBO drowns.\n"),
		newInputPart("continuity/scenes/a.md", recordHeader+"| BO | condition | becomes | dead | BO drowns |\n"),
		newInputPart("script/b.fountain", "INT. HUT - DAY\n\nBO\nGood morning.\n"),
	}}).Flags
	if len(flags) != 1 {
		t.Fatalf("the FLAGs are %+v, expected 1", flags)
	}
	flag := flags[0]
	actual := strings.Join([]string{string(ParseKind(flag.Reason)), flag.Target, flag.Quote, flag.Against, flag.AgainstQuote}, "|")
	if expected := "Contradiction|script/b.fountain|Good morning.|script/a.fountain|BO drowns"; actual != expected {
		t.Errorf("the FLAG is %q, expected %q", actual, expected)
	}
}

func TestEverySpeechNeedsShot(t *testing.T) {
	script := newInputPart("script/pier.fountain", "EXT. PIER - NIGHT\n\nANN\nCome in.\n(beat)\nSit down.\n\nBO\nNo.\n")
	for shot, expectedFindingCount := range map[string]int{
		"Line: ANN: Come in.\nLine: BO: No.\nLine: ANN: Sit down.": 0,
		"Line: ANN: Come in. Sit down.":                            1,
		"Line: ANN: Come in.\nLine: BO: No. Sit down.":             1,
		"Action: They talk.":                                       2,
	} {
		answer := checkSpeechesCovered(&bundle.Request{Subject: "pier", Parts: []bundle.Part{script, {Kind: bundle.Proposed, Path: "shots/pier/01.md", Text: shot}}})
		if len(answer.Findings) != expectedFindingCount {
			t.Errorf("%q has the findings %+v, expected %d", shot, answer.Findings, expectedFindingCount)
		}
	}
}
