package artifact

import (
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/sheet"
)

// FuzzSheets checks that no input yields a negative length, and that line endings do not affect parsing.
func FuzzSheets(f *testing.F) {
	f.Add("# Shot 1\n\n- Size: wide\n- Length: 1m30s\n* **Line:** MARIT (V.O.): Go.\n- Speaks: A (2), B\n\n| Shot | Length |\n|---|---|\n| 01 | 4s |\n")
	f.Add("Keep it under two and a half minutes, in 2.39:1.")
	f.Fuzz(func(t *testing.T, text string) {
		parsedSheet := sheet.Parse(text)
		if parsedCRLF := sheet.Parse(strings.ReplaceAll(text, "\n", "\r\n")); parsedCRLF.String() != parsedSheet.String() {
			t.Errorf("parsed %q with LF and %q with CRLF", parsedSheet, parsedCRLF)
		}
		shot := ReadShot(events.File{Path: ShotPath("a", "01"), Text: text})
		_, _, _, _, _ = shot.ToSheet(), ReadCastSheet(parsedSheet), ReadSpellings(text), ReadAspect(text).String(), FindAspectInText(text) // None of these functions may panic on arbitrary input.
		if minLength := min(ReadSeconds(text), ReadLimit(text), ReadTakeLog(parsedSheet).TotalLength(), ReadRunningTime(parsedSheet)); minLength < 0 {
			t.Errorf("negative length %s", minLength)
		}
	})
}
