package screenplay

import (
	"slices"
	"strings"
	"testing"

	"spiral/templates/film/sheet"
)

// listSpeeches returns each speech of draft as "SPEAKER: words".
func listSpeeches(draft Draft) []string {
	var speeches []string
	for _, e := range ParseScene(draft.FormatFountain()).Elements {
		if e.Kind == Character {
			speeches = append(speeches, e.Speaker+":")
		} else if e.Speaker != "" && e.Kind != Parenthetical {
			speeches[len(speeches)-1] += " " + sheet.CollapseSpaces(e.Text)
		}
	}
	return speeches
}

// listLocations returns the location of each scene of draft, followed by its number if it has one.
func listLocations(draft Draft) []string {
	var locations []string
	for _, text := range draft.Scenes {
		heading := ParseScene(text).Heading
		locations = append(locations, strings.TrimSuffix(heading.Location+" #"+heading.Number, " #"))
	}
	return locations
}

func TestCases(t *testing.T) {
	for _, c := range []struct{ file, locations, speeches string }{
		{"01-dual-unwrapped.fdx", "APIARY", "NUALA: Hold still.|FITZ: Run for it.|NUALA: Too late."},
		{"02-some-numbered.fountain", "SIGNAL BOX|PLATFORM #2|CARRIAGE #3", "BRAM: She's late again.|ISOLDE: I can hear it."},
		{"03-single-spaced.fountain", "LAUNDRY|YARD", "PERRIN: That one is mine.|SABE: It was yours.|PERRIN: Keep it, then."},
		{"04-page-break.txt", "SIGNAL BOX", "BRAM: She's late again, and I have told them so twice.|ISOLDE: I can hear it."},
		{"05-two-columns.txt", "LIFT", "PERRIN: Which floor?|PERRIN: Going up.|SABE: Going down."},
		{"11-acts.fdx", "CAFE|CAFE", "PERRIN: We are shut.|PERRIN: See?"},
		{"12-bare-extension.fountain", "VAN", "ODA: Left here.|ODA: Then right.|ODA: I was lost."},
		{"13-all-numbered.txt", "SIGNAL BOX #1|PLATFORM #2A", "BRAM: She's late again.|ISOLDE: I can hear it."},
		{"14-russian.fountain", "ПЕКАРНЯ|ДВОР", "ЗОЯ: Где дрова?|ТИМУР: Уже несу."},
		{"15-fullwidth-stop.fountain", "茶馆", "阿岚: 水开了。"},
		{"16-script.pdf", "LAUNDRY|YARD", "PERRIN: That one is mine.|SABE: It was yours."},
		{"17-script.docx", "LAUNDRY|YARD", "PERRIN: That one is mine.|SABE: It was yours."},
		{"19-note-drift.fountain", "APIARY", "NUALA: Well."},
	} {
		draft, report, err := Read(c.file, []byte(readCaseFile(t, c.file)))
		if err != nil {
			t.Errorf("%s: %v", c.file, err)
			continue
		}
		locations, speeches := strings.Join(listLocations(draft), "|"), strings.Join(listSpeeches(draft), "|")
		if locations != c.locations || speeches != c.speeches || report.MissingWordCount > 0 {
			t.Errorf("%s: got %q, %q and %+v, expected %q and %q", c.file, locations, speeches, report, c.locations, c.speeches)
		}
		if text := draft.FormatFountain(); strings.Contains(text, "CONTINUED") || strings.Contains(text, "*") {
			t.Errorf("%s: page furniture remains in %q", c.file, text)
		}
		if reread := mustRead(t, draft.FormatFountain()); !slices.Equal(reread.Scenes, draft.Scenes) {
			t.Errorf("%s: its Fountain text %q reads as %q", c.file, draft.Scenes, reread.Scenes)
		}
	}
}
