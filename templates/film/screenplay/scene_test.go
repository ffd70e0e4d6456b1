package screenplay

import (
	"reflect"
	"strings"
	"testing"

	"spiral/templates/film/sheet"
)

// formatElements formats a scene's elements as "kind:text", separated by |.
func formatElements(s Scene) string {
	var parts []string
	for _, e := range s.Elements {
		parts = append(parts, string(e.Kind)+":"+e.Text)
	}
	return strings.Join(parts, "|")
}

func TestElements(t *testing.T) {
	for _, c := range []struct{ name, text, expected string }{
		{"empty", "", ""},
		{"action", "One.\n  Two.\n\nBANG", "action:One.\nTwo.|action:BANG"},
		{"speech", "\t\tANA\n\t(low)\n\tHi.\nYou.", "character:ANA|parenthetical:(low)|dialogue:Hi.\nYou."},
		{"words between brackets", "ANA\n(low) Hi. (beat)", "character:ANA|dialogue:(low) Hi. (beat)"},
		{"held line", "ANA\nOne.\n  \nTwo.", "character:ANA|dialogue:One.\n\nTwo."},
		{"padding before a cue", "ANA\nOne.\n  \nBO\nTwo.", "character:ANA|dialogue:One.|character:BO|dialogue:Two."},
		{"digits are no cue", "23\nHi.", "action:23\nHi."},
		{"forced action", "!BANG\nIt falls.", "action:BANG\nIt falls."},
		{"lyrics", "~La\n\nANA\n~Di", "lyric:La|character:ANA|lyric:Di"},
		{"transitions", "FADE IN:\n\nCUT TO: \n\n> Burn.", "transition:FADE IN:|transition:CUT TO:|transition:Burn."},
		{"centred", "> THE *END* <", "centred:THE END"},
		{"structure", "## Act\n= She goes.\n\n===", "section:Act|synopsis:She goes.|page-break:"},
		{"ellipsis", "...and then.", "action:...and then."},
		{"emphasis", `_A **b *c*** d_ \*e\* *1 and *2 ____`, "action:A b c d *e* *1 and *2 ____"},
		{"note in a speech", "ANA\n[[louder]]\nHi [[x]] you.", "character:ANA|dialogue:Hi you."},
		{"unclosed marks", "A [[b\n\nc]] /* d", "action:A [[b|action:c]] /* d"},
		{"boneyard", "A.\n\n/*\nINT. X\n\nB.\n*/\n\nC.", "action:A.|action:C."},
		{"second heading", "INT. A\n\nEXT. B", "heading:EXT. B"},
		{"no title page", "SUPER: 1944", "action:SUPER: 1944"},
	} {
		if got := formatElements(ParseScene(c.text)); got != c.expected {
			t.Errorf("%s: got %q, expected %q", c.name, got, c.expected)
		}
	}
}

func TestHeadings(t *testing.T) {
	for _, c := range []struct {
		text                   string
		setting                Setting
		location, time, number string
	}{
		{"INT. HOUSE - HALL - NIGHT #12A#", Interior, "HOUSE - HALL", "NIGHT", "12A"},
		{"ext. yard -- early morning", Exterior, "YARD", "EARLY MORNING", ""},
		{"I/E CAR – DAY / MOVING", InteriorExterior, "CAR", "DAY", ""},
		{"INT./EXT. VAN - DUSK - LATER (1973)", InteriorExterior, "VAN", "DUSK", ""},
		{".EXT/INT. BARN - DAY", InteriorExterior, "BARN", "DAY", ""},
		{"EST. CITY, NIGHT.", Exterior, "CITY", "NIGHT", ""},
		{"INT - WARD - DAY ROOM", Interior, "WARD - DAY ROOM", "", ""},
		{"INT. HALF-DARK FLAT - (PRESENT) DAY", Interior, "HALF-DARK FLAT", "DAY", ""},
		{"**INT. CUISINE - JOUR**", Interior, "CUISINE", "JOUR", ""},
		{".INTO THE WOODS", "", "INTO THE WOODS", "", ""},
		{".台所 - 夜", "", "台所", "夜", ""},
	} {
		got := ParseScene(c.text).Heading
		if expected := (Heading{got.Text, c.setting, c.location, c.time, c.number, 1}); got != expected {
			t.Errorf("%s: got %+v, expected %+v", c.text, got, expected)
		}
	}
}

func TestCues(t *testing.T) {
	for text, expected := range map[string]Cue{
		"ANA (V.O.)(CONT’D)":  {Speaker: "ANA", Extension: "V.O."},
		"ANA (O.S., cont'd)":  {Speaker: "ANA", Extension: "O.S."},
		"ANA’S  SON (on air)": {Speaker: "ANA'S SON", Extension: "on air"},
		"BO (O.S.) ^":         {Speaker: "BO", Extension: "O.S.", IsDual: true},
		"@McKAY^":             {Speaker: "McKAY", IsDual: true},
		"ЖЕНЯ":                {Speaker: "ЖЕНЯ"},
		"@花子":                 {Speaker: "花子"},
	} {
		e := ParseScene(text + "\nHi.\n\nThey go.").Elements
		if e[0].Cue != expected || e[1].Cue != expected || e[2].Cue != (Cue{}) {
			t.Errorf("%s: got %+v, expected %+v", text, e, expected)
		}
	}
	if c := (Cue{Extension: "O. S., PRELAP"}); !c.IsOffScreen() || c.IsVoiceOver() {
		t.Errorf("%+v should be off screen only", c)
	}
}

func TestTitleNotesAndLines(t *testing.T) {
	got := ParseScene("Title:\r\n\t**Salt**\r\n\tPart: Two\r\nDraft date: May\r\n\r\n/* a\r\nb */\r\n## Act[[why\r\n  \r\nnot]]\r\n\r\nRain.")
	expected := Scene{
		Title:    []sheet.Field{{Key: "Title", Value: "Salt\nPart: Two"}, {Key: "Draft date", Value: "May"}},
		Elements: []Element{{Kind: Section, Text: "Act", Line: 8}, {Kind: Action, Text: "Rain.", Line: 12}},
		Notes:    []Note{{"why not", 8}},
	}
	if !reflect.DeepEqual(got, expected) {
		t.Errorf("got %+v\nexpected %+v", got, expected)
	}
}

func TestMarkers(t *testing.T) {
	for text, expected := range map[string]Marker{
		"END OF ACT ONE": ActEnd, "> _ACT 2_ <": ActStart, "COLD OPEN": ActStart, "END OF SHOW": ActEnd, "SHOW": "", "Act one ends.": "",
		"(Ana, Bo) [[type: Cast List]]": CastList, "ON ANA [[type: Shot]]": Shot,
	} {
		if scene := ParseScene(text); scene.Elements[0].Marker != expected || len(scene.Notes) > 0 {
			t.Errorf("%s: got %+v, expected the marker %q", text, scene, expected)
		}
	}
}

func TestOmittedHeadings(t *testing.T) {
	for text, expected := range map[string]bool{
		".OMITTED #8#": true, ".Omit": true, ".SCENES 21 - 23 OMITTED": true, "INT. SHED - DAY (OMITTED)": true, "INT. OMITTED ROOM": false,
	} {
		if got := ParseScene(text).Heading.IsOmitted(); got != expected {
			t.Errorf("%s: got %v, expected %v", text, got, expected)
		}
	}
}
