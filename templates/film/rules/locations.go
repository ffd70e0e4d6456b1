package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spiral/events"
	"spiral/events/bundle"
	"spiral/templates/film/artifact"
	"spiral/templates/film/breakdown"
	"spiral/templates/film/screenplay"
	"spiral/templates/film/sheet"
)

// locationSummary aggregates the scenes of one location.
type locationSummary struct {
	name            string
	settings, times []string
	sceneCount      int
}

// summarizeLocations returns the locations of sluglines, in order of first occurrence.
func summarizeLocations(sluglines []breakdown.Slugline) (summaries []*locationSummary) {
	summaryByName := map[string]*locationSummary{}
	for _, slugline := range sluglines {
		key := artifact.NormalizeName(slugline.Location)
		if summaryByName[key] == nil {
			summaryByName[key] = &locationSummary{name: cmp.Or(slugline.Location, "UNNAMED")}
			summaries = append(summaries, summaryByName[key])
		}
		summaryByName[key].addScene(slugline)
	}
	return summaries
}

// writeSets gives each location a sheet, which a person or a note can describe.
func writeSets(w wake) taskResult {
	var sluglines []breakdown.Slugline
	for _, file := range w.ListFiles(bundle.Input) {
		_, isScene := screenplay.SceneName(file.Path)
		if heading := screenplay.ParseScene(file.Text).Heading; isScene && !heading.IsOmitted() {
			sluglines = append(sluglines, breakdown.ParseSlugline(heading.Text))
		}
	}
	summaries := summarizeLocations(sluglines)
	names := make([]string, len(summaries))
	for i, s := range summaries {
		names[i] = s.name
	}
	result := taskResult{summary: "Opened a sheet for " + events.FormatCount(len(summaries), "set") + ". Describing them needs a language model."}
	pathByName := assignSheetPaths(artifact.SetEntity, names)
	for _, s := range summaries {
		out := sheet.Sheet{Title: s.name}
		out.AddList("Setting", s.settings)
		result.drafts = append(result.drafts, draft{pathByName[s.name], out})
	}
	return result
}

func writeProps(wake) taskResult {
	return taskResult{summary: "Rules cannot tell which props matter, so their sheets need a language model or a person.", keepsFiles: true}
}

func writeLocations(w wake) taskResult {
	var sluglines []breakdown.Slugline
	for _, setSheet := range artifact.ParseInFilmOrder(w.ListFiles(bundle.Input), artifact.SetPath) {
		sluglines = append(sluglines, breakdown.ParseSlugline(setSheet.Title))
	}
	summaries := summarizeLocations(sluglines)
	if len(summaries) == 0 {
		return taskResult{summary: "There are no scenes, and so no locations."}
	}
	slices.SortStableFunc(summaries, func(a, b *locationSummary) int { return cmp.Or(b.sceneCount-a.sceneCount, cmp.Compare(a.name, b.name)) })
	out := sheet.Sheet{Title: "Locations", Columns: []string{"Location", "Setting", "Light", "Scenes"}}
	for _, s := range summaries {
		out.AddRow(s.name, strings.Join(s.settings, ", "), strings.Join(s.times, ", "), fmt.Sprint(s.sceneCount))
	}
	return taskResult{summary: "Listed " + events.FormatCount(len(summaries), "location") + ".", drafts: []draft{{artifact.LocationsPath, out}}}
}

func (s *locationSummary) addScene(slugline breakdown.Slugline) {
	s.sceneCount++
	if slugline.Setting != "" {
		s.settings = sheet.RemoveDuplicates(append(s.settings, string(slugline.Setting)))
	}
	for _, period := range breakdown.ReadPeriods(slugline.Time) {
		s.times = sheet.RemoveDuplicates(append(s.times, string(period)))
	}
}
