package edit

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/artifact"
	"spiral/templates/film/sheet"
)

func TestEntitiesAreDescribedAsTheShotShowsThem(t *testing.T) {
	const castPath = "characters/cast/ana.md"
	r := &reader{
		castPathByName: map[string]string{"ANA": castPath}, introductionByName: map[string]string{"ANA": ""},
		sheetByPath: map[string]sheet.Sheet{castPath: sheet.Parse("- Appearance: a wiry woman\n- Wardrobe: straw hat, white coat, black boots\n- Hands: chapped hands\n")},
		designs: artifact.ReadEntities([]events.File{
			{Path: "look/props/cake.md", Text: "# CAKE\n- Description: a cake of three tiers\n"},
			{Path: "look/props/yard.md", Text: "# YARD\n- Description: a ship's spar\n"},
			{Path: "look/sets/yard.md", Text: "# YARD\n- Description: a brick yard; a pump at left\n"},
		}),
	}
	for shotText, expected := range map[string]string{
		"Cast: ANA": "ANA: a wiry woman; wearing straw hat, white coat, black boots | YARD: a brick yard; a pump at left",
		"Cast: ANA\nFraming: close-up\nState: ANA coat: off":                                                                 "ANA: a wiry woman; wearing straw hat; no coat | YARD: a brick yard",
		"Cast: ANA\nFraming: insert\nComposition: her left hand":                                                             "ANA: chapped hands; wearing white coat | YARD: a brick yard",
		"Cast: ANA\nFraming: insert\nComposition: a hand on her boots":                                                       "ANA: chapped hands; wearing white coat, black boots | YARD: a brick yard",
		"Cast: ANA\nState: ANA wardrobe: muddy coat, one boot":                                                               "ANA: a wiry woman; wearing muddy coat, one boot | YARD: a brick yard; a pump at left",
		"Cast: ANA\nFraming: close-up\nState: ANA injury: grazed knee\nState: ANA wardrobe: bareheaded, a skate on one foot": "ANA: a wiry woman; bareheaded | YARD: a brick yard",
		"Cast: ANA\nProps: HAT\nFraming: close-up\nState: HAT holder: ANA":                                                   "ANA: a wiry woman; wearing straw hat, white coat | YARD: a brick yard",
		"Props: CAKE\nFraming: insert\nState: CAKE look: a one-tier cake":                                                    "CAKE: a one-tier cake | YARD: a brick yard",
		"Props: CAKE\nFraming: insert\nState: CAKE holder: ANA":                                                              "CAKE: a cake of three tiers; held by ANA | YARD: a brick yard",
	} {
		shot := artifact.ReadShot(events.File{Text: "Location: YARD\n" + shotText})
		if actual := strings.Join(r.describeEntities(&shot, nil), " | "); actual != expected {
			t.Errorf("%q is described as %q, expected %q", shotText, actual, expected)
		}
	}
}

func TestPlanOmitsEmptySectionsAndDescriptions(t *testing.T) {
	r := &reader{
		castPathByName: map[string]string{"ANA": "ana.md"}, introductionByName: map[string]string{},
		sheetByPath: map[string]sheet.Sheet{"ana.md": sheet.Parse("- Introduced: ANA, 40s, tips flour into the mixer.")},
		designs:     artifact.ReadEntities([]events.File{{Path: "look/sets/yard.md", Text: "# YARD\n"}}),
	}
	var out strings.Builder
	if r.writeEntities(&out); out.String() != "\nCAST\nANA: 40s.\n\nSETS\nYARD\n" {
		t.Errorf("the entities are %q", out.String())
	}
}
