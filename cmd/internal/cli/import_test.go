package cli_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"spiral/events"
	"spiral/templates/film/screenplay"
)

func TestImportReportsWhatItRead(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	data, err := os.ReadFile("../../../templates/film/screenplay/testdata/cases/16-script.pdf")
	s.requireNoError(err)
	s.writeFile("script.pdf", string(data))
	s.requireContains(s.runSpiral("init", "film", "--script", "script.pdf"), "Read as PDF: 2 scenes, 1 page, 19 of 19 words imported.", "2 speaking parts: PERRIN, SABE")

	film := s.cd("film")
	s.writeFile("next.fountain", "INT. LAUNDRY - DAY\n\nLATER, EXT. YARD\n")
	for _, expectsEvent := range []bool{true, false} {
		var output struct {
			ID     string
			Import screenplay.Report
		}
		s.requireNoError(json.Unmarshal([]byte(film.runSpiral("--json", "import", "../next.fountain")), &output))
		if output.ID != "" != expectsEvent || output.Import.SceneCount != 1 || output.Import.PageCount != 1 || len(output.Import.Doubts) != 1 {
			t.Errorf("got %+v, expected one scene, page and doubt, and an event only for the first import", output)
		}
	}
	s.requireContains(film.runSpiral("import", "../next.fountain"), `"LATER, EXT. YARD" looks like a scene heading`, "Nothing was recorded")

	film.writeFile(events.SettingsFile, strings.Replace(film.readFile(events.SettingsFile), `template = "film"`, `template = "Film"`, 1))
	s.requireContains(film.captureOutput(1, "commit"), "`template` is \"Film\"", `template = "film"`)
}
