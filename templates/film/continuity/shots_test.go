package continuity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/templates/film/artifact"
)

func newDepotState() SceneState {
	return SceneState{
		Cast: []string{"ANA", "BO"}, Props: []string{"LEDGER"}, Set: "DEPOT",
		Start: []Fact{{Entity: "ANA", Aspect: "coat", Value: "red"}, {Entity: "LEDGER", Aspect: Holder, Value: "nobody"}, {Entity: World, Aspect: Weather, Value: "dry"}},
		Changes: []Fact{
			{Entity: "LEDGER", Aspect: Holder, Value: "ANA", IsChange: true, Passage: "Ana pockets the ledger"},
			{Entity: World, Aspect: Weather, Value: "rain", IsChange: true, Scene: "depot", Passage: "Rain starts"},
			{Entity: "LEDGER", Aspect: Holder, Value: "BO", IsChange: true, Passage: "Bo waits"},
		},
	}
}

func TestShotHasFirstFrameStateOfItsEntities(t *testing.T) {
	state := newDepotState()
	shots := []artifact.Shot{
		{Framing: "title card"},
		{Cast: []string{"BO"}, Action: "Bo waits."},
		{Cast: []string{"ANA"}, Action: "Ana pockets the ledger."},
		{Action: "Rain starts on the roof."},
		{Cast: []string{"BO"}, Action: "Bo takes it."},
	}
	state.AnnotateShots(shots)
	for i, expected := range []string{
		`[] [] []`,
		`[] ["WORLD weather: dry"] []`,
		`["LEDGER"] ["ANA coat: red" "LEDGER holder: nobody" "WORLD weather: dry"] ["LEDGER holder: ANA"]`,
		`[] ["WORLD weather: dry"] ["WORLD weather: rain"]`,
		`["LEDGER"] ["LEDGER holder: ANA" "WORLD weather: rain"] ["LEDGER holder: BO"]`,
	} {
		if actual := fmt.Sprintf("%q %q %q", shots[i].Props, shots[i].States, shots[i].Changes); actual != expected {
			t.Errorf("shot %d has the props, states and changes\n%s, expected\n%s", i, actual, expected)
		}
	}
}

func TestEachChangeIsInExactlyOneShot(t *testing.T) {
	const toAna, rain, toBo = "LEDGER holder: ANA", "WORLD weather: rain", "LEDGER holder: BO"
	for name, test := range map[string]struct{ declared, expected [][]string }{
		"none is declared":  {[][]string{nil, nil}, [][]string{{toAna, rain, toBo}, nil}},
		"each is declared":  {[][]string{nil, {"ledger holder"}, {"WORLD weather", "LEDGER holder"}}, [][]string{nil, {toAna}, {rain, toBo}}},
		"one is repeated":   {[][]string{nil, {"WORLD weather"}, {"WORLD weather: storm"}}, [][]string{{toAna, toBo}, {rain}, nil}},
		"one is unrecorded": {[][]string{nil, {"ANA coat: off"}, {"LEDGER holder"}}, [][]string{{rain}, nil, {toAna, toBo}}},
	} {
		state, shots := newDepotState(), make([]artifact.Shot, len(test.declared))
		for i := range shots {
			shots[i].Changes = test.declared[i]
		}
		// The second pass reads the first one's output, and must not change it.
		for pass := range 2 {
			state.AnnotateShots(shots)
			if !slices.EqualFunc(shots, test.expected, func(shot artifact.Shot, expected []string) bool { return slices.Equal(shot.Changes, expected) }) {
				t.Errorf("%s, pass %d: the shots are %+v, expected the changes %q", name, pass, shots, test.expected)
			}
		}
	}
}

func TestDescribeNewFactsCitesOnlyAddedValues(t *testing.T) {
	state := newDepotState()
	diff := strings.Join([]string{"@@", "-| ANA | coat | is | red | a | old |", "+| ANA | coat | is | red | a | new |", "+| WORLD | weather | becomes | rain | depot | Rain starts |"}, "\n")
	if actual, expected := state.DescribeNewFacts(diff), `WORLD weather: rain, from "Rain starts" in depot.`; actual != expected {
		t.Errorf("the description is %q, expected %q", actual, expected)
	}
}

func TestFindStateDistinguishesNamesWithCommonPrefix(t *testing.T) {
	entries := []string{"COP hat: on", "COP CAR hat: none", "COP hat: off"}
	if value := FindState(entries, "COP", "hat"); value != "off" {
		t.Errorf("the hat of COP is %q, expected off", value)
	}
	if fact, isAbout := ParseState(entries[1], "COP"); isAbout {
		t.Errorf("%q is parsed as %+v", entries[1], fact)
	}
}

func TestAlignPassagesIgnoresOneMisleadingPassage(t *testing.T) {
	shots := []artifact.Shot{{Action: "The goat chews."}, {Action: "A tier drops."}, {Action: "The goat sneezes."}, {Action: "The horn sounds, far off."}}
	if actual, expected := AlignPassages(shots, []string{"far off", "A tier drops", "sneezes", "the horn"}), []int{0, 1, 2, 3}; !slices.Equal(actual, expected) {
		t.Errorf("the shot indexes are %v, expected %v", actual, expected)
	}
}

func TestShotShowsThePropsThatItsCastHolds(t *testing.T) {
	state := SceneState{Props: []string{"KEY", "LEDGER"}, Start: []Fact{{Entity: "KEY", Aspect: Holder, Value: "ANA; in her pocket"}, {Entity: "LEDGER", Aspect: Holder, Value: "Ana"}}}
	shots := []artifact.Shot{{Framing: "wide", Cast: []string{"ANA"}}, {Framing: "close-up", Cast: []string{"ANA"}}, {Framing: "wide", Cast: []string{"BO"}}}
	state.AnnotateShots(shots)
	if !slices.Equal(shots[0].Props, []string{"LEDGER"}) || len(shots[1].Props)+len(shots[2].Props) > 0 {
		t.Errorf("the props are %q, %q and %q, expected only LEDGER in the first shot", shots[0].Props, shots[1].Props, shots[2].Props)
	}
}
