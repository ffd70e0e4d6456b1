package edit

import (
	"testing"

	"spiral/templates/film/sheet"
)

func TestSharedIntroductionIsSplitByPart(t *testing.T) {
	const sentence = "ZOË, a woman in red, DANCES past DAN in a hat."
	entry := sheet.Parse("- Introduced: " + sentence)
	r := &reader{castPathByName: map[string]string{"ZOË": "a", "BO": "a"}, sheetByPath: map[string]sheet.Sheet{"a": entry}, introductionByName: map[string]string{}}
	if got := r.findIntroduction("ZOË"); got != sentence {
		t.Errorf("alone, ZOË is %q", got)
	}
	r.castPathByName["DAN"], r.introductionByName = "a", map[string]string{}
	if zoe, dan := r.findIntroduction("ZOË"), r.findIntroduction("DAN"); zoe != "ZOË, a woman in red, DANCES past" || dan != "DAN in a hat." {
		t.Errorf("ZOË is %q, and DAN %q", zoe, dan)
	}
}
