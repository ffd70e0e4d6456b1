package export

import (
	"slices"
	"strconv"
	"strings"

	"spiral/templates/film/production"
)

// sceneColumns give the length in eighths, because a spreadsheet converts "1/8" to a date.
var sceneColumns = []string{"scene_number", "scene", "page", "eighths", "setting", "location", "time"}

func listSceneCells(scene *production.Scene) []string {
	return []string{scene.Number, scene.Name, strconv.Itoa(scene.Page), strconv.Itoa(scene.Eighths), string(scene.Setting), scene.Location, string(scene.Period)}
}

// buildBreakdownRows returns one row for each element, voice and doubtful name, and one for a scene that has none.
func buildBreakdownRows(data *officeData) [][]string {
	rows := [][]string{slices.Concat(sceneColumns, []string{"category", "element", "passage", "source"})}
	for _, scene := range data.ListScenesToShoot() {
		previousRowCount := len(rows)
		addRow := func(cells ...string) { rows = append(rows, slices.Concat(listSceneCells(scene), cells)) }
		for _, element := range scene.Elements {
			addRow(string(element.Category), element.Name, element.Passage, element.Source)
		}
		for _, name := range scene.Voices {
			addRow("Voices", name, "", "")
		}
		for _, citation := range scene.Doubtful {
			addRow("Doubtful cast", citation.Name, citation.Passage, "")
		}
		if len(rows) == previousRowCount {
			addRow("", "", "", "")
		}
	}
	return rows
}

func buildStripboardRows(data *officeData) [][]string {
	rows := [][]string{slices.Concat([]string{"day", "day_label"}, sceneColumns, []string{"cast_ids", "cast", "synopsis"})}
	for i, day := range data.Days {
		for _, scene := range day.Scenes {
			// Separate the IDs with semicolons, because a spreadsheet may read "1, 2" as a number or a date.
			rows = append(rows, slices.Concat([]string{strconv.Itoa(i + 1), day.Label}, listSceneCells(scene),
				[]string{joinIDs(data.ListCastIDs(scene), "; "), strings.Join(scene.Cast, ", "), scene.Beat}))
		}
	}
	return rows
}

func joinIDs(ids []int, separator string) string {
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(id)
	}
	return strings.Join(texts, separator)
}

func buildDayOutOfDaysRows(data *officeData) [][]string {
	header := []string{"cast_id", "part", "first_day", "last_day", "work_days", "hold_days"}
	for i, day := range data.Days {
		header = append(header, strings.TrimSuffix("day "+strconv.Itoa(i+1)+": "+day.Label, ": "))
	}
	rows := [][]string{header}
	for _, e := range data.ListEngagements(data.Days) {
		rows = append(rows, slices.Concat([]string{
			strconv.Itoa(e.CastID), e.Name, strconv.Itoa(e.FirstDay), strconv.Itoa(e.LastDay), strconv.Itoa(e.WorkDayCount), strconv.Itoa(e.HoldDayCount),
		}, e.Codes))
	}
	return rows
}
