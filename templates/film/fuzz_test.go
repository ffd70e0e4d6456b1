package film_test

import (
	"testing"

	"spiral/templates/film"
)

// FuzzCouncil checks that every importable screenplay converges, with well-formed artifacts and every required revision made.
func FuzzCouncil(f *testing.F) {
	f.Add(depotScript, "2.39:1")
	f.Add(".X\n\n@a & b (V.O.)\n(off)\n\n@b ^\n~la\n\n> T <\n> U <\n\nCUT TO:\n", "tall")
	f.Add(".X\n\n@a\n\n@b ^\nHo.\n", "")
	f.Fuzz(func(t *testing.T, script, aspect string) {
		if _, _, err := film.ImportScreenplay("fuzz.fountain", []byte(script), nil); err == nil {
			newProject(t, script, "", aspect).runUntilIdle()
		}
	})
}
