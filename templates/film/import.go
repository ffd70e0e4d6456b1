package film

import (
	"encoding/json"
	"fmt"
	"strings"

	"spiral/events"
	"spiral/gateway/actions"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
)

// maxPrintedSpeakers limits the names in the summary of an import.
const maxPrintedSpeakers = 60

// ImportScreenplay converts a screenplay in any [screenplay.Format] to the artifacts that replace existingFiles under the
// importer's paths.
func ImportScreenplay(name string, data []byte, existingFiles []events.File) ([]events.File, actions.ImportReport, error) {
	draft, report, err := readWithinLimits(name, data)
	if err != nil {
		return nil, actions.ImportReport{}, err
	}
	pages := events.FormatCount(report.PageCount, "page")
	if report.PageCount == 0 {
		_, report.PageCount = breakdown.Paginate(draft.Scenes)
		pages = "about " + events.FormatCount(report.PageCount, "page")
	}
	reportJSON, err := json.Marshal(report)
	if err != nil {
		return nil, actions.ImportReport{}, err
	}
	return screenplay.BuildFiles(draft, existingFiles), actions.ImportReport{Summary: summarizeImport(report, pages), Warnings: report.Doubts, JSON: reportJSON}, nil
}

func summarizeImport(report screenplay.Report, pages string) []string {
	scenes := events.FormatCount(report.SceneCount, "scene")
	if report.OmittedSceneCount > 0 {
		scenes += fmt.Sprintf(" (and %d omitted)", report.OmittedSceneCount)
	}
	words := fmt.Sprintf("%d of %s imported", report.WordCount-report.FurnitureWordCount-report.MissingWordCount, events.FormatCount(report.WordCount, "word"))
	if report.FurnitureWordCount > 0 {
		words += fmt.Sprintf("; %d in page numbers, headers and margins left out", report.FurnitureWordCount)
	}
	summary := []string{fmt.Sprintf("Read as %s: %s, %s, %s.", report.Format, scenes, pages, words)}
	if len(report.Cast) == 0 {
		return append(summary, "No dialogue was found.")
	}
	var names []string
	for _, name := range report.Cast[:min(len(report.Cast), maxPrintedSpeakers)] {
		names = append(names, fmt.Sprintf("%.40s", name))
	}
	cast := strings.Join(names, ", ")
	if extraCount := len(report.Cast) - len(names); extraCount > 0 {
		cast += fmt.Sprintf(" and %d more", extraCount)
	}
	return append(summary, fmt.Sprintf("%s: %s", events.FormatCount(len(report.Cast), "speaking part"), cast))
}
