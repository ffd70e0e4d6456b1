package cli_test

import (
	"strings"
	"testing"
)

const officeScript = `INT. =DEPOT - DAY #7#

ANA, 30s, opens a ledger marked <script>.

.OMITTED #8#

EXT. LANE - NIGHT #8A#

Ana starts the truck.
`

func TestProductionOfficeExportsAndDraftChanges(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.writeFile("draft.fountain", officeScript)
	film := s.initProject("film", "--script", "draft.fountain")

	film.requireContains(film.runSpiral("export", "breakdown"), "2 scenes, 2/8 pages", "no prop sheets")
	page := film.readFile("exports/breakdown.html")
	film.requireContains(page, "LEDGER*", "&lt;script&gt;", "OMITTED")
	film.requireLacks(page, "<script>")
	film.runSpiral("export", "breakdown", "--csv")
	film.requireContains(film.readFile("exports/breakdown.csv"), "INT,'=DEPOT,DAY,Props,LEDGER,", "NIGHT,Vehicles,TRUCK,Ana starts the truck.,keyword")

	s.writeFile("days.txt", "Mon: 8A\n")
	film.requireContains(film.captureOutput(0, "export", "stripboard", "--schedule", s.resolvePath("days.txt")), "2 shooting days", "does not list 1 scene, such as 7")
	film.requireContains(film.readFile("exports/stripboard.html"), "End of day 1 · Mon")
	film.runSpiral("export", "day-out-of-days")
	film.requireContains(film.readFile("exports/day-out-of-days.html"), ">SW<", ">WF<")
	film.runSpiral("export", "day-out-of-days", "--out", s.resolvePath("days.csv"))
	film.requireContains(s.readFile("days.csv"), "1,ANA,1,2,2,0,SW,WF")
	film.requireContains(film.captureOutput(2, "export", "stripboard", "--pages-per-day", "NaN"), "not a number from")

	s.writeFile("draft.fountain", strings.Replace(officeScript, "truck", "taxi", 1))
	film.requireContains(film.runSpiral("import", s.resolvePath("draft.fountain")), "Vehicles: adds TAXI (8A); drops TRUCK (8A)")
}
