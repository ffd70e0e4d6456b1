package continuity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"spiral/events"
)

// testScene is a scene's script, and its record's fields and rows. A row is "entity|aspect|kind|value|lasts|passage".
type testScene struct {
	script, fields string
	rows           []string
}

func newScene(script, fields string, rows ...string) testScene {
	return testScene{script, fields, rows}
}

// buildFiles returns three entity sheets, and the files of scenes, which are named s1, s2 and so on.
func buildFiles(scenes ...testScene) []events.File {
	files := []events.File{
		{Path: "characters/cast/ana.md", Text: "# ANA\n- Also cued as: ANNA\n"},
		{Path: "characters/cast/bo.md", Text: "# BO\n"},
		{Path: "look/props/ledger.md", Text: "# Ledger\n- Also called: book\n"},
	}
	for i, scene := range scenes {
		record := scene.fields + "\n| Entity | Aspect | Kind | Value | Lasts | Passage |\n"
		for _, row := range scene.rows {
			record += "|" + row + "|\n"
		}
		files = append(files, events.File{Path: fmt.Sprintf("script/s%d.fountain", i+1), Text: scene.script}, events.File{Path: fmt.Sprintf("continuity/scenes/s%d.md", i+1), Text: record})
	}
	return files
}

func formatFacts(facts []Fact) string {
	var entries []string
	for _, fact := range facts {
		entries = append(entries, fmt.Sprintf("%s: %s (%s)", fact.Label(), fact.Value, fact.Scene))
	}
	return strings.Join(entries, "; ")
}

const (
	coatScript = "INT. DEPOT - DAY\n\nANA puts on a red coat.\n"
	coatRow    = "ANA|coat|becomes|red|film|puts on a red coat"
	yardScript = "EXT. YARD - DAY\n\nANA\nHello.\n"
)

func TestFoldComputesStartOfLastScene(t *testing.T) {
	coat := newScene(coatScript, "", coatRow)
	newCoatScene := func(span string) testScene {
		return newScene(coatScript, "", strings.Replace(coatRow, "film", span, 1))
	}
	const red = "ANA coat: red (s1)"
	for name, test := range map[string]struct {
		scenes   []testScene
		expected string
	}{
		"a change is not in its own scene's start": {[]testScene{coat}, ""},
		"a change holds in later scenes":           {[]testScene{coat, newScene("INT. HUT - DAY\n\nDust.\n", ""), newScene(yardScript, "Follows: another day")}, red},
		"an absent entity has no state":            {[]testScene{coat, newScene("EXT. YARD - DAY\n\nBO\nHello.\n", "")}, ""},
		"a silent character has a state":           {[]testScene{coat, newScene("EXT. YARD - DAY\n\nBo waves to Ana.\n", "")}, red},
		"an unnamed character has a state":         {[]testScene{coat, newScene("EXT. YARD - DAY\n\nThe sisters wave.\n", "Also present: Anna, Bo: The sisters wave")}, red},
		"a voice-over has no state":                {[]testScene{coat, newScene("EXT. YARD - DAY\n\nANA (V.O.)\nHello.\n", "")}, ""},
		"a later change replaces the value": {
			[]testScene{coat, newScene("INT. HUT - DAY\n\nAna drops it.\n", "", "ANA|coat|becomes|off|film|drops it"), newScene(yardScript, "")}, "ANA coat: off (s2)",
		},
		"a repeated value keeps its first passage": {[]testScene{coat, newScene(yardScript, "", "ANA|coat|is|Red.|film|Hello")}, red},
		"another strand has its own state":         {[]testScene{coat, newScene(yardScript, "Strand: Past")}, ""},
		"a strand resumes after another": {
			[]testScene{coat, newScene(yardScript, "Strand: past", "ANA|coat|becomes|blue|film|Hello"), newScene(yardScript, "")}, red,
		},
		"a scene span holds directly after":   {[]testScene{newCoatScene("scene"), newScene(yardScript, "Follows: Directly")}, red},
		"a scene span ends on the same day":   {[]testScene{newCoatScene("scene"), newScene(yardScript, "Follows: same day")}, ""},
		"a day span holds on the same day":    {[]testScene{newCoatScene("day"), newScene(yardScript, "")}, red},
		"a day span ends on another day":      {[]testScene{newCoatScene("day"), newScene(yardScript, "Follows: another day")}, ""},
		"an entity's default span is film":    {[]testScene{newCoatScene(""), newScene(yardScript, "Follows: another day")}, red},
		"the weather applies to every scene":  {[]testScene{newScene(coatScript, "", "world|Weather|is|rain||DEPOT"), newScene(yardScript, "")}, "WORLD weather: rain (s1)"},
		"the weather's default span is a day": {[]testScene{newScene(coatScript, "", "WORLD|weather|is|rain||DEPOT"), newScene(yardScript, "Follows: another day")}, ""},
		"an alias in a record is resolved":    {[]testScene{newScene(coatScript, "", "Anna|coat|becomes|red|film|red coat"), newScene(yardScript, "")}, red},
		"an alias in the action is resolved": {
			[]testScene{newScene(coatScript, "", "the ledger|holder|is|ANA|film|puts on"), newScene("INT. HUT - DAY\n\nThe book lies open.\n", "")}, "LEDGER holder: ANA (s1)",
		},
		"a passage ignores case and punctuation": {[]testScene{newScene(coatScript, "", "ANA|coat|becomes|red|film|“Puts on, a RED coat…”"), newScene(yardScript, "")}, red},
		"a passage of another scene is ignored":  {[]testScene{newScene(coatScript, "", "ANA|coat|becomes|red|film|Hello"), newScene(yardScript, "")}, ""},
		"an empty passage is ignored":            {[]testScene{newScene(coatScript, "", "ANA|coat|becomes|red|film|"), newScene(yardScript, "")}, ""},
	} {
		states := Fold(buildFiles(test.scenes...)).Scenes
		if actual := formatFacts(states[len(states)-1].Start); actual != test.expected {
			t.Errorf("%s: Start is %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestFoldFollowsSceneOrderAndNotFileOrder(t *testing.T) {
	for order, expected := range map[string]string{"s1\ns2\n": "s1 [] s2 [ANA coat: red (s1)] ", "s2\ns1\n": "s2 [] s1 [] ", "s2\n": "s2 [] s1 [] "} {
		files := append(buildFiles(newScene(coatScript, "", coatRow), newScene(yardScript, "")), events.File{Path: "spine/order.txt", Text: order})
		for range 2 {
			actual := ""
			for _, state := range Fold(files).Scenes {
				actual += fmt.Sprintf("%s [%s] ", state.Scene, formatFacts(state.Start))
			}
			if actual != expected {
				t.Errorf("with order %q the states are %q, expected %q", order, actual, expected)
			}
			slices.Reverse(files)
		}
	}
}

func TestRowAfterChangeIsAlsoChange(t *testing.T) {
	state := Fold(buildFiles(newScene(coatScript, "", "ANA|coat|is|off|film|ANA", coatRow, "ANA|coat|is|buttoned|film|coat"))).Scenes[0]
	if start, changes := formatFacts(state.Start), formatFacts(state.Changes); start != "ANA coat: off (s1)" || changes != "ANA coat: red (s1); ANA coat: buttoned (s1)" {
		t.Errorf("Start is %q and Changes is %q", start, changes)
	}
}

func TestContradictionsQuoteBothPassages(t *testing.T) {
	coat := newScene(coatScript, "", coatRow)
	death := newScene("INT. DEPOT - NIGHT\n\nBO falls dead.\n", "", "BO|condition|becomes|dead|film|falls dead")
	fire := newScene("INT. DEPOT - NIGHT\n\nThe ledger burns to ash.\n", "", "LEDGER|condition|becomes|destroyed|film|burns to ash")
	const (
		speechScript = "EXT. YARD - NIGHT\n\nBO\nI am back. Sit down.\n"
		bookScript   = "EXT. YARD - NIGHT\n\nAna tapes the pages. She opens the book.\n"
		bookRow      = "BOOK|holder|is|ANA|film|opens the book"
		blueScript   = "EXT. YARD - DAY\n\nAna waits in her blue coat.\n"
		blueRow      = "ANA|coat|is|blue|film|her blue coat"
	)
	for name, test := range map[string]struct {
		scenes []testScene
		// expected has "SCENE: EARLIER PASSAGE -> SCENE: LATER PASSAGE" for each contradiction.
		expected string
	}{
		"a dead man speaks":                 {[]testScene{death, coat, newScene(speechScript, "")}, "s1: falls dead -> s3: I am back."},
		"a dead man speaks twice":           {[]testScene{death, newScene(speechScript, ""), newScene(speechScript, "")}, "s1: falls dead -> s2: I am back."},
		"a dead man speaks in a flashback":  {[]testScene{death, newScene(speechScript, "Strand: past")}, ""},
		"a dead man speaks in voice-over":   {[]testScene{death, newScene("EXT. YARD - NIGHT\n\nBO (V.O.)\nI am back.\n", "")}, ""},
		"a dead man is revived":             {[]testScene{death, newScene(speechScript, "", "BO|condition|becomes|alive|film|I am back")}, ""},
		"a dead man is recorded as alive":   {[]testScene{death, newScene(speechScript, "", "BO|condition|is|alive|film|Sit down")}, "s1: falls dead -> s2: Sit down"},
		"a corpse is carried":               {[]testScene{death, newScene("EXT. YARD - NIGHT\n\nAna carries Bo.\n", "", "BO|holder|becomes|ANA|film|carries Bo")}, ""},
		"a man speaks and then dies":        {[]testScene{newScene(speechScript, "", "BO|condition|becomes|dead|film|Sit down")}, ""},
		"a destroyed prop is used":          {[]testScene{fire, newScene(bookScript, "", bookRow, "LEDGER|holder|becomes|BO|film|She")}, "s1: burns to ash -> s2: opens the book"},
		"a destroyed prop is repaired":      {[]testScene{fire, newScene(bookScript, "", "LEDGER|condition|becomes|taped|film|tapes the pages", bookRow)}, ""},
		"a destroyed prop's remains appear": {[]testScene{fire, newScene(bookScript, "", "LEDGER|condition|is|destroyed|film|the pages", bookRow)}, ""},
		"a coat changes colour":             {[]testScene{coat, newScene(blueScript, "", blueRow), newScene(blueScript, "", blueRow)}, "s1: puts on a red coat -> s2: her blue coat"},
		"a coat is exchanged":               {[]testScene{coat, newScene(blueScript, "", strings.Replace(blueRow, "|is|", "|becomes|", 1))}, ""},
		"a coat differs in a flashback":     {[]testScene{coat, newScene(blueScript, "Strand: past", blueRow)}, ""},
		"a coat keeps one of its colours":   {[]testScene{coat, newScene(blueScript, "", "ANA|coat|is|red and blue|film|coat")}, ""},
		"a colour has two spellings":        {[]testScene{newScene(coatScript, "", "ANA|coat|is|grey|film|coat"), newScene(blueScript, "", "ANA|coat|is|Gray|film|coat")}, ""},
		"a coat was for one day":            {[]testScene{newScene(coatScript, "", "ANA|coat|is|red|day|coat"), newScene(blueScript, "", blueRow)}, ""},
		"day follows night directly":        {[]testScene{fire, newScene(yardScript, "Follows: directly")}, "s1: INT. DEPOT - NIGHT -> s2: EXT. YARD - DAY"},
		"day follows night after a continuous scene": {
			[]testScene{fire, newScene("INT. HALL - CONTINUOUS\n\nDust.\n", "Follows: directly"), newScene(yardScript, "Follows: directly")}, "s1: INT. DEPOT - NIGHT -> s3: EXT. YARD - DAY",
		},
		"day follows night later": {[]testScene{fire, newScene(yardScript, "")}, ""},
		"day follows a sunrise": {
			[]testScene{newScene("INT. DEPOT - NIGHT\n\nThe sun rises.\n", "", "WORLD|time|becomes|day|day|sun rises"), newScene(yardScript, "Follows: directly")}, "",
		},
	} {
		var actual []string
		for _, c := range Fold(buildFiles(test.scenes...)).Contradictions {
			actual = append(actual, fmt.Sprintf("%s: %s -> %s: %s", c.Earlier.Scene, c.Earlier.Passage, c.Later.Scene, c.Later.Passage))
		}
		if strings.Join(actual, "\n") != test.expected {
			t.Errorf("%s: the contradictions are %q, expected %q", name, actual, test.expected)
		}
	}
}
