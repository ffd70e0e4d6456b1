package breakdown

import (
	"slices"
	"strings"
	"testing"
)

func TestAreSimilarNames(t *testing.T) {
	for _, pair := range [][2]string{{"MARIT", "MARRIT"}, {"JOHN", "JONH"}, {"SARA", "SARAH"}, {"DR. LEE", "DR LEE"}, {"RENÉ", "RENE"}, {"НАТАША", "НАТШАА"}} {
		if !AreSimilarNames(pair[0], pair[1]) {
			t.Errorf("%v should be similar", pair)
		}
	}
	for _, pair := range [][2]string{{"MAN 1", "MAN 2"}, {"GUARD A", "GUARD B"}, {"GUARD", "GUARDS"}, {"MARIO", "MARIA"}, {"OTTO", "YOUNG OTTO"},
		{"MR. LEE", "MRS. LEE"}, {"HARRY", "LARRY"}, {"TIM", "TOM"}, {"GRANDMA", "GRANDPA"}, {"FIREMAN", "FIREMEN"}, {"HENRY II", "HENRY III"}, {"太郎", "次郎"}, {"?", "!"}} {
		if AreSimilarNames(pair[0], pair[1]) {
			t.Errorf("%v should differ", pair)
		}
	}
}

func TestVisibleCharacters(t *testing.T) {
	for body, expected := range map[string][]string{
		"ANN (V.O.)\nLong ago.":                               nil,
		"Ann digs.\n\nANN (V.O.)\nLong ago.":                  {"ANN"},
		"Ann's coat hangs there.\n\nANN (O.S.)\nComing.":      nil,
		"The cook yells from off screen.\n\nCOOK\nOut!":       nil,
		"Ann looks offscreen.\n\nANN\nOut!":                   {"ANN"},
		"ANN\n(off)\nOut!":                                    nil,
		"ANN\n(off his look)\nOut!":                           {"ANN"},
		"ANN AND BO\nOut!":                                    {"ANN", "BO"},
		"It will pass.\n\nWILL (V.O.)\nIt did.":               nil,
		"Rain falls. Olga and Per wait. A NUN, 80s, is next.": {"OLGA", "PER", "NUN"},
		"Der Hund frisst das Brot aus der Hand.":              nil,
	} {
		var visibleNames []string
		for _, character := range ParseScene("INT. ROOM - DAY\n\n" + body + "\n").Characters {
			if character.IsOnScreen {
				visibleNames = append(visibleNames, character.Name)
			}
		}
		if !slices.Equal(visibleNames, expected) {
			t.Errorf("%q shows %v, expected %v", body, visibleNames, expected)
		}
	}
}

func TestRosterCastsOnlyOnEvidence(t *testing.T) {
	roster := ReadRoster(BuildRoster([]string{"INT. HALL - DAY\n\nIVO MARSH, 40s, meets DR. PIKE.\n\nIVO\nHi.\n\nRED\nHi.\n\nGIRL\nHi.\n\nNURSE\nHi.\n"}).ToSheet().String())
	for body, expected := range map[string]string{
		"Marsh sleeps. Pike watches.":                         "IVO, DR. PIKE /  / ",
		"Mrs. Marsh sleeps.":                                  " /  / MRS. MARSH",
		"A photo of Ivo. Red is gone.":                        " /  / IVO, RED",
		"Ivo's coat hangs there. Red's hand trembles.":        "RED /  / IVO",
		`A sign reads "Ivo was here". A red light blinks.`:    " /  / IVO",
		"The nurse and the girl wait.":                        "NURSE /  / GIRL",
		"A WAITER passes a LAMP and two COPS.":                "WAITER /  / ",
		"She waits.":                                          ` /  / "She"`,
		"BANG!\nThe door opens.":                              " /  / ",
		"The radio hisses.\n\nRADIO\nRain.\n\nALL\nNo!":       " / RADIO / ",
		"IVO\n(filtered)\nCome in.\n\nIVO\nOver.":             " / IVO / ",
		"Ivo paces.\n\nIVO (on phone)\nYes.":                  "IVO /  / ",
		"A young waiter brings the bill to a woman.":          "WAITER /  / WOMAN",
		"Ivo, a guard, waits like a thief.":                   "IVO /  / ",
		"Red, a nurse, waits.":                                "RED /  / NURSE",
		"A man enters.\n\nIVO\nHi.":                           "IVO /  / MAN",
		"A WAITER passes.\n\nIVO\nHi.":                        "IVO, WAITER /  / ",
		"Dr. Pike waits.\n\nPIKE\nHi.":                        "PIKE /  / ",
		"Red Holt enters. Red sits.\n\nHOLT\nHi.":             "HOLT /  / ",
		"The cup that Ivo gave. A card made by Red.":          " /  / IVO, RED",
		"A photo shows a lake and Ivo.":                       " /  / IVO",
		"Ivo's car stops. He gets out.":                       "IVO /  / ",
		"Ivo follows the boys.":                               `IVO /  / "the boys"`,
		"Ivo dials.\n\nIVO\nRed?\n\nRED\nYes.":                "IVO / RED / ",
		"Ivo dials, and hangs up.\n\nIVO\nBusy.\n\nRED\nYes.": "IVO, RED /  / ",
		"IVO\n(into radio)\nYes.":                             "IVO /  / ",
	} {
		scene := roster.ParseScene("INT. ROOM - DAY\n\n" + body + "\n")
		var cast, voices, doubtfulNames []string
		for _, character := range scene.Characters {
			if character.IsOnScreen {
				cast = append(cast, character.Name)
			} else {
				voices = append(voices, character.Name)
			}
		}
		for _, citation := range scene.Doubtful {
			doubtfulNames = append(doubtfulNames, citation.Name)
		}
		if actual := strings.Join(cast, ", ") + " / " + strings.Join(voices, ", ") + " / " + strings.Join(doubtfulNames, ", "); actual != expected {
			t.Errorf("%q has the cast, voices and doubtful names %q, expected %q", body, actual, expected)
		}
	}
}

func TestPaginateKeepsAHeadingWithItsScene(t *testing.T) {
	// The first scene fills 51 lines, which leaves room for the next heading but not for its action.
	startPages, pageCount := Paginate([]string{"INT. A - DAY\n" + strings.Repeat("\nRain.\n", 25), "INT. B - DAY\n\nRain.\n\n===\n", "INT. C - DAY\n"})
	if !slices.Equal(startPages, []int{1, 2, 3}) || pageCount != 3 {
		t.Errorf("the scenes start on %v of %d pages", startPages, pageCount)
	}
}

func FuzzParseScene(f *testing.F) {
	f.Add("INT. A - DAY #1#\n\nINTERCUT\n\nA tall man, PELL (40s), drops Ann's \"gun\".\n\nANN\n(over radio)\nGo.\n\nALL ^\nNo.\n")
	f.Fuzz(func(t *testing.T, script string) {
		scene := BuildRoster([]string{script}).ParseScene(script)
		for _, element := range scene.FindElements() {
			if element.Excerpt() == "" {
				t.Errorf("%s has no passage", element.Name)
			}
		}
		if _, pageCount := Paginate([]string{script}); pageCount < 1 {
			t.Errorf("%d pages", pageCount)
		}
	})
}
