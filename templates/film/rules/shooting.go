package rules

import (
	"slices"

	"spiral/events/config"
	"spiral/templates/film/artifact"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// placeholderPathByTask has the one file that each task writes for an omitted scene. The gates require these files.
var placeholderPathByTask = map[string]config.Pattern{
	"breakdown": artifact.OneLinerPath, "playing": artifact.PerformancePath, "light": artifact.LightPath, "changes": artifact.RecordPath,
	"coverage": artifact.OmittedPath, "cues": artifact.CuesPath, "continuity": artifact.ReportPath,
}

// addShootingScriptRules returns task, changed so that a numbered scene's sheets have its number, and an omitted scene has only a
// placeholder.
func addShootingScriptRules(task func(wake) taskResult) func(wake) taskResult {
	return func(w wake) (result taskResult) {
		placeholderPath, isPerScene := placeholderPathByTask[w.Task]
		if !isPerScene {
			return task(w)
		}
		heading := screenplay.ParseScene(w.inputText(screenplay.ScenePath(w.Subject))).Heading
		if heading.IsOmitted() {
			placeholder := sheet.Sheet{Title: heading.Text}
			placeholder.Add("Beat", "The scene is omitted.")
			result = taskResult{summary: "The scene is omitted.", drafts: []draft{{placeholderPath.Expand(w.Subject), placeholder}}}
		} else {
			result = task(w)
		}
		for i := range result.drafts {
			// Skip the summaries, which other tasks read for every scene at once.
			d := &result.drafts[i]
			if heading.Number != "" && d.path != artifact.CastSheetPath.Expand(w.Subject) && d.path != artifact.SetPath.Expand(w.Subject) {
				d.Fields = slices.Insert(d.Fields, 0, sheet.Field{Key: artifact.SceneNumberKey, Value: heading.Number})
			}
		}
		return result
	}
}

// addNumberColumn inserts a first column with the scene number of each row, unless every one of numbers is empty.
func addNumberColumn(table *sheet.Table, numbers []string) {
	if !slices.ContainsFunc(numbers, func(number string) bool { return number != "" }) {
		return
	}
	table.Columns = slices.Insert(table.Columns, 0, "Number")
	for i, number := range numbers {
		table.Rows[i] = slices.Insert(table.Rows[i], 0, number)
	}
}
