package continuity

import (
	"strings"
	"testing"
)

func TestFoldCastsLastScene(t *testing.T) {
	const (
		soloScript  = "INT. HALL - DAY\n\nAna waits.\n"
		pairScript  = "INT. HALL - DAY\n\nAna meets Bo.\n"
		depotScript = "INT. DEPOT - DAY\n\nBo's coat hangs by a sleepy stoker. Ana is here. The twins wave.\n\nCY\nHello.\n"
	)
	newYardScene := func(action string) testScene { return newScene("EXT. YARD - DAY\n\n"+action+"\n", "") }
	solo, pair := newScene(soloScript, ""), newScene(pairScript, "")
	for name, test := range map[string]struct {
		scenes []testScene
		// expected is the cast and the doubtful names.
		expected string
	}{
		"a pronoun continues one person":          {[]testScene{solo, newYardScene("She runs."), newYardScene("She falls.")}, "ANA / "},
		"a plural pronoun continues several":      {[]testScene{pair, newYardScene("They run.")}, "ANA, BO / "},
		"a pronoun does not choose between two":   {[]testScene{pair, newYardScene("She runs.")}, ` / "She", ANA, BO`},
		"two pronouns do not continue one person": {[]testScene{solo, newYardScene("He stares at her.")}, ` / "He", ANA`},
		"a group is doubtful":                     {[]testScene{pair, newYardScene("The sisters run.")}, ` / "the sisters", ANA, BO`},
		"another strand has another cast":         {[]testScene{newScene(soloScript, "Strand: past"), newYardScene("She runs.")}, ` / "She"`},
		"a group's cue is no part":                {[]testScene{newYardScene("GUARDS\nHalt.")}, " / GUARDS"},
		"the rules cast without a record":         {[]testScene{newScene(depotScript, "")}, `CY, ANA / BO, "the twins"`},
		"a record decides the doubtful names":     {[]testScene{newScene(depotScript, "Cast: Anna, Cy, STOKER (asleep)")}, "ANA, CY, STOKER / "},
		"a record cannot cast an absent name":     {[]testScene{newScene(depotScript, "Cast: ANA, CY, THE DUKE")}, "ANA, CY / THE DUKE"},
		"a heading is evidence":                   {[]testScene{newScene("EXT. BO - DAY\n\nSpins and fires.\n", "Cast: BO")}, "BO / "},
		"an omitted speaker stays cast":           {[]testScene{newScene(depotScript, "Cast: none")}, "CY / ANA"},
		"a longer name replaces its cue":          {[]testScene{newScene(depotScript, "Cast: ANA, CY HOLT")}, "ANA, CY HOLT / "},
		"a record puts a speaker off screen":      {[]testScene{newScene(depotScript, "Cast: ANA\nOff screen: Cy")}, "ANA / "},
		"an unnamed part needs its passage": {
			[]testScene{newScene(depotScript, "Cast: ANA, CY\nAlso present: DOT: “the twins wave”\nAlso present: EVE: the twins sing\nAlso present: FAY")}, "ANA, CY, DOT / EVE, FAY",
		},
		"a fact does not override the record's cast": {[]testScene{newScene(depotScript, "Cast: ANA, CY", "BO|coat|is|off|day|coat hangs")}, "ANA, CY / "},
	} {
		film := Fold(buildFiles(test.scenes...))
		state := film.Scenes[len(film.Scenes)-1]
		var doubtfulNames []string
		for _, citation := range film.CastingByScene[state.Scene].Doubtful {
			doubtfulNames = append(doubtfulNames, citation.Name)
		}
		if actual := strings.Join(state.Cast, ", ") + " / " + strings.Join(doubtfulNames, ", "); actual != test.expected {
			t.Errorf("%s: the cast and the doubtful names are %q, expected %q", name, actual, test.expected)
		}
	}
}
